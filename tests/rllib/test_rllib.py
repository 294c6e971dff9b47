"""Run by `make test-rllib`, in an environment of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModule
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

from gridworld_sensors.adapters.rllib import SensorModule, configure
from gridworld_sensors.adapters.vector import TaskVectorEnv
from gridworld_sensors.registration import resolve

HERE = Path(__file__).parent
ENVS = HERE.parents[1] / "envs"
FOOD = "gridworld_sensors:GridworldSensors/FoodCollector-v0"
# Ray listens on every interface, so it gets a network that has only loopback.
PRIVATE_NETWORK = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def runner(env_id, **keywords):
    """One env runner in this process, which starts no Ray instance."""
    config = configure(PPOConfig(), env_id, **keywords).env_runners(num_envs_per_env_runner=3)
    return SingleAgentEnvRunner(config=config)


@pytest.mark.parametrize("continuous", [False, True])
def test_a_runner_samples_all_four_sensors_from_the_native_batch(continuous):
    sampler = runner(FOOD, continuous=continuous, food=4, max_episode_steps=6)
    batch = sampler.env.unwrapped
    assert isinstance(batch, TaskVectorEnv)
    assert isinstance(sampler.module, SensorModule)
    assert (len(batch.world), batch.world.group("food").count) == (3, 4)
    episodes = sampler.sample(num_episodes=3)
    assert [(len(episode), episode.is_truncated) for episode in episodes] == [(6, True)] * 3
    assert episodes[0].get_observations(0) in batch.single_observation_space
    assert np.shape(episodes[0].get_actions(0)) == batch.single_action_space.shape


def test_a_scene_file_is_sampled_to_its_own_limit():
    assert len(runner(ENVS / "orchard.toml", sensors=["state"]).sample(num_episodes=1)[0]) == 300


def test_an_environment_that_is_no_task_is_sampled_in_copies():
    pytest.importorskip("pymunk")
    sampler = runner(resolve(ENVS / "pymunk_game.py")[0])
    assert isinstance(sampler.env.unwrapped, gym.vector.SyncVectorEnv)
    assert sum(map(len, sampler.sample(num_timesteps=9))) == 9


def test_a_misspelt_keyword_is_refused_before_any_runner_starts():
    with pytest.raises(ValueError, match="Did you mean 'grid'"):
        configure(PPOConfig(), FOOD, sensors=["gird"])


def test_the_example_learns_on_two_runner_processes_and_its_checkpoint_plays(tmp_path):
    arguments = [
        HERE / "sprint.py",
        "--runners",
        "2",
        "--worlds",
        "16",
        "--steps",
        "12000",
        "--save",
        tmp_path,
    ]
    done = subprocess.run(
        [*PRIVATE_NETWORK, sys.executable, ENVS / "rllib_ppo.py", *arguments],
        env=os.environ | {"RAY_USAGE_STATS_ENABLED": "0"},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr
    returns = [float(value) for value in re.findall(r"return +(-?[\d.]+)$", done.stdout, re.MULTILINE)]
    assert returns[-1] > returns[0] + 1.5, done.stdout

    module = RLModule.from_checkpoint(tmp_path / "learner_group/learner/rl_module/default_policy")
    envs, total = gym.make_vec(resolve(HERE / "sprint.py")[0], 1), 0
    observations, _ = envs.reset(seed=0)
    for _ in range(10):
        tensors = {name: torch.from_numpy(values) for name, values in observations.items()}
        logits = module.forward_inference({"obs": tensors})["action_dist_inputs"]
        observations, reward, *_ = envs.step(logits.argmax(dim=1).numpy())
        total += reward.item()
    assert total > 3
