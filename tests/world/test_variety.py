"""Bodies and maps that differ by world, against scenes that declare the same."""

import copy
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from worlds import assert_same, begun, core, run

import gridworld_sensors as gs
from gridworld_sensors.world.placement.walls import most_boxes, rectangles

TAGS = ["wall", "crate", "ball"]
SENSORS = [
    gs.GridSensor(shape=(12, 12), tags=TAGS, occluders=["wall"]),
    gs.BufferSensor(tags=TAGS, occluders=["crate"]),
    gs.RaySensor(tags=TAGS, half_angle=3),
    gs.RenderSensor(shape=(40, 40), extent=14),
    gs.VectorSensor(),
]
_numbers = itertools.count()


class Trial(gs.Task):
    sensors = SENSORS

    def __init__(self, scene, setup):
        self.scene, self.setup = scene, setup

    def reset(self, world, rng):
        if self.setup:
            self.setup(world, rng)

    def step(self, world):
        return gs.Outcome(reward=world.touched("agent", TAGS))


def make(scene, setup=None, worlds=1, **keywords):
    gs.register(id := f"Variety{next(_numbers)}-v0", lambda: Trial(scene, setup))
    return gym.make_vec(id, worlds, **keywords)


def prepared(bodies, setup, worlds=1, **scene):
    """Worlds that `setup(world, index)` has reset."""
    whole = gs.World(gs.Scene(bodies=bodies, **scene), worlds)
    fresh = whole.fresh(np.arange(worlds, dtype=np.uint64))
    for index in range(worlds):
        setup(fresh.part(slice(index, index + 1)), index)
    fresh.settle()
    whole.put(np.arange(worlds), fresh)
    return whole


def assert_apart(world, slots):
    for index in range(len(world)):
        cores = {slot: core(world, index, slot) for slot in np.flatnonzero(world.alive[index])}
        for one, other in itertools.product(slots, cores):
            (a, radius_a), (b, radius_b) = cores[one], cores[other]
            assert one == other or a.distance(b) - radius_a - radius_b >= 0.1 - 1e-6


def yard(scale=1.0, thrust=24.0, **crate):
    vertices = scale * np.array([(-0.5, -0.5), (0.75, -0.5), (0.25, 0.5), (-0.5, 0.5)])
    bodies = [
        gs.Agent(position=(0, -4), angle=0, thrust=thrust, friction=0.5),
        gs.Polygon(tag="crate", position=(0.4, -1), vertices=vertices, **{"mass": 1.0} | crate),
        gs.Circle(tag="ball", position=(2, 2), radius=0.5 * scale, mass=1),
    ]
    return gs.Scene(size=(10, 10), bodies=bodies)


@pytest.mark.parametrize(
    ("name", "value"), {"scale": 2, "mass": 4, "drag": 3, "friction": 0, "bounce": 0.8, "thrust": 9}.items()
)
def test_a_property_set_in_reset_acts_as_if_declared_and_in_its_world_alone(name, value):
    def setup(world, rng):
        if rng.random() > 0.6:
            for tag in {"scale": ["crate", "ball"], "thrust": ["agent"]}.get(name, ["crate"]):
                getattr(world.group(tag), name)[:] = value

    def second_draw(seed):
        return np.random.default_rng(seed).random(2)[1]

    seed = next(seed for seed in itertools.count() if second_draw(seed) > 0.6 > second_draw(seed + 1))
    mixed, changed, plain = make(yard(), setup, 2), make(yard(**{name: value})), make(yard())
    for envs in (mixed, changed, plain):
        envs.reset(seed=seed)
    forward = list(mixed.unwrapped.task.moves.values()).index((1, 0))
    for _ in range(20):
        ours, *theirs = (envs.step(np.full(envs.num_envs, forward))[0] for envs in (mixed, changed, plain))
        for sensor, values in ours.items():
            np.testing.assert_allclose(values[0], theirs[0][sensor][0], atol=1e-6)
            np.testing.assert_array_equal(values[1], theirs[1][sensor][0])
    assert not np.allclose(*mixed.world.position, atol=1e-3)
    assert value in getattr(mixed.world, name)[0]


def test_grown_bodies_are_placed_apart_and_the_rest_stay_where_they_were():
    bodies = [gs.Agent(), gs.Box(tag="crate", count=4, angle=None), gs.Circle(tag="ball", count=8)]

    def grow(world, index):
        world.group("crate").scale = 1 + index / 2
        world.group("ball").velocity = (1, 2)

    world, before = prepared(bodies, grow, 5), begun(bodies, 5)
    assert_apart(world, range(13))
    assert (world.group("ball").velocity == (1, 2)).all()
    stayed = (world.position == before.position).all(axis=-1)[:, :13]
    assert stayed[0].all()
    assert 0.4 < stayed[1:].mean() < 1


