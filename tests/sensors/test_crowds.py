"""Many observers in one world find their neighbours by hashing. One alone looks at every body."""

from dataclasses import replace

import numpy as np
import oracles
import pytest
from oracles import TAGS
from worlds import begun

import gridworld_sensors as gs
from gridworld_sensors.sensors.suite import SensorSuite


@pytest.mark.parametrize(("unit", "clusters"), [(1, 1), (1e-3, 1), (1, 5)])
def test_a_crowd_sees_what_each_would_alone(unit, clusters):
    rng = np.random.default_rng(clusters)
    bodies = [
        gs.Agent(count=24, radius=0.3 * unit, clearance=0),
        gs.Box(tag="b", size=(70 * unit, unit), position=(0, 0)),
    ]
    bodies += [gs.Circle(tag="a", count=500, radius=0.4 * unit, clearance=0)]
    bodies += [gs.Box(tag=tag, count=250, size=unit, angle=None, clearance=0) for tag in "bc"]
    world = begun(bodies, worlds=2, size=(90 * unit, 90 * unit))
    world.position += 1e5 * rng.integers(clusters, size=(2, world.count, 1))
    world.alive[:, 24:] = rng.random((2, world.count - 24)) < 0.9
    sensors = [
        gs.GridSensor(tags=TAGS, shape=(6, 5), cell_size=unit, offset=(0, 2 * unit)),
        gs.GridSensor(name="hidden", tags=TAGS, shape=(6, 5), cell_size=unit, occluders=["b"]),
        gs.BufferSensor(tags=TAGS, range=5 * unit, capacity=4, occluders=["c"]),
        gs.BufferSensor(name="far", tags=TAGS, range=40 * unit, capacity=50),
        gs.RaySensor(tags=TAGS, length=5 * unit, half_angle=3),
        gs.RenderSensor(shape=(16, 16), extent=7 * unit, occluders=["b"]),
    ]
    together = SensorSuite(sensors, 48).look(gs.View.of(world, slice(0, 24)))
    for slot in range(24):
        alone = SensorSuite(sensors, 2).look(gs.View.of(world, slice(slot, slot + 1)))
        for ours, theirs in zip(together, alone, strict=True):
            for name in ours:
                np.testing.assert_array_equal(ours[name][slot::24], theirs[name], err_msg=name)
    assert all(values.any() for values in together.observations.values())


@pytest.mark.parametrize("capacity", [1, 32, 33, 300])
def test_a_long_buffer_is_in_order_with_ties_to_the_earlier(capacity):
    places = np.random.default_rng(0).integers(-5, 6, (200, 2))
    bodies = [oracles.ME, *(gs.Circle(tag="a", position=place) for place in places)]
    rows = gs.observe([gs.BufferSensor(tags=["a"], capacity=capacity, range=8)], bodies)["entities"][:200]
    np.testing.assert_array_equal(
        rows[:, 2:4] * 8, places[np.argsort((places**2).sum(1), kind="stable")][:capacity]
    )


def test_a_forest_of_occluders_matches_the_oracle():
    rng = np.random.default_rng(0)
    me, *near = oracles.scene(rng, 60, spread=14)
    trees = [gs.Circle(tag="b", position=place, radius=0.1) for place in rng.uniform(-14, 14, (60, 2))]
    sensor = gs.BufferSensor(tags=TAGS, capacity=120, range=30, occluders=["b", "x"])
    bodies = [replace(me, position=(0, 0)), *near, *trees]
    rows = gs.observe([sensor], bodies)["entities"]
    assert 20 < rows[:, 0].sum() < 90
    np.testing.assert_allclose(rows, oracles.buffer(sensor, bodies), atol=1e-6)
