"""The single environment, through Gymnasium."""

import json
import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from worlds import FOOD, assert_same, every_task

import gridworld_sensors as gs


@every_task
@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.filterwarnings(
    "error", "ignore:.*(minimum|maximum) value is -?infinity", "ignore:.*v0 is out of date"
)
def test_gymnasiums_checker_passes(id, keywords, continuous):
    env = gym.make(id, continuous=continuous, **keywords)
    check_env(env.unwrapped, skip_render_check=continuous)
    assert isinstance(env.action_space, gym.spaces.Box) == continuous
    assert env.reset()[1].keys() == env.step(env.action_space.sample())[4].keys()


def test_the_space_comes_from_the_specs_in_sorted_order():
    env = gym.make(FOOD)
    shapes = {"camera": (64, 64, 3), "entities": (8, 8), "grid": (20, 20, 4), "state": (3,)}
    assert [(name, box.shape) for name, box in env.observation_space.items()] == list(shapes.items())
    assert env.get_wrapper_attr("sensors")["grid"].spec.channels == ("wall", "agent", "food", "poison")
    assert list(gym.make(FOOD, sensors=["state", "grid"]).reset()[0]) == ["grid", "state"]


def test_food_collector_pays_for_food_charges_for_poison_and_respawns_both():
    env = gym.make(FOOD, sensors=["state"])
    env.reset(seed=0)
    world = env.unwrapped.world
    for tag, expected in (("food", 1), ("poison", -1)):
        world.group(tag).position[0, 0] = world.agents.position[0, 0]
        _, reward, *_, info = env.step(0)
        assert reward == info[f"reward/{tag}"] == expected
        assert env.step(0)[1] == 0
    assert world.alive.all()
    assert [env.step(0)[3] for _ in range(296)] == [False] * 295 + [True]


def test_returned_arrays_are_fresh_and_contiguous():
    env = gym.make(FOOD)
    first, _ = env.reset(seed=0)
    kept = {name: array.copy() for name, array in first.items()}
    second = env.step(4)[0]
    assert_same(first, kept)
    assert all(array.flags.c_contiguous and array.flags.writeable for array in second.values())


@pytest.mark.parametrize(
    ("continuous", "action", "message"),
    [
        (False, 9, "unknown action 9"),
        (False, -1, "unknown action -1"),
        (False, 1.5, "unknown action 1.5"),
        (False, np.nan, "NaN"),
        (False, [1, 2], r"shape \(2,\)"),
        (False, "left", "must be numbers"),
        (False, None, "must be numbers"),
        (True, [np.nan, 0], "NaN"),
        (True, [np.inf, 0], "infinity"),
        (True, [0, 0, 0], r"shape \(3,\)"),
    ],
)
def test_a_refused_action_leaves_the_environment_as_it_was(continuous, action, message):
    env = gym.make(FOOD, continuous=continuous, sensors=["state"])
    env.reset(seed=0)
    before = gs.save_state(env)
    with pytest.raises((TypeError, ValueError), match=message):
        env.step(action)
    assert_same(gs.save_state(env), before)


def test_finite_continuous_actions_are_clipped():
    wild, tame = (gym.make(FOOD, continuous=True) for _ in range(2))
    wild.reset(seed=0), tame.reset(seed=0)
    assert_same(wild.step([1e30, -7]), tame.step([1, -1]))


def test_a_step_before_reset_is_refused():
    for env, action in ((gym.make(FOOD).unwrapped, 0), (gym.make_vec(FOOD, 2), [0, 0])):
        with pytest.raises(ResetNeeded, match="reset"):
            env.step(action)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"sensors": ["gird"]}, "unknown sensor 'gird'. Did you mean 'grid'"),
        ({"sensors": "grid"}, "must be a list"),
        ({"sensors": "grid,state"}, r"such as \['grid', 'state'\]"),
        ({"policies": "random"}, "policies must be a dict by behaviour"),
        ({"sensors": []}, "at least one"),
        ({"sensors": ["grid", "grid"]}, "duplicate name 'grid'"),
        ({"sensors": [gs.GridSensor(tags=["gold"])]}, "sensor 'grid'.*'gold'"),
        ({"sensors": [gs.VectorSensor(name="a.b")]}, "cannot be named 'a.b'"),
        ({"sensors": [gs.VectorSensor(name="items")]}, "cannot be named 'items'"),
        ({"size": 0}, "size must be a number from 1"),
        ({"food": -1}, "at least 0"),
        ({"fod": 3}, "Did you mean 'food'"),
        ({"player": "runner"}, "unknown behaviour 'runner'"),
        ({"policies": {"agent": "random"}}, "all its agents are the player's"),
        ({"num_envs": 10**9}, "past the limit"),
        ({"num_envs": 60_000, "sensors": [gs.RenderSensor(shape=(4096, 4096))]}, "past the limit of 8 GiB"),
        ({"threads": 0}, "threads must be at least 1"),
    ],
)
def test_a_bad_keyword_names_its_cause(keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gym.make_vec(FOOD, **keywords)


def test_a_world_with_only_the_agent_is_empty_to_its_sensors():
    env = gym.make(FOOD, food=0, poison=0)
    env.reset(seed=0)
    assert not env.step(env.unwrapped.scripted_action())[0]["entities"].any()


def test_a_spec_survives_json():
    env = gym.make(FOOD, food=3, sensors=["state", gs.GridSensor(shape=(4, 6), tags=["food"], stack=2)])
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert_same(twin.reset(seed=1), env.reset(seed=1))


TRAJECTORY = """
import hashlib, json, sys
import gymnasium as gym, gridworld_sensors
env, digest = gym.make("GridworldSensors/FoodCollector-v0", size=12, food=6, poison=3), hashlib.sha256()
env.reset(seed=3)
for _ in range(12):
    observation, reward, *_ = env.step(env.unwrapped.scripted_action())
    digest.update(b"".join(array.round(3).__add__(0).tobytes() for array in observation.values()))
print(json.dumps([digest.hexdigest(), "torch" in sys.modules, sys.modules["pygame"].display.get_init()]))
"""


def test_hash_seeds_and_the_jit_change_nothing_and_importing_is_quiet():
    gym.make(FOOD).reset()
    settings = [{"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2", "NUMBA_DISABLE_JIT": "1"}]
    first, second = (
        subprocess.check_output(
            [sys.executable, "-W", "error::RuntimeWarning", "-c", TRAJECTORY], env=os.environ | s
        )
        for s in settings
    )
    assert first == second
    assert json.loads(first)[1:] == [False, False]
