import json
import warnings

import gymnasium as gym
import pytest
from pettingzoo.test import parallel_api_test
from stable_baselines3 import PPO
from worlds import ROOT, assert_same

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.adapters.sb3 import make_vec_env, policy_kwargs
from gridworld_sensors.cli import main
from gridworld_sensors.registration import resolve

SCRIPT = """
import gridworld_sensors as gs
gs.register("Scripted-v0", "gridworld_sensors.games.food_collector:FoodCollector", food=1)
print("ran")
if __name__ == "__main__":
    raise SystemExit("the main block ran")
"""


class Berries(gs.Task):
    sensors = (gs.BufferSensor(tags=["berry"]), gs.VectorSensor())

    def __init__(self, berries=5):
        self.scene = gs.Scene(size=(8, 8), bodies=[gs.Agent(count=2), gs.Circle(tag="berry", count=berries)])

    def step(self, world):
        ate = world.touching("agent", "berry")
        world.respawn("berry", where=ate.any(axis=1))
        return gs.Outcome(reward={"berry": ate.sum(axis=-1)})


@pytest.fixture(autouse=True)
def _berries():
    before = set(gym.registry)
    gs.register("Berries-v0", Berries, max_episode_steps=5, berries=7)
    yield
    for id in set(gym.registry) - before:
        del gym.registry[id]


def test_one_call_gives_a_single_environment_and_the_native_batch():
    env, envs = gym.make("Berries-v0"), gym.make_vec("Berries-v0", 3)
    assert len(envs.world) == 3
    assert envs.world.group("berry").count == 7
    env.reset(seed=1)
    envs.reset(seed=0)
    for step in range(1, 6):
        single, batch = env.step(1), envs.step([1, 1, 1])
        assert_same(single[0], {name: rows[1] for name, rows in batch[0].items()})
        assert single[3] == batch[3][1] == (step == 5)


def test_one_call_gives_stable_baselines3():
    venv = make_vec_env("Berries-v0", n_envs=2, seed=0)
    model = PPO("MultiInputPolicy", venv, policy_kwargs=policy_kwargs(venv), n_steps=8, batch_size=16).learn(
        16
    )
    assert [episode["l"] for episode in model.ep_info_buffer] == [5, 5]


def test_one_call_gives_pettingzoo():
    env = parallel_env("Berries-v0", berries=2)
    assert (len(env.possible_agents), env.world.group("berry").count) == (2, 2)
    parallel_api_test(env, num_cycles=12)


def test_stable_baselines3_takes_a_short_name_or_a_path():
    assert make_vec_env("Berries", n_envs=2).get_attr("world")[0].group("berry").count == 7
    assert make_vec_env(ROOT / "envs/maze.toml", n_envs=3).num_envs == 3


def test_an_importable_task_has_a_json_spec():
    assert json.loads(gym.spec("Berries-v0").to_json())["kwargs"]["task"].endswith(":Berries")


def test_register_refuses_an_instance_and_a_bad_limit():
    with pytest.raises(TypeError, match="Task class"):
        gs.register("Bad-v0", Berries())
    with pytest.raises(ValueError, match="max_episode_steps"):
        gs.register("Bad-v0", Berries, max_episode_steps=0)
    assert "Bad-v0" not in gym.registry


@pytest.mark.parametrize(
    "name", ["Tag", "Tag-v0", "GridworldSensors/Tag-v0", "gridworld_sensors:GridworldSensors/Tag-v0"]
)
def test_short_and_full_names_resolve(name):
    assert resolve(name) == ("GridworldSensors/Tag-v0", {})


def test_a_bare_name_means_the_newest_version():
    gs.register("Berries-v10", Berries)
    gs.register("Berries-v2", Berries)
    assert (resolve("Berries")[0], resolve("Berries-v2")[0]) == ("Berries-v10", "Berries-v2")


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'FoodCollector'"):
        resolve("FoodColector")


def test_a_scene_file_resolves_to_one_id_and_its_path():
    for path in (ROOT / "envs/maze.toml", "My Maze.TOML"):
        assert resolve(path) == ("GridworldSensors/Scene-v0", {"path": str(path)})


def test_a_script_runs_once_and_without_its_main_block(tmp_path, capsys):
    (tmp_path / "my task.v2.py").write_text(SCRIPT)
    assert resolve(tmp_path / "my task.v2.py") == resolve(tmp_path / "my task.v2.py") == ("Scripted-v0", {})
    assert capsys.readouterr().out == "ran\n"
    assert gym.make("Scripted-v0").unwrapped.world.group("food").count == 1


def test_a_script_that_fails_can_be_mended_and_resolved_again(tmp_path):
    path = tmp_path / "mended.py"
    with pytest.raises(FileNotFoundError, match="no task script"):
        resolve(path)
    path.write_text("x = 1")
    with pytest.raises(ValueError, match="registers no environment"):
        resolve(path)
    path.write_text("1 / 0 + 10")
    with pytest.raises(ZeroDivisionError):
        resolve(path)
    path.write_text(SCRIPT)
    with warnings.catch_warnings(action="error"):
        assert resolve(path)[0] == "Scripted-v0"


def test_a_script_imports_the_files_beside_it(tmp_path):
    (tmp_path / "neighbour.py").write_text("FOOD = 3")
    (tmp_path / "main.py").write_text("import neighbour\n" + SCRIPT.replace("food=1", "food=neighbour.FOOD"))
    assert gym.make(resolve(tmp_path / "main.py")[0]).unwrapped.world.group("food").count == 3


def test_the_command_names_the_line_of_a_script_that_fails(tmp_path, capsys):
    (tmp_path / "faulty.py").write_text("import numpy as np\nnp.zeros(3).any(axis=7)")
    assert main(["evaluate", str(tmp_path / "faulty.py")]) == 1
    assert "faulty.py, line 2: axis 7" in capsys.readouterr().err
