"""TorchRL and SuperSuit. Run by `make test-trainers`, in an environment of its own."""

import re

import gymnasium as gym
import numpy as np
import pytest
import skirmish
import supersuit
import torch
from stable_baselines3 import PPO
from torchrl.envs import GymEnv, GymWrapper, PettingZooWrapper, check_env_specs
from worlds import FOOD, ROOT

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.adapters.sb3 import policy_kwargs

IDS = [FOOD, "GridworldSensors/GridWorld-v0", "GridworldSensors/Tag-v0", skirmish.ID]
gs.register("Tests/Unmasked-v0", type("Unmasked", (skirmish.Skirmish,), {"action_mask": gs.Task.action_mask}))


@pytest.mark.parametrize("id", IDS)
@pytest.mark.parametrize("continuous", [False, True])
def test_torchrl_rolls_out_what_gymnasium_gives(id, continuous):
    env = GymEnv(id, continuous=continuous, categorical_action_encoding=True)
    check_env_specs(env)
    env.set_seed(3)
    rollout, plain = env.rollout(12), gym.make(id, continuous=continuous)
    plain.reset(seed=3), plain.reset()  # TorchRL resets to seed, and again to start
    for step in rollout:
        observation, reward, *_ = plain.step(step["action"].numpy()[()])
        np.testing.assert_array_equal(step["next", "entities"], observation["entities"])
        assert step["next", "reward"].item() == pytest.approx(reward)


def test_torchrls_frame_skip_is_ours():
    env = GymEnv(FOOD, frame_skip=3, sensors=["entities"])
    env.rollout(2)
    assert env.unwrapped.world.steps[0] == 6


@pytest.mark.parametrize(("mode", "name"), [("SameStep", "motion"), ("Disabled", "state")])
def test_torchrl_steps_the_native_batch_through_the_ends_of_episodes(mode, name):
    sensors = ["entities", gs.VectorSensor(name=name)]
    envs = gym.make_vec(FOOD, 3, autoreset_mode=mode, max_episode_steps=4, sensors=sensors)
    rollout = GymWrapper(envs, categorical_action_encoding=True).rollout(10, break_when_any_done=False)
    assert rollout["next", "truncated"][..., 0].tolist() == [[step % 4 == 3 for step in range(10)]] * 3
    assert not torch.equal(rollout["next", "entities"][:, 3], rollout["entities"][:, 4])


@pytest.mark.parametrize("id", ["Tag", "GridWorld", "Tests/Unmasked-v0"])
def test_torchrl_groups_pettingzoos_agents_and_reads_the_state(id):
    ours = parallel_env(id, sensors=["entities", "state"], max_episode_steps=40)
    env = PettingZooWrapper(ours, return_state=True, use_mask=True, done_on_any=False)
    check_env_specs(env)
    rollout = env.rollout(50)
    assert rollout["next", "done"][-1]
    assert set(env.group_map) == set(ours.task.scene.layout.behaviours)
    np.testing.assert_array_equal(rollout["next", "state"][-1], ours.state())


def test_supersuit_brings_every_agent_to_stable_baselines_with_our_network():
    env = parallel_env("Tag", sensors=["entities", "grid", "state"])
    venv = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.frame_skip_v0(env, 2))
    venv = supersuit.concat_vec_envs_v1(venv, 2, base_class="stable_baselines3")
    described = policy_kwargs(env)["features_extractor_kwargs"]["description"]
    assert [each["kind"] for each in described.values()] == ["polar", "visual", "vector"]
    model = PPO("MultiInputPolicy", venv, n_steps=64, batch_size=128, policy_kwargs=policy_kwargs(env))
    assert model.learn(512).num_timesteps == 512


def test_the_manuals_recipes_run():
    page = (ROOT / "docs/other-trainers.md").read_text("utf-8")
    recipes, names = re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE), {}
    for recipe in recipes:
        exec(recipe, names)
    assert names["model"].num_timesteps