def test_a_task_that_only_reads_properties_keeps_the_shared_tables():
    seen = []
    world = prepared([gs.Agent(mass=3)], lambda world, _: seen.append(world.agents.mass.item()), 2)
    assert (seen, world.agents.mass.tolist(), world.agents.scale.tolist()) == ([3, 3], [[3], [3]], [[1], [1]])
    assert (len(world.traits), len(world.shapes.hulls), sorted(world.state())) == (
        1,
        1,
        ["bodies", "contacts", "episodes"],
    )


def test_sizes_and_maps_cannot_be_set_during_an_episode():
    world = prepared([gs.Agent()], lambda world, _: setattr(world.agents, "mass", 2), tiles=(3, 3))
    with pytest.raises(ValueError, match="only a task's `reset`"):
        world.agents.scale = 3
    with pytest.raises(ValueError, match="read-only"):
        world.agents.scale[:] = 3
    with pytest.raises(ValueError, match="only in a task's `reset`"):
        world.set_map(np.zeros((3, 3), bool))


def test_a_reset_that_finds_no_room_for_a_declared_body_lays_the_others_out_again():
    bodies = [gs.Agent(), gs.Circle(tag="coin", count=10), gs.Box(tag="exit", kind="trigger", size=4)]
    missed = []

    def shuffle(world, _):
        world.remove("exit")
        for tag in ("coin", "exit"):
            world.respawn(tag)
        missed.append(not world.alive.all())

    world = prepared(bodies, shuffle, 10, size=(9, 8))
    assert any(missed)
    assert world.alive.all()
    assert_apart(world, range(12))


def test_a_body_that_a_reset_removes_need_not_fit():
    def crowd_out(world, _):
        world.agents.scale = 5.5
        world.agents.position = (0, 0)
        world.respawn("crate")
        world.remove("crate")

    world = prepared([gs.Agent(), gs.Box(tag="crate", size=2)], crowd_out, size=(6, 6))
    assert world.alive[0, :2].tolist() == [True, False]


def test_rectangles_cover_any_map_exactly_and_within_the_bound():
    rng = np.random.default_rng(0)
    stairs = np.add.outer(np.arange(12), np.arange(11)) % 3 > 0
    for walls in [stairs, *(rng.random(rng.integers(1, 12, 2)) < rng.random() for _ in range(300))]:
        covered, boxes = np.zeros_like(walls), rectangles(walls)
        for top, bottom, left, right in boxes:
            assert (top < bottom, left < right) == (True, True)
            covered[top:bottom, left:right] = True
        np.testing.assert_array_equal(covered, walls)
        assert len(boxes) <= most_boxes(*walls.shape)


def caves(rng):
    walls = rng.random((7, 9)) < 0.3
    walls[3, 3:6] = False
    return walls


def test_a_map_is_seen_and_felt_exactly_like_its_boxes():
    things = [gs.Agent(position=(0, 0), angle=1), gs.Box(tag="crate", position=(1.5, 0), mass=1)]
    things.append(gs.Circle(tag="ball", position=(-1.5, 0)))
    mapped = make(
        gs.Scene(bodies=things, tiles=(7, 9), tile_size=1.5), lambda w, rng: w.set_map(caves(rng)), 3
    )
    mapped.reset(seed=0)
    boxed = []
    for walls in mapped.world.walls:
        boxes = [
            gs.Box(
                tag="wall",
                position=(0.75 * (l + r - 9), 0.75 * (7 - t - b)),
                size=(1.5 * (r - l), 1.5 * (b - t)),
            )
            for t, b, l, r in rectangles(walls).tolist()  # noqa: E741
        ]
        boxed.append(make(gs.Scene(bodies=things + boxes, size=(13.5, 10.5))))
        boxed[-1].reset(seed=0)
    touches = 0
    for actions in np.random.default_rng(0).integers(9, size=(12, 3)).repeat(5, axis=0):
        observations, rewards, *_ = mapped.step(actions)
        touches += rewards
        for index, envs in enumerate(boxed):
            theirs = envs.step(actions[index : index + 1])[0]
            for name, values in observations.items():
                np.testing.assert_allclose(values[index], theirs[name][0], atol=1e-5)
    assert touches.all()


def test_an_agent_slides_along_a_map_with_no_nudge():
    walls = np.zeros((5, 12), bool)
    walls[1] = walls[0, ::2] = True
    agent = gs.Agent(position=(-10, 0.5), angle=-1.2)
    world = prepared([agent], lambda world, _: world.set_map(walls), tiles=(5, 12))
    heights = [run(world, 1, drive=(1, 0)).agents.position[0, 0, 1] for _ in range(30)]
    assert np.ptp(heights) < 1e-9
    assert world.agents.position[0, 0, 0] > 4


