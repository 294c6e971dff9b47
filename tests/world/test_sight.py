"""`sees` answers as a buffer of the same settings does."""

import math

import numpy as np
import pytest
from worlds import any_shape, begun

import gridworld_sensors as gs


def crowd(seed, count):
    rng = np.random.default_rng(seed)
    side = 1.5 * math.sqrt(count)
    bodies = [gs.Agent(team=team, count=4) for team in (0, 1)]
    for tag in ("rock", "gem"):
        for _ in range(count // 2):
            place, angle = rng.uniform(-side, side, 2), rng.uniform(0, 6)
            bodies.append(any_shape(rng, tag=tag, position=place, angle=angle, kind="static"))
    world = begun(bodies, 3, size=2 * side + 8)
    world.alive[:, 8:] = rng.random((3, world.count - 8)) < 0.9
    return world


@pytest.mark.parametrize(("seed", "count"), [(0, 10), (1, 30), (2, 30), (3, 200)])
@pytest.mark.parametrize("fov", [None, 2.0, 5.0])
def test_it_agrees_with_a_buffer(seed, count, fov):
    world = crowd(seed, count)
    settings = {"occluders": ["rock", "wall", "enemy:agent"], "fov": fov, "range": 12}
    for tag in ("gem", "rock", "agent"):
        sensor = gs.BufferSensor(tags=[tag], capacity=count, **settings)
        seen = sensor.detect(gs.View.of(world, slice(0, 8)))[0].records
        listed = np.zeros((24, world.count), bool)
        listed[seen["observer"], seen["slot"]] = True
        expected = listed.reshape(3, 8, -1)[..., world.group(tag).slots]
        np.testing.assert_array_equal(world.sees("agent", tag, pairs=True, **settings), expected)
        np.testing.assert_array_equal(world.sees("agent", tag, **settings), expected.any(axis=2))
        assert tag == "agent" or 0 < expected.mean() < 1


def test_each_body_may_have_its_own_view_and_a_removed_one_has_none():
    agents = [gs.Agent(position=(x, 0), angle=0, team=x // 4) for x in (0, 2, 4)]
    world = begun(agents, 2)
    assert world.sees("agent", "enemy:agent", range=[2, 1]).tolist() == [[0, 1, 1], [0, 0, 0]]
    assert world.sees("agent", "agent", fov=[[3, 3.2, 3], [3.2, 3, 3]]).tolist() == [[0, 1, 0], [1, 0, 0]]
    world.alive[0, 2] = False
    assert world.sees("agent", ["enemy:agent"]).tolist() == [[0, 0, 0], [1, 1, 1]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fov": 90}, "radians"),
        ({"fov": 0}, "above 0"),
        ({"range": -1}, "range"),
        ({"occluders": ["wal"]}, "wal"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        begun([gs.Agent()]).sees("agent", "agent", **settings)
