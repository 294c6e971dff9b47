"""Run by `make test-rllib`, in an environment of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import skirmish
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModule
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

import gridworld_sensors as gs
from gridworld_sensors.adapters.rllib import SensorModule, configure, configure_multi_agent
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


class Nested(gym.Env):
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Dict(
        door=gym.spaces.Discrete(3, start=5),
        ship=gym.spaces.Tuple([gym.spaces.Box(0, 9), gym.spaces.Box(0, 255, (6, 6, 3), np.uint8)]),
        mission=gym.spaces.Text(9),
    )

    def reset(self, seed=None, options=None):
        return {"door": 7, "ship": (np.float32([4]), np.ones((6, 6, 3), np.uint8)), "mission": "go"}, {}

    def step(self, action):
        return self.reset()[0], 0.0, True, False, {}


def test_a_wrapped_games_own_observation_reaches_the_module():
    me = gs.Circle(tag="me", position=(0, 0))
    gym.register(
        "Nested-v0", lambda: gs.SensorObservation(Nested(), [gs.VectorSensor()], bodies=lambda _: [me])
    )
    sampler = runner("Nested-v0")
    seen = sampler.sample(num_episodes=1)[0].get_observations(0)
    assert (seen["door"].tolist(), seen["ship/0"].tolist()) == ([0, 0, 1], [4])
    kinds = {name: each["kind"] for name, each in sampler.module.model_config["sensors"].items()}
    assert kinds == {"door": "vector", "ship/0": "vector", "ship/1": "visual", "state": "vector"}


def stances_are_allowed(episode):
    return all(
        episode.get_observations(step)["action_mask"][-3:][episode.get_actions(step)[-1]]
        for step in range(len(episode))
    )


def test_controls_are_sampled_within_their_masks():
    episodes = runner(skirmish.ID).sample(num_episodes=6)
    assert all(map(stances_are_allowed, episodes))
    assert {int(action[-1]) for episode in episodes for action in episode.get_actions()} == {0, 1, 2}


def test_one_module_plays_both_teams_whose_agents_end_at_their_own_times():
    config = configure_multi_agent(PPOConfig(), skirmish.ID).env_runners(num_envs_per_env_runner=2)
    sampler = MultiAgentEnvRunner(config=config)
    assert list(sampler.module.keys()) == ["fighter"]
    episodes = sampler.sample(num_episodes=12)
    assert any(len(each) < len(episode) for episode in episodes for each in episode.agent_episodes.values())
    for episode in episodes:
        agents = episode.agent_episodes
        assert sorted(agents) == [f"fighter_{number}" for number in range(4)]
        assert all(each.is_done and stances_are_allowed(each) for each in agents.values())
        assert max(map(len, agents.values())) == len(episode)


def test_each_behaviour_has_a_module_unless_a_policy_plays_it():
    for keywords, names in (({}, {"chaser", "runner"}), ({"policies": {"runner": "random"}}, {"chaser"})):
        config = configure_multi_agent(PPOConfig(), "Tag", sensors=["state"], **keywords)
        assert set(MultiAgentEnvRunner(config=config).module.keys()) == names


def on_two_nodes(driver, folder):
    done = subprocess.run(
        ["unshare", "-rnm", "sh", HERE / "two_nodes.sh", sys.executable, folder, driver],
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return done


def test_a_second_node_trains_a_sweeps_runs_from_files_that_it_has_never_seen(tmp_path):
    done = on_two_nodes("sweep_remotely.py", tmp_path)
    assert re.findall(r"^swept (\S+)$", done.stdout, re.MULTILINE) == [
        "witness.py",
        "skirmish.py",
        "orchard.toml",
    ]


def test_a_second_node_samples_from_files_that_it_has_never_seen(tmp_path):
    done = on_two_nodes("sample_remotely.py", tmp_path)
    assert re.findall(r"^sampled (\S+) on (\S+)$", done.stdout, re.MULTILINE) == [
        (name, "192.0.2.2") for name in ("sprint.py", "orchard.toml", "skirmish.py")
    ]
    assert list((tmp_path / "cache").rglob("*.nbi")), "the second node compiled no kernels of its own"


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
