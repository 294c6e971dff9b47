import math
from dataclasses import replace

import gymnasium as gym
import numpy as np
import oracles
import pytest
from worlds import begun

import gridworld_sensors as gs
from gridworld_sensors.sensors.camera.camera import overview
from gridworld_sensors.sensors.suite import SensorSuite

SIDES = ["ally:a", "enemy:a", "b", "enemy:b"]


def look(sensors, world, slot=0):
    seen = SensorSuite(sensors, 1, world.tags).look(gs.View.of(world, np.array([slot]))).observations
    return {name: rows[0] for name, rows in seen.items()}


def ships(*more, **scene):
    """The observer, with an ally on its left, an enemy ahead, and a wreck of no team on its right."""
    return begun(
        [
            gs.Agent(tag="pilot", team=1, position=(0, 0), angle=0),
            gs.Circle(tag="ship", team=1, position=(-3, 0), radius=0.4),
            gs.Circle(tag="ship", team=0, position=(0, 4), radius=0.4),
            gs.Circle(tag="ship", position=(5, 0), radius=0.4),
            *more,
        ],
        **scene,
    )


@pytest.mark.parametrize("seed", range(12))
def test_relative_tags_match_the_oracle_on_bodies_tagged_by_hand(seed):
    rng = np.random.default_rng(seed)
    me, *others = oracles.scene(rng, 24, spread=6)
    teams = [[None, 0, 1, 2][k] for k in rng.integers(4, size=len(others))]
    bodies = [replace(me, team=seed % 3), *(replace(b, team=t) for b, t in zip(others, teams, strict=True))]

    def named(body):
        name = f"{'ally' if body.team == seed % 3 else 'enemy'}:{body.tag}"
        return name if body.team is not None and name in (*SIDES, "enemy:x", "ally:c") else body.tag

    plain = [me, *(replace(body, tag=named(body)) for body in bodies[1:])]
    grid = gs.GridSensor(shape=(9, 8), cell_size=1.2, tags=SIDES, occluders=["enemy:x"])
    buffer = gs.BufferSensor(capacity=20, range=7, tags=SIDES, occluders=["enemy:x"])
    rays = gs.RaySensor(tags=SIDES, rays_per_side=4, half_angle=3, length=8, ignore=["ally:c"])
    seen = gs.observe([grid, buffer, rays], bodies)
    np.testing.assert_array_equal(seen["grid"], oracles.grid(grid, plain))
    np.testing.assert_allclose(seen["entities"], oracles.buffer(buffer, plain), atol=1e-6)
    solid = [body for body in plain if body.tag != "ally:c"]
    np.testing.assert_allclose(seen["rays"], oracles.rays(rays, solid), atol=1e-6)


@pytest.mark.parametrize("tags", [["ship", "enemy:ship"], ["enemy:ship", "ship"]])
def test_a_plain_tag_takes_the_bodies_that_a_relative_one_leaves(tags):
    rows = look([gs.BufferSensor(tags=tags, capacity=3)], ships())["entities"]
    assert [tags[k] for k in rows[:, 1:3].argmax(axis=1)] == ["ship", "enemy:ship", "ship"]
    assert rows[:, 1:3].sum() == 3


@pytest.mark.parametrize("tags", [["ship"], ["ship", "enemy:ship"], ["ally:ship", "ship"]])
def test_has_tag_answers_for_the_body_however_the_sensor_lists_it(tags):
    @gs.encoder
    def flags(seen):
        return {tag: seen.has_tag(tag) for tag in ("ship", "ally:ship", "enemy:ship")}

    rows = look([gs.BufferSensor(tags=tags, capacity=3, encode=flags)], ships())["entities"]
    assert rows[:, 1:].tolist() == [[1, 1, 0], [1, 0, 1], [1, 0, 0]]


def test_has_tag_refuses_a_side_that_the_sensor_never_detects():
    with pytest.raises(ValueError, match="unknown tag of this sensor 'ally:ship'"):
        gs.GridSensor(tags=["enemy:ship"], encode=gs.encoder(lambda seen: {"a": seen.has_tag("ally:ship")}))


def test_a_scenes_own_tag_with_a_prefix_stays_literal():
    world = ships(gs.Circle(tag="enemy:ship", position=(0, -8)))
    rows = look([gs.BufferSensor(tags=["enemy:ship"], range=10)], world)["entities"]
    assert rows[:2, :4].tolist() == [[1, 1, 0, pytest.approx(-0.8)], [0, 0, 0, 0]]


