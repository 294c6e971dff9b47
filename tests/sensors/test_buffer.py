import gymnasium as gym
import numpy as np
import oracles
import pytest
from oracles import ME, TAGS
from worlds import FOOD

import gridworld_sensors as gs


def by_hand(*rows, **settings):
    def fill(buffer):
        for row in rows:
            buffer.append(row)

    return gs.BufferSensor(**{"capacity": 20, "row_size": 4, "fill": fill} | settings)


def test_unitys_two_rows_are_followed_by_zeros():
    rows = gs.observe([by_hand([1, 2, 3, 4], [5, 6, 7, 8])], [ME])["entities"]
    assert rows.shape == (20, 4)
    assert rows.ravel().tolist() == [*range(1, 9), *[0] * 72]


def test_a_row_of_the_wrong_length_raises_even_when_the_buffer_is_full():
    with pytest.raises(ValueError, match=r"takes rows of 4 values, not one of shape \(3,\)"):
        gs.observe([by_hand([1, 2, 3, 4], [1, 2, 3], capacity=1)], [ME])


def test_a_row_outside_the_declared_bounds_raises():
    with pytest.raises(ValueError, match="got 4, outside its bounds of 0 to 3"):
        gs.observe([by_hand([1, 2, 3, 4], low=0, high=3)], [ME])


def test_each_update_starts_empty_and_counts_the_rows_past_capacity():
    counts = iter([5, 1, 0])

    def fill(buffer):
        for k in range(next(counts)):
            buffer.append([k + 1])

    env = gym.make(
        FOOD, sensors=[gs.BufferSensor(capacity=3, row_size=1, fill=fill)], disable_env_checker=True
    )
    looks = [env.reset(seed=0), env.step(0), env.reset()]
    assert [look[0]["entities"].ravel().tolist() for look in looks] == [[1, 2, 3], [1, 0, 0], [0, 0, 0]]
    assert [look[-1]["dropped/entities"] for look in looks] == [2, 0, 0]


def test_fill_is_called_for_each_observer_of_a_batch():
    sensor = gs.BufferSensor(
        capacity=2, row_size=2, fill=lambda buffer, view: buffer.append(view.position[0])
    )
    envs = gym.make_vec(FOOD, 3, sensors=[sensor])
    rows = envs.reset(seed=0)[0]["entities"]
    np.testing.assert_allclose(rows[:, 0], envs.unwrapped.world.agents.position[:, 0], rtol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_random_scenes_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    sensor = gs.BufferSensor(tags=TAGS, capacity=rng.integers(1, 16), range=rng.uniform(2, 8))
    bodies = oracles.scene(rng, count=20)
    rows = gs.observe([sensor], bodies)["entities"]
    np.testing.assert_allclose(rows, oracles.buffer(sensor, bodies), atol=1e-6)


def test_a_crowd_keeps_the_shape_and_the_nearest_and_is_counted():
    env = gym.make(FOOD, sensors=[gs.BufferSensor(tags=["food"], capacity=4, range=100)])
    observation, info = env.reset(seed=0)
    distances = np.hypot(*env.unwrapped.world.offsets("agent", "food")[0, 0].T)
    np.testing.assert_allclose(100 * np.hypot(*observation["entities"].T[2:4]), np.sort(distances)[:4], 1e-5)
    assert info["dropped/entities"] == 21


def test_an_entity_of_all_zeros_does_not_look_like_padding():
    sensor = gs.BufferSensor(
        tags=["a"], capacity=2, encode=gs.encoder(low=0, high=1)(lambda seen: {"none": 0})
    )
    assert sensor.spec.channels == ("present", "none")
    assert gs.observe([sensor], [ME, gs.Circle(tag="a", position=(0, 0))])["entities"].tolist() == [
        [1, 0],
        [0, 0],
    ]


def test_equally_near_bodies_keep_their_order():
    bodies = [gs.Circle(tag="a", position=place) for place in [(0, 2), (2, 0), (-2, 0)]]
    rows = gs.observe([gs.BufferSensor(tags=["a"], capacity=2, range=2)], [ME, *bodies])["entities"]
    assert rows[:, 2:4].tolist() == [[0, 1], [1, 0]]
