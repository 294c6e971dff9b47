import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

import gridworld_sensors as gs
from gridworld_sensors.adapters.sb3 import make_vec_env, policy_kwargs

GRID = "GridworldSensors/GridWorld-v0"
STRIDES = [(0, 0), (0, 1), (0, -1), (-1, 0), (1, 0)]  # idle, up, down, left, right


def moves_to(grid, target):
    """The fewest moves to a target's channel, by flooding the grid. None if there is no way."""
    passable = ~np.delete(grid, target, axis=-1).any(axis=-1)
    wet = np.zeros(grid.shape[:2], bool)
    wet[len(grid) // 2, len(grid) // 2] = True
    for moves in range(wet.size):
        if (wet * grid[..., target]).any():
            return moves
        edged = np.pad(wet, 1)
        wet |= passable & (edged[2:, 1:-1] | edged[:-2, 1:-1] | edged[1:-1, 2:] | edged[1:-1, :-2])
    return None


@pytest.mark.parametrize(("size", "walls"), [(3, 0), (3, 3), (6, 12), (7, 0), (12, 48)])
def test_both_targets_can_be_reached_and_the_script_takes_a_shortest_path(size, walls):
    envs = gym.make_vec(GRID, 100, sensors=["grid", "goal"], size=size, walls=walls)
    observations, _ = envs.reset(seed=0)
    assert (observations["grid"][..., 1:].sum(axis=(1, 2)) == (1, 1, walls)).all()
    ways = np.array([[moves_to(grid, target) for target in (1, 2)] for grid in observations["grid"]], int)
    shortest = ways[observations["goal"] == 1]
    earned = np.zeros(100)
    for step in range(1, shortest.max() + 1):
        _, reward, terminated, _, _ = envs.step(envs.scripted_action())
        np.testing.assert_array_equal(terminated[step <= shortest], shortest[step <= shortest] == step)
        earned += reward * (step <= shortest)
    np.testing.assert_allclose(earned, 1 + 0.09 * shortest)


def test_the_goal_is_either_target_and_is_typed_as_a_goal():
    envs = gym.make_vec(GRID, 400, sensors=["goal"])
    goals = envs.reset(seed=0)[0]["goal"]
    assert (goals.sum(axis=1) == 1).all()
    assert 0.4 < goals[:, 0].mean() < 0.6
    assert envs.sensors["goal"].spec.observation_type == gs.ObservationType.GOAL


def test_moves_masks_and_rewards_agree_with_what_the_grid_shows():
    envs = gym.make_vec(GRID, 64, sensors=["grid", "goal", "state"], size=5, walls=6)
    rng, rows = np.random.default_rng(0), np.arange(64)
    before, info = envs.reset(seed=0)
    playing, wrong_ones = np.ones(64, bool), 0
    for _ in range(60):
        around = np.stack([before["grid"][:, 4 - y, 4 + x] for x, y in STRIDES], axis=1)
        mask = ~around[..., [0, 3]].any(axis=-1)
        np.testing.assert_array_equal(info["action_mask"], mask)
        np.testing.assert_array_equal(envs.action_masks(), mask)
        actions = rng.integers(5, size=64)  # masked ones too
        after, _, terminated, _, info = envs.step(actions)
        stride = np.take(STRIDES, actions, axis=0) * mask[rows, actions, None]
        np.testing.assert_array_equal(2 * (after["state"] - before["state"])[playing], stride[playing])
        entered = around[rows, actions, 1:3] * playing[:, None]
        np.testing.assert_array_equal(terminated, entered.any(axis=1))
        np.testing.assert_array_equal(info["reward/right"], (entered * before["goal"]).sum(axis=1))
        np.testing.assert_array_equal(info["reward/wrong"], (entered * (before["goal"] - 1)).sum(axis=1))
        assert not info["reward/approach"][~stride.any(axis=1)].any()
        wrong_ones -= info["reward/wrong"].sum()
        before, playing = after, ~terminated
    assert wrong_ones > 10


def test_a_continuous_action_is_the_nearest_move():
    env = gym.make(GRID, continuous=True, sensors=["state"]).unwrapped
    env.reset(seed=0)
    env.world.remove("circle")
    env.world.remove("square")
    env.world.agents.position = (0, 0)
    for action, place in (((0.9, 0.3), (0, 1)), ((0.2, -0.3), (0, 1)), ((0.4, -0.8), (1, 1))):
        env.step(np.float32(action))
        np.testing.assert_array_equal(env.world.agents.position[0, 0], place)


@pytest.mark.parametrize("native", [False, True])
def test_maskable_ppo_reads_the_masks(native):
    keywords = {"sensors": ["entities", "goal"], "size": 4, "walls": 5}
    env = make_vec_env(GRID, 4, 0, **keywords) if native else gym.make(GRID, **keywords)
    network = policy_kwargs(env) if native else None
    model = MaskablePPO("MultiInputPolicy", env, policy_kwargs=network, n_steps=64, n_epochs=1, seed=0)
    buffer = model.learn(64).rollout_buffer
    masks, actions = buffer.action_masks.reshape(-1, 5), buffer.actions.astype(int).ravel()
    assert masks.mean() < 0.8
    assert masks[np.arange(len(actions)), actions].all()
