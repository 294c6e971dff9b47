import json

import gymnasium as gym
import numpy as np
import pytest
import torch

import gridworld_sensors as gs
from gridworld_sensors.networks import SensorEncoder, describe

REACH = 6.0


def network(**settings):
    sensor = gs.BufferSensor(tags=["a", "b"], range=REACH, **settings)
    specs = {"entities": sensor.spec, "state": gs.VectorSensor().spec}
    return SensorEncoder(json.loads(json.dumps(describe(specs))))


def draw(rng, capacity):
    """Some bodies as (tag, position, velocity), nearest first, and their rows."""
    bodies = [(rng.integers(2), *rng.uniform(-4, 4, (2, 2))) for _ in range(rng.integers(capacity + 1))]
    bodies.sort(key=lambda body: np.hypot(*body[1]))
    rows = np.zeros((1, capacity, 7), np.float32)
    for row, (tag, position, velocity) in zip(rows[0], bodies, strict=False):
        row[:] = 1, tag == 0, tag == 1, *position / REACH, *velocity / (1 + abs(velocity))
    return bodies, torch.as_tensor(rows)


@pytest.mark.parametrize(
    ("sensor", "kind"),
    [
        (gs.BufferSensor(tags=["a"], capacity=16), "polar"),
        (gs.BufferSensor(tags=["a"], capacity=17, memory=5), "approach"),
        (gs.BufferSensor(fill=print, channels=["present", "a", "x", "y", "vx", "vy"]), "set"),
        (gs.task_sensor("GridworldSensors/Sorter-v0", "entities"), "set"),
    ],
)
def test_only_built_in_rows_get_polar_features(sensor, kind):
    assert describe({"entities": sensor.spec})["entities"]["kind"] == kind


def test_polar_features_are_those_of_each_tags_nearest_body_and_of_its_crowd():
    rng, encoder = np.random.default_rng(0), network(capacity=5).sensors["entities"]
    for _ in range(30):
        bodies, rows = draw(rng, 5)
        expected = np.zeros((2, 11))
        for tag, position, velocity in reversed(bodies):
            distance, speed = np.hypot(*position) / REACH, np.hypot(*velocity) / REACH
            motion = np.append(position / np.hypot(*position), velocity / REACH / (0.125 + speed / 2))
            expected[tag, :7] = *motion, 3 / (1 + 8 * distance), 3 * distance - 1, 1
            expected[tag, 7:] += 8 * motion / (1 + 8 * distance) ** 2
        np.testing.assert_allclose(encoder(rows, None)[0], expected.ravel(), atol=1e-4)


def test_the_closest_approach_is_the_nearest_point_of_the_next_second():
    rng, encoder = np.random.default_rng(0), network(capacity=20).sensors["entities"]
    times = np.linspace(0, 1, 2001)
    for _ in range(10):
        bodies, rows = draw(rng, 20)
        found = encoder.prepare(rows)[0, encoder.polar_size :].view(encoder.row_shape).numpy()
        assert not found[len(bodies) :].any()
        for row, (_, position, velocity) in zip(found, bodies, strict=False):
            path = position + times[:, None] * velocity
            closest = path[np.hypot(*path.T).argmin()]
            np.testing.assert_allclose(row[7:9] / row[0] * REACH / 5, closest, atol=0.02)


@pytest.mark.parametrize("capacity", [5, 20])
def test_prepared_rows_give_the_same_features(capacity):
    whole, rng = network(capacity=capacity), np.random.default_rng(0)
    rows, state = torch.cat([draw(rng, capacity)[1] for _ in range(8)]), torch.rand(8, 3)
    prepared = whole.sensors["entities"].prepare(rows)
    assert prepared.shape == (8, whole.sensors["entities"].prepared_size)
    features = whole({"entities": rows, "state": state})
    assert features.shape == (8, whole.size)
    torch.testing.assert_close(whole({"entities": prepared, "state": state}), features)


@pytest.mark.parametrize("capacity", [5, 20])
def test_features_stay_small_at_the_bounds_to_which_noise_is_clipped(capacity):
    rows = torch.zeros(3, capacity, 7)
    rows[1, 0], rows[2, 0] = torch.tensor([1.0, 1, 0, 0, 0, 1, -1]), torch.tensor([1.0, 0, 1, 1, 1, -1, -1])
    prepared = network(capacity=capacity).sensors["entities"].prepare(rows)
    assert not prepared[0].any()
    assert prepared.abs().max() < 20


def test_a_remembered_cue_shows_with_its_age_once_the_door_has_shut():
    env = gym.make(
        "GridworldSensors/Hallway-v0", sensors=[{"name": "entities", "memory": 200, "range": 24}]
    ).unwrapped
    encoder = SensorEncoder(describe({"entities": env.sensors["entities"].spec}))
    seen, _ = env.reset(seed=0)
    while not env.world.group("door").alive.any():
        seen, *_ = env.step(env.scripted_action())
    features = encoder({"entities": torch.as_tensor(seen["entities"])[None]}).view(4, 12)
    cue = int(env.world["cue"][0])
    assert features[cue, 6] == 1
    assert 0 < features[cue, 7] < 1
    assert not features[1 - cue].any()
