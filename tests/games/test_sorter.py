import gymnasium as gym
import numpy as np
import pytest

import gridworld_sensors as gs

SORTER = "GridworldSensors/Sorter-v0"


def started(seed=0, **keywords):
    env = gym.make(SORTER, **keywords).unwrapped
    observation, _ = env.reset(seed=seed)
    tiles = env.world.group("tile")
    return env, observation, sorted(np.flatnonzero(tiles.alive[0]), key=lambda tile: tiles["number"][0, tile])


def touch(env, tile):
    env.world.agents.position = env.world.group("tile").position[0, tile]
    return env.step(0)


def test_tiles_in_ascending_order_each_pay_and_go():
    env, _, order = started(tiles=4, fewest=4)
    for left, tile in zip((3, 2, 1, 0), order, strict=True):
        observation, reward, terminated, _, _ = touch(env, tile)
        assert reward == pytest.approx(0.99)
        assert observation["entities"][:, 0].sum() == left
        assert terminated == (left == 0)


def test_a_tile_out_of_order_costs_and_ends_the_episode():
    env, _, order = started()
    _, reward, terminated, _, _ = touch(env, order[1])
    assert (reward, terminated) == (pytest.approx(-1.01), True)


def test_approach_is_the_distance_gained_on_the_next_tile():
    env, _, order = started()
    earned = sum(env.step(env.scripted_action())[4]["reward/approach"] for _ in range(7))
    left = np.linalg.norm(env.world.offsets("agent", "tile")[0, 0, order[0]])
    assert left < 4.9
    assert earned == pytest.approx(0.1 * (5 - left))


def test_the_number_of_tiles_varies_and_numbers_are_distinct():
    envs = gym.make_vec(SORTER, 200, sensors=["entities"], fewest=3, tiles=7, highest=9)
    rows = envs.reset(seed=0)[0]["entities"]
    assert set(rows[..., 0].sum(axis=1)) == {3, 4, 5, 6, 7}
    numbers = [np.rint(9 * world[world[:, 0] == 1, 1]) for world in rows]
    assert all(len(set(each)) == len(each) for each in numbers)
    assert set(np.concatenate(numbers)) == set(range(1, 10))
    assert envs.task.scene.label == "number"


def test_row_order_does_not_give_away_the_answer():
    envs = gym.make_vec(SORTER, 4000, sensors=["entities"], tiles=4, fewest=4)
    for observations in (envs.reset(seed=0)[0], envs.step(np.ones(4000, int))[0]):
        lowest = observations["entities"][..., 1].argmin(axis=1)
        assert np.abs(np.bincount(lowest, minlength=4) - 1000).max() < 110  # four standard deviations


def from_entities(rows):
    rows = rows[rows[:, 0] == 1]
    return rows[rows[:, 1].argmin(), 2:] * 21


def from_grid(cells):
    return centre_of(cells[..., 2] == cells[cells[..., 1] == 1, 2].min())


def from_camera(pixels):
    red, green, blue = np.moveaxis(pixels.astype(int), -1, 0)
    tile = (red != green) & (pixels != (128, 132, 140)).any(axis=-1)  # the floor and the agent are grey
    return centre_of(tile & (red - blue == (red - blue)[tile].max()))  # the yellowest


def centre_of(mask):
    row, column = (np.argwhere(mask).mean(axis=0) + 0.5) / len(mask) - 0.5
    return np.array([column, -row]) * 24


@pytest.mark.parametrize(
    ("sensor", "read"), [("entities", from_entities), ("grid", from_grid), ("camera", from_camera)]
)
def test_each_sensor_alone_shows_where_the_next_tile_is(sensor, read):
    for seed in range(10):
        env, observation, order = started(seed, sensors=[sensor])
        for tile in order:
            truth = env.world.offsets("agent", "tile")[0, 0, tile]
            assert np.linalg.norm(read(observation[sensor]) - truth) < 1.3
            observation = touch(env, tile)[0]


@pytest.mark.parametrize("keywords", [{}, {"tiles": 50, "fewest": 50, "highest": 50}])
def test_a_steps_encoded_rows_and_cells_are_those_of_a_single_look(started, keywords):
    envs = started("Sorter", 32, ["entities", "grid"], **keywords)
    observations = envs.step(envs.scripted_action())[0]
    for name, sensor in envs.sensors.items():
        expected = np.zeros_like(observations[name])
        sensor.write(gs.View.of(envs.world, slice(0, 1)), expected)
        assert expected.any()
        np.testing.assert_array_equal(observations[name], expected)
