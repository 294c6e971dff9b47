"""Changing one setting of a sensor, for training and for evaluation."""

from pathlib import Path

import pytest

import gridworld_sensors as gs
from gridworld_sensors.training.setup import setup_of

pytestmark = pytest.mark.usefixtures("no_pictures")
CONFIG = """
steps = 128
worlds = 4
sensors = ["state", { name = "entities", range = 8, memory = 4 }]
algorithm.n_steps = 8
evaluation.episodes = 3
keywords = { max_episode_steps = 30, "entities.noise" = 0.05 }
"""


def sensors_of(config, policy=None):
    with setup_of(config, policy).open(1) as envs:
        return envs.sensors


def test_a_run_keeps_its_changes_and_is_evaluated_with_others(command):
    Path("run.toml").write_text(CONFIG)
    command("train", "FoodCollector", "--config", "run.toml", "--set", "state.delay=1", "--out", "run")
    model = gs.ModelPolicy("run")
    own = sensors_of({}, model)
    assert (own["entities"].range, own["entities"].memory, own["entities"].noise) == (8, 4, 0.05)
    assert own["state"].delay == 1
    for asked in (
        {"keywords": {"entities.noise": 0}},
        {"sensors": ["state", {"name": "entities", "noise": 0}]},
        {"sensors": ("state", {"name": "entities", "noise": 0})},
    ):
        changed = sensors_of(asked, model)
        assert (changed["entities"].range, changed["entities"].noise, changed["state"].delay) == (8, 0, 1)
    with pytest.warns(UserWarning, match="dropout=0.0, but is shown dropout=1.0"):
        assert "scripted" in command("evaluate", "run", "--set", "entities.dropout=1")


def test_the_other_sensors_stay_and_so_do_those_of_other_behaviours():
    usual = sensors_of({"env": "Tag"})
    changed = sensors_of({"env": "Tag", "keywords": {"entities.fov": 2}})
    assert {name for name in usual if repr(usual[name]) != repr(changed[name])} == {"entities"}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("entity.noise=0.1", "unknown sensor in 'entity.noise': 'entity'. Did you mean 'entities'?"),
        ("entities.nois=0.1", "setting of buffer sensor 'entities': 'nois'. Did you mean 'noise'?"),
        ("entities.noise=-1", "the noise of sensor 'entities' must be a number from 0"),
        ("entities.name=other", "the name of sensor 'entities' cannot be changed"),
    ],
)
def test_a_mistake_names_the_sensor_and_the_cause(refusal, setting, message):
    assert message in refusal("evaluate", "FoodCollector", "--set", setting)


def test_a_scene_file_takes_the_settings():
    Path("scene.toml").write_text(
        'format = 1\nsize = [9, 9]\nsensors = [{ name = "entities", memory = 3, noise = 0.1 },\n'
        '{ kind = "ray", dropout = 0.5, delay = 1 }]\n'
        '[[bodies]]\nshape = "agent"\n[[bodies]]\nshape = "circle"\ntag = "food"\n'
    )
    own = sensors_of({"env": "scene.toml", "keywords": {"rays.noise": 0.2}})
    assert (own["entities"].memory, own["rays"].dropout, own["rays"].noise) == (3, 0.5, 0.2)


def test_a_short_name_means_the_version_that_a_model_was_trained_in(command):
    Path("run.toml").write_text("steps = 64\nworlds = 4\nalgorithm.n_steps = 8\nevaluation.episodes = 2")
    command(
        "train", "KeyDoor-v0", "--config", "run.toml", "--sensors", "state", "--set", "size=7", "--out", "run"
    )
    setup = setup_of({"env": "KeyDoor"}, gs.ModelPolicy("run"))
    assert (setup.env_id, setup.keywords["size"]) == ("GridworldSensors/KeyDoor-v0", 7)
    assert setup_of({"env": "KeyDoor-v1"}, gs.ModelPolicy("run")).env_id.endswith("-v1")