def walkable(walls, start):
    found, edge = set(), {start}
    while edge:
        found |= edge
        around = {(r + dr, c + dc) for r, c in edge for dr, dc in ((0, 1), (1, 0), (0, -1), (-1, 0))}
        edge = {(r, c) for r, c in around - found if 0 <= r < 7 and 0 <= c < 9 and not walls[r, c]}
    return found


@pytest.mark.parametrize("position", [None, (0, 0)])
def test_scattered_bodies_keep_clear_of_the_map_and_in_reach_even_when_they_respawn(position):
    maps = [caves(np.random.default_rng(seed)) for seed in range(12)]
    for walls in maps:
        walls[:, 6] = True
    bodies = [gs.Agent(position=position), gs.Circle(tag="ball", count=4, radius=0.3)]
    world = prepared(bodies, lambda world, index: world.set_map(maps[index]), 12, tiles=(7, 9))
    np.testing.assert_array_equal(world.walls, maps)
    for _ in range(3):
        assert_apart(world, range(1, 5))
        for walls, places in zip(maps, world.position[:, :5], strict=True):
            start, *tiles = ((int(3.5 - y / 2), int(4.5 + x / 2)) for x, y in places)
            assert set(tiles) <= walkable(walls, start)
        run(world, 1).respawn("ball")


def vary(world, rng):
    if rng.random() < 0.5:
        world.agents.scale, world.group("crate").mass = rng.uniform(0.5, 1.5, 2)
    world.set_map(caves(rng))


def test_varied_worlds_are_the_same_in_threads_in_copies_in_restored_states_and_alone():
    bodies = [gs.Agent(), gs.Box(tag="crate", mass=1, count=2), gs.Circle(tag="ball")]
    scene = gs.Scene(bodies=bodies, tiles=(7, 9))
    sizes = (4, 1), (4, 2), (4, 1), (1, 1)
    one, threaded, restored, alone = (make(scene, vary, n, threads=t, max_episode_steps=4) for n, t in sizes)
    for envs in (one, threaded, alone):
        envs.reset(seed=3)
    gs.restore_state(restored, pickle.loads(pickle.dumps(gs.save_state(one))))
    for step, actions in enumerate(np.random.default_rng(0).integers(9, size=(22, 4))):
        threaded = copy.deepcopy(threaded) if step == 7 else threaded
        result = one.step(actions)
        assert_same(threaded.step(actions), result)
        assert_same(restored.step(actions), result)
        assert_same(alone.step(actions[:1])[0], {name: values[:1] for name, values in result[0].items()})
    some = np.array([3, 1])
    np.testing.assert_array_equal(one.world.part(some).walls, one.world.walls[some])


def set_all(name, value):
    return lambda world: getattr(world.agents, name).fill(value)


def buried(world):
    world.agents.position = (0, 0)
    world.set_map(np.eye(5, dtype=bool)[::-1] & np.eye(5, dtype=bool))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (set_all("mass", 0), "the mass of body 'agent' must be positive"),
        (set_all("scale", -1), "the scale of body 'agent' must be positive"),
        (set_all("drag", np.nan), "the drag of body 'agent' .* not nan"),
        (set_all("bounce", 2), "the bounce of body 'agent' must be a number from 0 to 1"),
        (set_all("scale", 20), "no space for body 'agent'"),
        (lambda world: world.scale.fill(2), "cannot be scaled"),
        (lambda world: world.set_map(np.ones((5, 4), bool)), r"shape \(5, 4\), not .* \(5, 5\)"),
        (lambda world: world.set_map(np.full((5, 5), 2)), "True at walls"),
        (lambda world: world.set_map(np.full((5, 5), "#")), "True at walls"),
        (lambda world: world.set_map(np.ones((5, 5), bool)), "no space for body .* the map's free floor"),
        (lambda world: world.set_map(np.eye(5, dtype=bool)), "takes 5 boxes, and the scene's max_walls is 4"),
        (buried, r"no space for body 'agent': it has a wall at \(0, 0\)"),
    ],
)
def test_a_bad_reset_names_its_cause_and_changes_nothing(mistake, message):
    bodies, mistakes = [gs.Agent(), gs.Box(tag="crate"), gs.Circle(tag="ball")], []
    scene = gs.Scene(bodies=bodies, tiles=(5, 5), max_walls=4)
    envs = make(scene, lambda world, _: [each(world) for each in mistakes], sensors=["state"])
    envs.reset(seed=0)
    before = envs.world.state()
    mistakes.append(mistake)
    with pytest.raises((TypeError, ValueError), match=message):
        envs.reset(seed=1)
    assert_same(envs.world.state(), before)


def test_a_map_needs_tiles_that_fit():
    with pytest.raises(ValueError, match="no map"):
        begun([]).set_map([[True]])
    with pytest.raises(ValueError, match="the 30 x 10 map does not fit in the 20 x 20 arena"):
        gs.Scene(size=(20, 20), tiles=(5, 15), bodies=[gs.Agent()])
