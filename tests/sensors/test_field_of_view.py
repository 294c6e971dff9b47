"""`fov` on buffers, grids and cameras."""

import math
import pickle
from dataclasses import replace

import gymnasium as gym
import numpy as np
import oracles
import pytest
from oracles import ME, TAGS

import gridworld_sensors as gs
from gridworld_sensors.adapters.env import TaskEnv
from gridworld_sensors.sensors.camera.camera import FLOOR
from gridworld_sensors.sensors.settings import sensor_from, settings_of

SENSORS = [gs.BufferSensor(tags=TAGS), gs.GridSensor(tags=TAGS, encode="count"), gs.RenderSensor()]


@pytest.mark.parametrize("seed", range(12))
def test_random_scenes_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    settings = {"fov": rng.uniform(0.3, 6.2), "occluders": ["b", "x"] * (seed % 2)}
    turns, bodies = seed % 3 > 0, oracles.scene(rng, 14, spread=6)
    grid = gs.GridSensor(shape=(8, 9), offset=rng.uniform(-2, 2, 2), rotate=turns, tags=TAGS, **settings)
    buffer = gs.BufferSensor(capacity=14, range=7, tags=TAGS, **settings)
    camera = gs.RenderSensor(shape=(30, 70), extent=14, rotate=turns, **settings)
    seen = gs.observe([grid, buffer, camera], bodies)
    np.testing.assert_array_equal(seen["grid"], oracles.grid(grid, bodies))
    np.testing.assert_allclose(seen["entities"], oracles.buffer(buffer, bodies), atol=1e-6)

    rows, columns = np.mgrid[:30, :70]
    local = np.stack([columns - 34.5, 14.5 - rows], axis=-1) / 5
    inside = oracles.in_view(
        camera, bodies[0], bodies[0].position + oracles.turned(local, bodies[0].angle * turns)
    )
    reaching = [body for body in bodies if oracles.reaches_view(camera, bodies[0], oracles.solid(body))]
    whole = gs.observe([replace(camera, fov=None)], reaching)["camera"]
    np.testing.assert_array_equal(seen["camera"], np.where(inside[..., None], whole, FLOOR))


def test_what_is_just_outside_leaves_no_trace():
    sensors = [replace(sensor, fov=2.0) for sensor in SENSORS]
    edge, outward = oracles.turned((0, 1), 1.0), oracles.turned((-1, 0), 1.0)
    outside = [gs.Circle(tag="a", position=edge * k / 3 + outward * 0.02, radius=0.01) for k in range(1, 30)]
    ahead = gs.Circle(tag="b", position=(0, 4))
    with_them, without = (gs.observe(sensors, [ME, ahead, *more]) for more in (outside, []))
    np.testing.assert_equal(with_them, without)


def test_a_body_outside_is_not_counted_as_dropped():
    bodies = [gs.Circle(tag="a", position=(0, y), kind="static") for y in (-3, -2, 2, 3, 4)]
    scene = gs.Scene(bodies=[gs.Agent(position=(0, 0), angle=0), *bodies])
    sensors = [gs.BufferSensor(tags=["a"], capacity=1, fov=3)]
    task = type(
        "Still", (gs.Task,), {"scene": scene, "sensors": sensors, "step": lambda self, world: (0, False)}
    )
    assert TaskEnv(task()).reset(seed=0)[1]["dropped/entities"] == 2


def test_cells_on_the_edges_are_inside_at_every_heading():
    grid = gs.GridSensor(shape=(5, 5), tags=["a"], fov=math.pi / 2)
    for angle in np.linspace(0, 7, 20):
        cells = gs.observe([grid], [replace(ME, angle=angle), gs.Circle(tag="a", position=(0, 0), radius=9)])
        assert cells["grid"].sum(axis=(1, 2)).tolist() == [5, 3, 1, 0, 0]


def test_a_whole_turn_leaves_nothing_out():
    bodies = [*oracles.scene(np.random.default_rng(0))[1:], gs.Circle(tag="a", position=(0, -3))]
    whole = [replace(sensor, fov=math.tau) for sensor in SENSORS]
    np.testing.assert_equal(gs.observe(whole, [ME, *bodies]), gs.observe(SENSORS, [ME, *bodies]))


@pytest.mark.parametrize("sensor", SENSORS)
def test_it_is_stored_with_the_other_settings(sensor):
    narrow, bodies = replace(sensor, fov=1), oracles.scene(np.random.default_rng(0))
    for copy in (pickle.loads(pickle.dumps(narrow)), sensor_from(settings_of(narrow))):
        np.testing.assert_equal(gs.observe([copy], bodies), gs.observe([narrow], bodies))
    earlier = object.__new__(type(sensor))
    earlier.__setstate__({key: value for key, value in narrow.__getstate__().items() if key != "fov"})
    np.testing.assert_equal(gs.observe([earlier], bodies), gs.observe([sensor], bodies))


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("fov", [0, -1, 90, math.nan, "wide", True])
def test_a_bad_fov_names_the_sensor(sensor, fov):
    with pytest.raises((ValueError, TypeError), match=f"the fov of sensor '{sensor.name}'"):
        replace(sensor, fov=fov)


def test_it_needs_bodies():
    with pytest.raises(ValueError, match="can have a fov only if its source is the bodies"):
        gs.RenderSensor(source="frame", fov=1)
    with pytest.raises(ValueError, match=r"has a `fill`, so it cannot have .* fov"):
        gs.BufferSensor(fill=lambda buffer: None, row_size=1, fov=1)


def test_a_scene_file_and_a_wrapped_game_take_it(tmp_path):
    places, sensor = [(0, 3), (0, -2)], {"kind": "buffer", "tags": ["a"], "capacity": 2, "range": 6, "fov": 2}
    path = tmp_path / "scene.toml"
    path.write_text(
        'format = 1\nsensors = [{kind = "buffer", tags = ["a"], capacity = 2, range = 6, fov = 2}]\n'
        'bodies = [{shape = "agent", position = [0, 0], angle = 0}, '
        + ", ".join(f'{{shape = "circle", tag = "a", position = {list(place)}}}' for place in places)
        + "]"
    )
    id, keywords = gs.resolve(path)
    on_screen = [ME, *(gs.Circle(tag="a", position=(x, -y)) for x, y in places)]
    wrapped = gs.SensorObservation(
        gym.make("CartPole-v1"), [sensor], bodies=lambda game: on_screen, y_down=True
    )
    for env in (gym.make(id, **keywords), wrapped):
        assert env.reset(seed=0)[0]["entities"].tolist() == [[1, 1, 0, 0.5, 0, 0], [0] * 6]
