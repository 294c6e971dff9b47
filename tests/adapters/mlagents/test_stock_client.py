"""mlagents-envs 1.1.0, unchanged and in an environment of its own, against the `connect` command."""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import skirmish
from numpy.testing import assert_allclose, assert_array_equal

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.rollout import seeds

ARENA = str(Path(__file__).with_name("arena.py"))
SKIRMISH = skirmish.__file__
LAUNCHER = str(Path(__file__).parents[3] / "envs/mlagents/launch.sh")
HUNTER, PREY = "hunter?team=0", "prey?team=1"


def start(stock, *arguments, **options):
    command = [sys.executable, "-m", "gridworld_sensors", "connect", "--port", str(stock.port), *arguments]
    stock.open(command, base_port=stock.port, **options)


def assert_decoded(steps, ours):
    for decoded, name in zip(steps["obs"], sorted(ours), strict=True):
        expected = ours[name] / np.float32(255) if ours[name].dtype == np.uint8 else ours[name]
        assert_array_equal(decoded, np.moveaxis(expected, -1, 1) if expected.ndim == 4 else expected, name)


def test_the_client_decodes_what_a_vector_environment_returns(stock, arena):
    start(stock, ARENA, "--worlds", "3", "--other", "prey=random", seed=7)
    envs = gym.make_vec(arena, 3, team=True, policies={"prey": "random"}, autoreset_mode="SameStep")
    observations, _ = envs.reset(seed=7 * 3)
    waiting, _ = stock.reset()[HUNTER]
    visual = (1, 2, 2), "DEFAULT"
    sensors = {
        "colour": ((3, 8, 12), *visual),
        "entities": (observations["entities"].shape[1:], (4, 1), "DEFAULT"),
        "floats": ((1, 5, 7), *visual),
        "grey": ((1, 12, 8), *visual),
        "motion": ((3,), (1,), "DEFAULT"),
        "one": ((1, 6, 9), *visual),
        "stack": ((8, 7, 4), *visual),
        "state": ((2,), (1,), "GOAL_SIGNAL"),
    }
    assert stock.specs() == {HUNTER: (sensors, (0, (9,)))}
    assert_decoded(waiting, observations)
    assert all(values.any() for name, values in observations.items() if name != "motion")

    envs.action_space.seed(0)
    ids, endings = waiting["agent_id"], set()
    for _ in range(20):
        actions = envs.action_space.sample()
        observations, reward, terminated, truncated, info = envs.step(actions)
        waiting, last = stock.step({HUNTER: actions})[HUNTER]
        ended = terminated | truncated
        assert_decoded(waiting, observations)
        assert_array_equal(waiting["agent_id"], ids)
        assert_array_equal(waiting["action_mask"][0], ~envs.action_masks())
        assert_allclose(waiting["reward"] + waiting["group_reward"], reward * ~ended, rtol=1e-6)
        assert_array_equal(last["agent_id"], ids[ended])
        if ended.any():
            finals = info["final_obs"][ended]
            assert_decoded(last, {name: np.stack([final[name] for final in finals]) for name in sensors})
            assert_allclose(last["reward"] + last["group_reward"], reward[ended], rtol=1e-6)
            assert_array_equal(last["interrupted"], ~terminated[ended])
            endings |= set(last["interrupted"].tolist())
    assert endings == {False, True}

    waiting, last = stock.reset()[HUNTER]
    assert_decoded(waiting, envs.reset()[0])
    assert len(last["agent_id"]) == 0
    assert stock.close() == 0


def test_a_launched_copy_serves_two_teams_with_parameters_groups_and_stats(stock, arena, tmp_path):
    arguments = [ARENA, "--continuous", "--sensors", "state,motion,grey", "--png", "--seed", "3"]
    launch = {"file_name": LAUNCHER, "no_graphics": True, "log_folder": str(tmp_path), "num_areas": 2}
    stock.open(base_port=stock.port, additional_args=arguments, seed=99, **launch)
    keywords = {"hunters": 3, "bonus": 0.25, "mortal": False}
    for name, value in keywords.items():
        stock.parameter("set_float_parameter", name, float(value))
    steps = stock.reset()
    assert {name: actions for name, (_, actions) in stock.specs().items()} == {HUNTER: (2, ()), PREY: (2, ())}
    hunters, prey = steps[HUNTER][0], steps[PREY][0]
    assert len({*hunters["agent_id"], *prey["agent_id"]}) == 8
    first, second = hunters["group_id"][::3]
    assert hunters["group_id"] == [first] * 3 + [second] * 3
    assert len({0, first, second}) == 3
    assert prey["group_id"] == [0, 0]

    hunting, fleeing = np.random.default_rng(0).uniform(-1, 1, (6, 2)).astype("f4"), np.eye(2, dtype="f4")
    policies = {"prey": gs.RemotePolicy(gs.LocalCommunicator(lambda _: {"prey": fleeing}), continuous=True)}
    settings = {"continuous": True, "sensors": ["state", "motion", "grey"], "policies": policies}
    envs = gym.make_vec(arena, 2, team=True, **settings, **keywords)
    envs.reset(seed=seeds.stream(3, "training", 0))
    luck = 0
    for step in range(6):
        observations, *_, info = envs.step(hunting)
        steps = stock.step({HUNTER: hunting, PREY: fleeing})
        hunters, prey = steps[HUNTER][step == 5], steps[PREY][step == 5]
        assert_decoded(hunters, observations)
        assert_allclose(hunters["reward"], info["reward/luck"], atol=1e-6)
        assert_array_equal(hunters["group_reward"], 0.25)
        assert_array_equal(prey["group_reward"], 0)  # an agent alone gets the team's reward as its own
        assert prey["reward"].min() >= 0.25
        luck += info["reward/luck"]
    stats = stock.take_stats()
    assert stats["Reward/hunter/luck"] == pytest.approx(luck)
    assert stats["Reward/prey/together"] == [1.5, 1.5]

    stock.parameter("set_uniform_sampler_parameters", "bonus", 1.0, 2.0, 5)
    bonuses = stock.reset()[PREY][0]["obs"][-1][:, 1]
    assert 1 < bonuses.min() < bonuses.max() < 2
    assert stock.close() == 0
    assert "The trainer has stopped" in (tmp_path / "Player-0.log").read_text()


