"""`touched`, `nearest`, `raycast`, `tally` and `emit`, against slow and obvious answers."""

import copy
import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
import shapely
from worlds import any_shape, assert_same, begun, core, run

import gridworld_sensors as gs

TARGETS = ["rock", "enemy:ship", "ally:ship", ["enemy:rock", "wall", "gem"], []]


def crowd(seed, ships):
    """Three worlds of ships on two teams, and rocks on either or on none, some removed and some retagged."""
    rng = np.random.default_rng(seed)
    rocks = [any_shape(rng, tag="rock", angle=None, team=(0, 1, None)[k % 3]) for k in range(9)]
    fleets = [gs.Agent(tag="ship", team=team, count=ships // 2, radius=0.3) for team in (0, 1)]
    paint = gs.Box(tag="gem", kind="decor", position=(0, 0), size=9)
    world = begun([*fleets, *rocks, paint], worlds=3, seed=seed, size=(13, 13), body_fields={"n": 0})
    world.retag("rock", "gem", where=rng.random((3, 9)) < 0.2)
    world.remove(world, where=rng.random(world.alive.shape) < 0.1)
    world["n"] = 1 + np.arange(world.count)
    return world


def is_among(world, index, asker, slot, names):
    ours, theirs = world.team[index, [asker, slot]]
    side = "" if min(ours, theirs) < 0 else "ally:" if ours == theirs else "enemy:"
    tag = world.tags[world.records[index, slot]["tag"]]
    return bool({tag, side + tag} & set([names] if isinstance(names, str) else names))


def others(world, index, asker):
    """The slots that an asker could find."""
    decor = world.group("gem").slots.start
    alive = world.alive[index] & world.alive[index, asker]
    return [slot for slot in np.flatnonzero(alive) if slot not in (asker, decor)]


@pytest.mark.parametrize("names", TARGETS)
def test_touched_agrees_with_the_table_of_all_pairs(names):
    world, touches = crowd(0, 20), 0
    for _ in range(8):
        table = run(world, 2, drive=(1, 0.1)).touching("ship", world)
        expected = np.zeros((3, 20), np.int64)
        for index, asker, slot in np.argwhere(table):
            expected[index, asker] += is_among(world, index, asker, slot, names)
        np.testing.assert_array_equal(world.touched("ship", names), expected > 0, strict=True)
        np.testing.assert_array_equal(world.touched("ship", names, count=True), expected, strict=True)
        by_group = world.touched("ship", world.group("rock"))
        np.testing.assert_array_equal(by_group, world.touching("ship", "rock").any(axis=2))
        touches += expected.sum()
    assert touches or not names


@pytest.mark.parametrize("ships", [4, 40])  # either side of where a tree takes over
@pytest.mark.parametrize("names", TARGETS)
def test_nearest_agrees_with_a_search_of_every_body(names, ships):
    world = crowd(ships, ships)
    found, offsets = world.nearest("ship", names), world.offsets("ship", world)
    for index, asker in itertools.product(range(3), range(ships)):
        slots = [slot for slot in others(world, index, asker) if is_among(world, index, asker, slot, names)]
        distance, slot = min(
            ((math.hypot(*offsets[index, asker, s]), s) for s in slots), default=(math.inf, -1)
        )
        assert (found.slot[index, asker], found["n"][index, asker]) == (slot, slot + 1)
        assert found.distance[index, asker] == pytest.approx(distance)
        assert found.offset[index, asker] == pytest.approx(offsets[index, asker, slot] * bool(slots))


@pytest.mark.parametrize("ships", [4, 40])
@pytest.mark.parametrize("ignore", TARGETS)
def test_raycast_agrees_with_shapely(ignore, ships):
    world, lengths = crowd(ships + 1, ships), np.array([3.0, 6.0, 30.0])
    hits = world.raycast("ship", length=lengths, ignore=ignore)
    for index in range(3):
        cores = [core(world, index, slot) for slot in range(world.count)]
        solids = [shape.buffer(radius, 256) if radius else shape for shape, radius in cores]
        for asker in range(ships):
            start, angle = world.position[index, asker], world.angle[index, asker]
            ray = shapely.LineString(
                [start, start + lengths[index] * np.array([-np.sin(angle), np.cos(angle)])]
            )
            met = [
                (shapely.Point(start).distance(ray.intersection(solids[slot])), slot)
                for slot in others(world, index, asker)
                if ray.intersects(solids[slot]) and not is_among(world, index, asker, slot, ignore)
            ]
            distance, slot = min(met, default=(lengths[index], -1))
            assert hits.slot[index, asker] == slot
            assert hits.distance[index, asker] == pytest.approx(distance, abs=1e-3)
            assert hits.offset[index, asker] == pytest.approx((0, distance * bool(met)), abs=1e-3)
            enemy = bool(met) and is_among(world, index, asker, slot, "enemy:ship")
            assert hits.has_tag("enemy:ship")[index, asker] == enemy
    assert hits.found.any()


def test_an_endless_ray_that_meets_nothing_finds_nothing():
    hits = begun(
        [gs.Agent(position=(0, 0), angle=0), gs.Box(tag="a", position=(0, -3))], walls=False
    ).raycast("agent")
    assert (hits.found.item(), hits.distance.item()) == (False, math.inf)


def test_a_scenes_own_tag_wins_over_a_relative_one():
    bodies = [gs.Agent(position=(0, 0)), gs.Circle(tag="x", team=0, position=(1, 0))]
    assert begun(bodies).nearest("agent", "ally:x").distance == 1
    assert begun([*bodies, gs.Circle(tag="ally:x", position=(5, 0))]).nearest("agent", "ally:x").distance == 5


def range_of_fire(worlds=1, spares=2, **shot):
    """Two allies and an enemy, in a line and facing up it."""
    ships = [
        gs.Agent(tag="ship", team=team, position=(0, y), angle=0) for team, y in ((0, -6), (0, -3), (1, 0))
    ]
    return begun([*ships, gs.Circle(tag="shot", radius=0.1, count=spares, alive=False, **shot)], worlds)


FIRST = np.array([[True, False, False]])


def test_sources_fire_in_order_until_the_spares_run_out():
    world = range_of_fire(worlds=2)
    world.agents.angle[:, 2] = math.pi / 2
    where = np.array([[True, True, True], [False, False, True]])
    fired = world.emit("shot", source="ship", where=where, speed=np.array([4, 8]))
    shots = world.group("shot")
    assert fired.tolist() == [[True, True, False], [False, False, True]]
    assert shots.owner.tolist() == [[0, 1], [2, -1]]
    assert shots.team.tolist() == [[0, 0], [1, -1]]
    np.testing.assert_allclose(shots.velocity[:, 0], [(0, 4), (-8, 0)], atol=1e-12)
    assert (shots.color[0, 0] != shots.color[1, 0]).any()


def test_a_removed_source_does_not_fire():
    world = range_of_fire()
    world.remove("ship", where=FIRST)
    assert not world.emit("shot", source="ship", where=FIRST).any()


@pytest.mark.parametrize("kind", ["trigger", "dynamic"])
def test_a_shot_passes_its_source_and_its_own_side_and_its_owner_gets_the_credit(kind):
    world, hits, credit = range_of_fire(ignore=["ally:ship"], kind=kind), 0, 0
    world.emit("shot", source="ship", where=FIRST, speed=10)
    for _ in range(10):
        hits += run(world, 1).touched("ship", "shot")
        struck = world.touched("shot", "enemy:ship")
        credit += world.tally("ship", world.group("shot").owner, where=struck)
        world.remove("shot", struck)
    assert (hits.tolist(), credit.tolist()) == ([[0, 0, 1]], [[1, 0, 0]])
    assert world.agents.position[0, :2].tolist() == [[0, -6], [0, -3]]


def test_a_shot_lasts_for_its_lifetime():
    world = range_of_fire()
    world.emit("shot", source="ship", where=FIRST, speed=1, lifetime=3)
    assert [run(world, 1).group("shot").alive[0, 0] for _ in range(5)] == [True] * 3 + [False] * 2
    assert world.group("shot").position[0, 0, 1] == pytest.approx(-6 + 0.3)
    world.respawn("shot")
    assert run(world, 5).group("shot").alive.all()


def test_decor_emitted_after_physics_with_no_lifetime_shows_for_that_step_alone():
    world = run(range_of_fire(kind="decor"), 1)
    world.emit("shot", source="ship", where=FIRST, lifetime=0)
    assert world.group("shot").alive.tolist() == [[True, False]]
    assert not run(world, 1).group("shot").alive.any()


def test_a_retagged_body_keeps_to_its_teams_colours():
    world = begun([gs.Agent(team=0), gs.Agent(team=1, color="red")], tags=["frozen"])
    before = world.agents.color.copy()
    world.retag("agent", "frozen")
    assert len({*map(tuple, np.concatenate([before[0], world.agents.color[0]]))}) == 4
    world.retag("agent", "agent")
    np.testing.assert_array_equal(world.agents.color, before)


def test_a_new_shot_has_not_touched_what_the_last_in_its_slot_did():
    world = range_of_fire(spares=1)
    world.emit("shot", source="ship", where=FIRST, speed=10)
    assert run(world, 3).touched("shot", "ship")
    world.remove("shot")
    world.emit("shot", source="ship", where=FIRST, speed=10)
    assert not world.touched("shot", "ship")


def test_decor_is_neither_felt_nor_in_the_way():
    carpet = gs.Box(tag="carpet", kind="decor", position=(0, 0), size=20)
    plain, carpeted = (run(begun([gs.Agent(), *more]), 5, drive=(1, 0)) for more in ([], [carpet]))
    np.testing.assert_array_equal(carpeted.agents.position, plain.agents.position)
    assert not carpeted.touched("agent", "carpet")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda world: world.touched("ship", "enemy:shoot"), "Did you mean 'shot'"),
        (lambda world: world.nearest("ship", 3), "a tag, a group or a list"),
        (lambda world: world.raycast("ship", length=-1), "length must be a number from 0"),
        (lambda world: world.raycast("ship", length=np.ones(3)), r"length has shape \(3,\)"),
        (lambda world: world.emit("shot", source="ship", speed=11), "max_speed"),
        (lambda world: world.emit("shot", source="ship", speed=np.array([1, np.nan])), "nan"),
        (lambda world: world.emit("shot", source="ship", lifetime=-1), "lifetime"),
        (lambda world: world.emit("wall", source="ship", speed=1), "static or decor"),
        (lambda world: world.tally("ship", np.zeros(2)), "slots must be whole numbers"),
        (lambda world: world.group("shot").owner.fill(10**6), "read-only"),
        (lambda world: world.agents.team.fill(7), "read-only"),
        (lambda world: world.shapes.hulls["last"].fill(10**6), "read-only"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, message):
    world = range_of_fire(worlds=2)
    before = world.state()
    with pytest.raises((TypeError, ValueError), match=message):
        mistake(world)
    assert_same(world.state(), before)


class Duel(gs.Task):
    actions = {"forward": gs.Axis(), "side": gs.Axis(), "turn": gs.Axis(), "fire": gs.Button()}
    parameters = {"shot_speed": 15.0}
    player = "ship/0"
    scene = gs.Scene(
        size=(8, 8),
        max_speed=20,
        body_fields={"health": 3},
        bodies=[
            gs.Agent(tag="ship", team=0, count=2),
            gs.Agent(tag="ship", team=1, count=2),
            gs.Circle(tag="shot", radius=0.1, count=32, alive=False),
        ],
    )
    sensors = [gs.BufferSensor(tags=["ship", "shot"])]

    def act(self, world, actions):
        world.emit("shot", source="ship", where=actions["fire"], speed=world["shot_speed"], lifetime=20)
        return actions

    def step(self, world):
        ships, hit = world.group("ship"), world.touched("ship", "enemy:shot")
        scored = world.tally(ships, world.group("shot").owner, where=world.touched("shot", "enemy:ship"))
        world.remove("shot", world.touched("shot", ["enemy:ship", "wall"]))
        ships["health"] -= hit
        aim = world.raycast("ship", length=5).distance + world.nearest("ship", "shot").found
        return gs.Outcome(reward={"hit": scored, "aim": aim}, finished=ships["health"] <= 0)


def test_a_game_of_shots_is_the_same_in_threads_in_a_copy_and_alone():
    gs.register("PrimitivesDuel-v0", Duel, max_episode_steps=25)
    one, two, alone = (gym.make_vec("PrimitivesDuel-v0", n, threads=t) for n, t in ((4, 1), (4, 2), (1, 1)))
    for envs in (one, two, alone):
        envs.reset(seed=0)
    one.action_space.seed(0)
    hits = 0
    for step in range(60):
        two = copy.deepcopy(two) if step == 10 else two
        actions = one.action_space.sample()
        result = one.step(actions)
        assert_same(two.step(actions), result)
        assert alone.step(actions[:1])[1] == result[1][:1]
        hits += result[4]["reward/hit"].sum()
    assert hits


@pytest.mark.parametrize("count", [2, 15])
@pytest.mark.parametrize("seed", range(4))
def test_bodies_that_pass_through_their_like_touch_all_others(seed, count):
    ignores = {"a": ["a"], "b": ["b"], "c": ["ally:c"], "d": []}
    bodies = [
        gs.Circle(tag=tag, count=count, team=team, ignore=names, radius=0.5, velocity=(1e-9, 0))
        for tag, names in ignores.items()
        for team in (0, 1)
    ]
    world, rng = begun(bodies, worlds=3, size=(40, 40)), np.random.default_rng(seed)
    balls = slice(1, 1 + 8 * count)
    world.position[:, balls] = rng.uniform(-1, 1, (3, 8 * count, 2)) * count**0.5
    world.retag("a", "d", where=rng.random((3, 2 * count)) < 0.3)
    world.retag("d", "a", where=rng.random((3, 2 * count)) < 0.3)
    touching = run(world, 1).touching(world, world)[:, balls, balls]

    declared, team = np.repeat(list(ignores), 2 * count), world.team[0, balls]
    tags = np.array(world.tags)[world.records["tag"][:, balls]]
    passes = (declared[:, None] == tags[:, None]) & (declared != "d")[:, None]
    passes &= (declared != "c")[:, None] | (team[:, None] == team)
    overlap = np.linalg.norm(world.position[:, balls, None] - world.position[:, None, balls], axis=-1) < 1
    expected = overlap & ~passes & ~passes.swapaxes(1, 2) & ~np.eye(8 * count, dtype=bool)
    assert (overlap & passes).any()
    np.testing.assert_array_equal(touching, expected)
