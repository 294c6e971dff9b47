import pickle

import gymnasium as gym
import numpy as np
import pytest

from gridworld_sensors.adapters.pettingzoo import parallel_env


def test_it_is_the_observers_row_and_the_state_of_pettingzoo():
    env = parallel_env("GridworldSensors/DungeonEscape-v0", sensors=["world"])
    env.reset(seed=0)
    seen, *_ = env.step({agent: env.action_space(agent).sample() for agent in env.agents})
    state = env.state()
    for slot, agent in enumerate(env.agents):
        width = len(seen[agent]["world"]) - len(state)
        expected = np.append(state[slot * width :][:width], state)
        np.testing.assert_allclose(seen[agent]["world"], expected / (1 + abs(expected)), atol=1e-6)


@pytest.mark.parametrize("name", ["KeyDoor", "Tag"])
def test_each_world_shows_its_own_through_resets_and_a_pickle(name):
    settings = {"sensors": ["world"], "max_episode_steps": 2}
    ours, alone = (
        gym.make_vec(f"GridworldSensors/{name}-v0", 3, vectorization_mode=mode, **settings)
        for mode in ("vector_entry_point", "sync")
    )
    ours.reset(seed=0), alone.reset(seed=0)
    ours = pickle.loads(pickle.dumps(ours))
    for _ in range(4):
        actions = ours.action_space.sample()
        seen = ours.step(actions)[0]
        assert seen in ours.observation_space
        np.testing.assert_array_equal(seen["world"], alone.step(actions)[0]["world"])
