import numpy as np
import pytest

import gridworld_sensors as gs

IDLE, FIRE = (0, 0, 0, 0), (0, 0, 0, 1)


def placed(started, *poses, **keywords):
    envs = started("Commons", agents=len(poses), team=True, **keywords)
    envs.world.agents.position, envs.world.agents.angle = (
        [pose[:2] for pose in poses],
        [pose[2] for pose in poses],
    )
    return envs


def test_apples_grow_back_at_the_chance_that_their_neighbours_give(started):
    envs = started("Commons", 64, agents=1, regrowth=20.0)
    apples, rng = envs.world.group("apple"), np.random.default_rng(0)
    close = np.linalg.norm(apples.position[0, :, None] - apples.position[0], axis=-1) < 3.01
    np.fill_diagonal(close, False)
    for _ in range(30):
        envs.world.agents.position = apples.position[0, rng.integers(78, size=(64, 1))]
        envs.step(np.zeros((64, 4), int))
        np.testing.assert_array_equal(apples["near"], apples.alive.astype(int) @ close)
    envs.world.agents.position, apples.alive, apples["near"] = (0, 0), False, np.arange(64)[:, None] // 16
    envs.step(np.zeros((64, 4), int))
    first = apples.alive[:, ::13].reshape(4, -1).mean(axis=1)  # a later apple counts those just grown
    assert first[0] == 0
    np.testing.assert_allclose(first, [0, 0.02, 0.1, 0.5], atol=0.1)


def test_two_who_touch_an_apple_share_it_and_the_measures_follow(started):
    envs = placed(started, (-0.45, 9, 0), (0.45, 9, 0), (5, 0, 0), regrowth=0.0)
    _, reward, _, _, info = envs.step([IDLE] * 3)
    assert reward.tolist() == [0.5, 0.5, 0]
    assert (info["equality"][2], info["stock"][2], info["peace"][2]) == pytest.approx((2 / 3, 77 / 78, 1))


def test_a_beam_takes_out_the_first_in_its_line_and_two_can_hit_each_other(started):
    envs = placed(started, (0, 0, -np.pi / 2), (2, 0, np.pi / 2), (4, 0, 0), timeout=4)
    steps = [envs.step([FIRE, FIRE, IDLE] if step == 0 else [IDLE] * 3)[4] for step in range(5)]
    assert [info["active"].tolist() for info in steps] == [[False, False, True]] * 4 + [[True] * 3]
    assert steps[0]["peace"].tolist() == pytest.approx([1 / 3] * 3)


def test_restraint_feeds_the_crowd_better_than_a_scramble(started, totals):
    envs, greedy = started("Commons", 2, team=True, continuous=True), 0
    for _ in range(300):
        forward, turn = gs.steer(envs.world.nearest("agent", "apple").offset).reshape(-1, 2).T
        _, reward, _, _, info = envs.step(np.c_[forward, 0 * turn, turn, 0 * turn])
        greedy += reward
    assert not info["stock"].any()
    assert totals(started("Commons", 2, team=True))["apple"].mean() > 2 * greedy.mean()