@pytest.mark.parametrize("setting", ["tags", "ignore", "within"])
def test_a_relative_tag_that_the_scene_lacks_is_named(setting):
    with pytest.raises(
        ValueError, match=r"sensor 'rays' reads but the scene lacks: 'shp'\. Did you mean 'ship'"
    ):
        look([gs.RaySensor(**{setting: ["enemy:shp"]})], ships())


def pitch(rng, whole):
    """Two sides of two, each where the other is after a half turn. `whole` places make ties of every kind."""

    def place():
        return rng.integers(-8, 9, 2) / 2 if whole else rng.uniform(-4, 4, 2)

    def both(shape, angle=0.0, teams=(0, 1), **details):
        at, velocity = place(), rng.normal(size=2) * (shape is gs.Agent)
        return [
            shape(
                position=sign * at,
                angle=angle + turn,
                velocity=sign * velocity,
                team=team,
                color=color,
                **details,
            )
            for sign, turn, team, color in zip((1, -1), (0, math.pi), teams, colors, strict=True)
        ]

    colors = ("purple", "gold") if rng.random() < 0.5 else (None, None)
    angles = rng.integers(8, size=2) * math.pi / 4 if whole else rng.uniform(-3, 3, 2)
    bodies = [*both(gs.Agent, angles[0], tag="player"), *both(gs.Agent, angles[1], tag="player")]
    bodies += both(gs.Box, tag="goal", size=(3, 1), kind="trigger")
    colors = (None, None)
    bodies += both(gs.Box, teams=(None, None), tag="post", size=(1, 2))
    bodies += [
        gs.Circle(tag="ball", position=(0, 0), radius=0.3),
        gs.Circle(tag="line", position=(0, 0), radius=4.2, kind="decor"),
        gs.Segment(tag="line", start=(-5, 0), end=(5, 0), kind="decor", color="white"),
    ]
    return begun(bodies, size=(10, 12))


@pytest.mark.parametrize("seed", range(60))
def test_two_sides_see_a_mirrored_pitch_alike_in_every_sensor(seed):
    tags = ["ally:player", "enemy:player", "ally:goal", "enemy:goal", "post", "ball", "wall"]
    sensors = [
        gs.GridSensor(tags=tags, shape=(12, 12), occluders=["post"]),
        gs.BufferSensor(tags=tags, capacity=14),
        gs.BufferSensor(name="plain", tags=["player", "goal"], capacity=3),
        gs.RaySensor(tags=tags, rays_per_side=4, half_angle=math.pi),
        gs.RenderSensor(extent=16),
        gs.RenderSensor(name="close", shape=(96, 96), extent=8, occluders=["post"]),
        gs.VectorSensor(),
    ]
    world = pitch(np.random.default_rng(seed), whole=seed % 3 > 0)
    for slot in (0, 2):
        ours, theirs = look(sensors, world, slot), look(sensors, world, slot + 1)
        for name in ours:
            np.testing.assert_allclose(ours[name], theirs[name], atol=1e-6, err_msg=name)


class Sides(gs.Task):
    scene = gs.Scene(
        bodies=[
            gs.Agent(team=0, position=(0, 0), angle=0, radius=1),
            gs.Agent(team=0, position=(-5, 0), radius=1),
            gs.Agent(team=1, position=(5, 0), radius=1),
            gs.Agent(team=2, position=(0, 5), radius=1),
        ]
    )
    sensors = (gs.RenderSensor(shape=(40, 40)), gs.RenderSensor(name="grey", shape=(40, 40), grayscale=True))

    def step(self, world):
        return gs.Outcome()


def test_a_camera_tells_allies_from_enemies_and_the_overview_tells_every_team():
    gs.register("Sides-v0", Sides)
    env = gym.make("Sides-v0")
    del gym.registry["Sides-v0"]
    for picture in env.reset(seed=0)[0].values():
        me, ally, enemy, third = (tuple(picture[at]) for at in ((20, 20), (20, 10), (20, 30), (10, 20)))
        assert me == ally != enemy == third
    whole = overview(env.unwrapped.world, (20, 20), 40)[0]
    assert len({tuple(whole[at]) for at in ((20, 10), (20, 30), (10, 20))}) == 3


def test_tags_with_one_team_each_keep_their_colours():
    world = begun(
        [
            gs.Agent(tag="cat", team=0, position=(0, 0), angle=0, color="red", radius=1),
            gs.Agent(tag="mouse", team=1, position=(5, 0), angle=0, color="blue", radius=1),
        ]
    )
    for slot, cat, mouse in (0, 20, 30), (1, 10, 20):
        picture = look([gs.RenderSensor(shape=(40, 40))], world, slot)["camera"]
        assert picture[20, [cat, mouse]].tolist() == [[255, 0, 0], [0, 0, 255]]
