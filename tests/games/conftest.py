import collections

import gymnasium as gym
import numpy as np
import pytest


@pytest.fixture
def started():
    """A native batch of a game, just reset."""

    def start(name, worlds=1, sensors=("state",), **keywords):
        envs = gym.make_vec(f"GridworldSensors/{name}-v0", worlds, sensors=list(sensors), **keywords)
        envs.reset(seed=0)
        envs.action_space.seed(0)
        return envs

    return start


@pytest.fixture
def totals():
    """Each entry of `info`, summed over the first episode of each row."""

    def play(envs, policy="scripted"):
        sums, playing = collections.defaultdict(float), np.ones(envs.num_envs, bool)
        while playing.any():
            if policy == "scripted":
                actions = envs.scripted_action()
            else:
                actions = envs.action_space.sample() * (policy == "random")
            *_, terminated, truncated, info = envs.step(actions)
            for key in info:
                if key.startswith("reward/") or key == "is_success":
                    sums[key.removeprefix("reward/")] += 1.0 * info[key] * playing
            playing &= ~(terminated | truncated)
        return dict(sums)

    return play