def test_connect_exits_when_the_client_is_killed(stock):
    start(stock, "FoodCollector", "--sensors", "state")
    stock.reset()
    assert "error: the trainer at" in stock.kill()


def test_copies_that_the_trainer_launches_get_worlds_of_their_own(stock, tmp_path):
    for arguments in ([], ["--seed", "5"]):
        worlds = []
        for copy in range(2):
            launch = {"file_name": LAUNCHER, "log_folder": str(tmp_path), "num_areas": 3, "worker_id": copy}
            more = ["FoodCollector", "--sensors", "entities", *arguments]
            stock.open(base_port=stock.port, additional_args=more, seed=10 + copy, **launch)
            worlds += [row.tobytes() for row in stock.reset()["agent?team=0"][0]["obs"][0]]
            assert stock.close() == 0
        assert len(set(worlds)) == 6


def test_a_launched_copy_that_fails_makes_the_client_fail(stock, tmp_path):
    launch = {"file_name": LAUNCHER, "log_folder": str(tmp_path), "timeout_wait": 90}
    stock.open(base_port=stock.port, additional_args=["FoodCollector", "--sensors", "state"], **launch)
    stock.parameter("set_float_parameter", "fod", 1.0)
    assert "shut down with return code 1" in stock.failure("reset")


def test_two_teams_have_groups_hybrid_actions_masks_and_early_ends(stock):
    start(stock, SKIRMISH, "--continuous", "--rename", "fighter=Brawl", "--seed", "4", "--set", "frameskip=2")
    stock.parameter("set_float_parameter", "wear", 0.03)
    steps, sides = stock.reset(), {"Brawl?team=0": (0, 2), "Brawl?team=1": (1, 3)}
    assert {name: actions for name, (_, actions) in stock.specs().items()} == dict.fromkeys(
        sides, (3, (2, 3))
    )
    groups = [set(steps[name][0]["group_id"]) for name in sides]
    assert (len(groups[0]), len(groups[1]), len({0, *groups[0], *groups[1]})) == (1, 1, 3)

    env = parallel_env(skirmish.ID, continuous=True, frameskip=2, wear=0.03)
    env.reset(seed=seeds.stream(4, "training", 0))
    rng, early = np.random.default_rng(0), 0
    while env.agents:
        axes, branches = rng.uniform(-1, 1, (4, 3)).astype("f4"), rng.integers((2, 3), size=(4, 2))
        boxes = np.c_[axes, branches[:, 0], np.eye(3)[branches[:, 1]]]
        waiting = {name: steps[name][0]["agent_id"] for name in sides}
        steps = stock.step({name: (axes[ids], branches[ids]) for name, ids in waiting.items()})
        seen, rewards, ended, _, infos = env.step({agent: boxes[int(agent[-1])] for agent in env.agents})
        for agent, observation in seen.items():
            slot = int(agent[-1])
            told = steps[f"Brawl?team={slot % 2}"][ended[agent]]
            row = told["agent_id"].tolist().index(slot)
            assert_array_equal(told["obs"][0][row], observation["entities"])
            assert told["group_reward"][row] == infos[agent]["reward/won"]
            assert told["reward"][row] + told["group_reward"][row] == pytest.approx(rewards[agent], abs=1e-6)
            assert told["group_id"][row] in groups[slot % 2]
            if not ended[agent]:
                assert told["action_mask"][1][row].tolist() == [
                    False,
                    infos[agent]["life"] >= 0.5,
                    infos[agent]["life"] < 0.5,
                ]
            early += ended[agent] and bool(env.agents)
    assert early
    assert stock.close() == 0
