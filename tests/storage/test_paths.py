"""Old paths lead somewhere, and nothing that is stored today names an inner one."""

import copy
import dataclasses
import importlib
import io
import pickle
import pickletools
import subprocess
import sys

import gymnasium as gym
import pytest
from fixtures import user_code
from fixtures.make_release_1_1 import FOLDER, load
from stable_baselines3 import PPO
from stable_baselines3.common.save_util import load_from_zip_file
from worlds import FOOD, assert_same, every_task, play

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.adapters.sb3 import make_vec_env, policy_kwargs
from gridworld_sensors.storage import old_paths

PUBLIC = [f"gridworld_sensors{end}" for end in ("", ".adapters.pettingzoo", ".adapters.sb3", ".networks")]


def inner_names(thing):
    """What a pickle names that is not public: classes and functions, and paths that it holds as text."""
    data, named = pickle.dumps(thing), set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    Reader(io.BytesIO(data)).load()
    texts = {text for _, text, _ in pickletools.genops(data) if isinstance(text, str)}
    named |= {tuple(text.split(":")) for text in texts if text.count(":") == 1 and "/" not in text}
    public = {(module, name) for module in PUBLIC for name in importlib.import_module(module).__all__}
    return {each for each in named - public if each[0].partition(".")[0] in ("gridworld_sensors", "pathlib")}


def test_the_check_sees_an_inner_module():
    assert inner_names([old_paths.StandIn, "gridworld_sensors.a:Task", gs.Task]) == {
        ("gridworld_sensors.storage.old_paths", "StandIn"),
        ("gridworld_sensors.a", "Task"),
    }


@every_task
def test_a_pickled_environment_names_only_public_names(id, keywords):
    sensors = list(gym.make(id, **keywords).unwrapped.sensors.values())
    envs = [gym.make(id, **keywords, sensors=sensors), gym.make_vec(id, 2, **keywords)]
    for env in envs if "player" in keywords else [*envs, parallel_env(id, **keywords)]:
        env.reset(seed=0)
        assert inner_names([env, gs.save_state(env), env.unwrapped.world]) == set()


@pytest.mark.parametrize("form", ["single", "parallel"])
def test_nor_does_a_wrapped_game(form):
    assert inner_names(pickle.loads(load("stored")["wrapped", form]["env"])) == set()


def test_nor_do_a_users_task_and_policies():
    model = gs.ModelPolicy(FOLDER / "models/PPO.zip")
    remote = gs.RemotePolicy(gs.LocalCommunicator(user_code.follow_script))
    for policy in ("random", "scripted", user_code.turn_left, model, remote):
        env = gym.make("GridworldSensors/Tag-v0", sensors=["state"], policies={"runner": policy})
        env.reset(seed=0)
        play(env, 2)
        assert inner_names([env, user_code.Coins()]) == set()


def test_nor_does_a_model(tmp_path):
    venv = make_vec_env("Sorter", 2)
    model = PPO("MultiInputPolicy", venv, policy_kwargs=policy_kwargs(venv), n_steps=32)
    model.save(tmp_path / "model.zip")
    assert inner_names([gs.ModelPolicy(model), load_from_zip_file(tmp_path / "model.zip")[0]]) == set()


@pytest.mark.parametrize("again", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_games_sensor_keeps_its_changes_and_its_games_keywords(again):
    id, keywords = "GridworldSensors/Sorter-v0", {"tiles": 3, "highest": 5}
    changed = dataclasses.replace(gs.task_sensor(id, "entities", **keywords), name="two", capacity=2)
    gym.make(id, highest=20)
    looks = [gym.make(id, **keywords, sensors=[each]).reset(seed=0)[0] for each in (again(changed), changed)]
    assert looks[0]["two"].shape[0] == 2
    assert_same(*looks)


def test_opening_a_games_sensor_leaves_the_games_own_alone():
    id = "GridworldSensors/Dodge-v0"
    stacked = pickle.loads(pickle.dumps(dataclasses.replace(gs.task_sensor(id, "state"), stack=3)))
    assert (stacked.spec.shape, gym.make(id).observation_space["state"].shape) == ((12,), (4,))


def test_every_old_path_leads_to_what_the_table_says():
    for old, names, home in old_paths.OLD_PATHS:
        for name in [] if "rllib" in old else [each.partition("=")[0] for each in names.split()]:
            found = getattr(importlib.import_module(path := f"gridworld_sensors.{old}"), name)
            assert callable(found)
            assert home is old_paths.INERT or found is old_paths.present(path, name), (old, name)


def test_an_old_spec_still_makes_its_game():
    """As Minari's datasets hold one."""
    task = {"task": "gridworld_sensors.tasks.food_collector:FoodCollector"}
    old = dataclasses.replace(
        gym.make(FOOD).spec, entry_point="gridworld_sensors.adapters.env:TaskEnv", kwargs=task
    )
    assert_same(gym.make(old).reset(seed=0), gym.make(FOOD).reset(seed=0))


def test_pickle_opens_an_old_path_with_nothing_imported_first():
    stored = b"cgridworld_sensors.tasks.scene_file.task\nSceneTask\n."
    code = f"import pickle, sys; print(pickle.loads({stored!r}), 'torch' in sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.endswith("<class 'gridworld_sensors.SceneTask'> False\n")
