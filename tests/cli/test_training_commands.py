import json
import sys

import gymnasium as gym
import pytest
import torch
from PIL import Image
from runs import DEFAULTS, rows, settings_of
from stable_baselines3 import PPO
from worlds import FOOD, ROOT

from gridworld_sensors import cli
from gridworld_sensors.rollout import seeds
from gridworld_sensors.training import config, evaluation
from gridworld_sensors.training.setup import Setup

SMALL = ["--sensors", "entities,state", "--set", "max_episode_steps=10"]
BRIEF = ["--steps", "300", "--episodes", "4"]

pytestmark = pytest.mark.usefixtures("small_runs")


def test_list_shows_each_task_with_its_sensors_and_keywords(command):
    listing = command("list")
    assert all(
        f"{name}: " in listing for name in ("FoodCollector", "GridWorld", "PushBlock", "Sorter", "Tag")
    )
    assert "grid 20x20x4" in listing
    assert "food=25" in listing
    assert "shaping=1.0" in listing


def test_list_describes_one_scene_file_or_task_script(command):
    assert "path=" in command("list", ROOT / "envs/lava.toml")
    listing = command("list", ROOT / "envs/forage.py")
    assert "grid 16x16x4" in listing
    assert "FoodCollector" not in listing


def test_a_run_holds_its_results_and_evaluate_repeats_them_unprompted(command, tmp_path):
    trained = command("train", "FoodCollector", *SMALL, "--set", "food=60", "--continuous", *BRIEF)
    folder = tmp_path / "runs" / "FoodCollector"
    written = "model.zip best.zip checkpoint.pt config.toml settings.json progress.csv curve.png agent.gif"
    assert {path.name for path in folder.glob("[!.e]*")} == set(written.split())
    assert list(PPO.load(folder / "model.zip").observation_space) == ["entities", "state"]
    settings = json.loads((folder / "settings.json").read_text())
    assert (settings["version"], settings["keywords"]["food"], settings["interrupted"]) == (2, 60, False)
    assert settings["results"]["scripted"]["return"] > settings["results"]["random"]["return"]
    with Image.open(folder / "curve.png") as curve, Image.open(folder / "agent.gif") as gif:
        assert (curve.format, gif.format) == ("PNG", "GIF")
    evaluated = command("evaluate", "FoodCollector", "--policy", folder / "model.zip", "--episodes", 4)
    assert len(rows(trained)) == 3
    assert rows(evaluated) == rows(trained)


def test_an_earlier_run_is_replaced_only_when_asked_and_a_seed_repeats(command, tmp_path, capsys):
    train = ["train", "FoodCollector", *SMALL, *BRIEF]
    command(*train), command(*train)
    first, second = tmp_path / "runs/FoodCollector/model.zip", tmp_path / "runs/FoodCollector-2/model.zip"
    torch.testing.assert_close(
        *(PPO.load(path).policy.state_dict() for path in (first, second)), rtol=0, atol=0
    )
    before = first.read_bytes()
    assert cli.main([*train, "--out", str(first.parent)]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert first.read_bytes() == before
    command(*train, "--out", first.parent, "--overwrite", "--seed", 1)
    assert PPO.load(first).seed == 1


def test_a_team_of_chasers_trains_against_a_saved_runner(command, tmp_path):
    command("train", "Tag", *SMALL, *BRIEF, "--player", "runner", "--out", "runner")
    command(
        "train", "Tag", *SMALL, *BRIEF, "--team", "--other", "runner=runner/model.zip", "--out", "chasers"
    )
    keywords = json.loads((tmp_path / "chasers/settings.json").read_text())["keywords"]
    assert (keywords["team"], keywords["policies"]) == (True, {"runner": "opponents/0.zip"})


@pytest.mark.parametrize("name", ["orchard.toml", "forage.py", "pymunk_game.py"])
def test_scene_files_scripts_and_wrapped_games_train_and_evaluate(command, name):
    path = ROOT / "envs" / name
    trained = command(
        "train", path, "--sensors", "grid", "--set", "max_episode_steps=8", *BRIEF, "--out", "run"
    )
    assert len(rows(trained)) == (2 if name == "forage.py" else 3)  # which has no script
    assert rows(command("evaluate", path, "--policy", "run/model.zip", "--episodes", 4)) == rows(trained)


def test_the_default_settings_learn_to_follow_a_goal(command, monkeypatch):
    monkeypatch.setattr(config, "defaults", DEFAULTS)
    command(
        "train",
        "GridWorld",
        "--sensors",
        "entities,goal",
        "--set",
        "size=3",
        "--steps",
        32_000,
        "--out",
        "run",
    )
    assert settings_of("run")["results"]["trained"]["score"] > 0.6


def test_returns_equal_those_of_single_environments_on_unseen_seeds(monkeypatch):
    monkeypatch.setattr(evaluation, "WORLDS", 2)
    keywords = {"sensors": ["state"], "max_episode_steps": 40}
    env, expected = gym.make(FOOD, **keywords), []
    for episode in range(3):
        env.reset(seed=seeds.unseen(7) + episode)
        expected.append(sum(env.step(env.unwrapped.scripted_action())[1] for _ in range(40)))
    results = evaluation.contest(Setup(env.spec.id, keywords), {}, episodes=3, seed=7)
    assert [episode["return"] for episode in results["scripted"]] == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train FoodColector", "Did you mean 'FoodCollector'"),
        ("train FoodCollector --sensors grid,sonar", "unknown sensor 'sonar'"),
        ("train FoodCollector --set fod=3", "fod"),
        ("train FoodCollector --seconds 0", "--seconds must be positive"),
        ("train FoodCollector --seconds nan", "--seconds must be a number"),
        ("train FoodCollector --overwrite", "needs --out"),
        ("train Tag --player ghost", "unknown behaviour 'ghost'"),
        ("train Tag --other runner=absent.zip", "no model file absent.zip"),
        ("train CartPole-v1", "has no sensors"),
        ("train absent.toml", "absent.toml"),
        ("evaluate FoodCollector --policy scriptd", "scripted, random or a model.zip"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(arguments, cause, capsys, tmp_path):
    assert cli.main(arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_names_the_install_line(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    assert cli.main(["train", "FoodCollector"]) == 1
    assert 'pip install ".[train]"' in capsys.readouterr().err
    assert cli.main(["evaluate", "FoodCollector", *SMALL, "--episodes", "1"]) == 0


def test_the_trainers_flags_may_come_before_connect(monkeypatch):
    calls = []
    monkeypatch.setattr("gridworld_sensors.cli.connect.run", calls.append)
    cli.main(["-nographics", "-batchmode", "--mlagents-port", "5006", "-logFile", "log", "connect", "Tag"])
    assert (calls[0].env, calls[0].port) == ("Tag", 5006)


def test_training_without_the_goal_says_so(tmp_path, capsys):
    brief = ["--steps", "1e2", "--episodes", "1", "--out", str(tmp_path)]
    assert cli.main(["train", "GridWorld", "--sensors", "state", *brief]) == 0
    assert "Without the sensor 'goal'" in capsys.readouterr().out


def test_a_model_that_plays_another_behaviour_than_its_own_is_warned_of(tmp_path):
    brief = ["Tag", "--sensors", "state", "--episodes", "1"]
    assert cli.main(["train", *brief, "--player", "runner", "--steps", "64", "--out", str(tmp_path)]) == 0
    with pytest.warns(UserWarning, match="trained as 'runner', but plays 'chaser'"):
        assert cli.main(["evaluate", *brief, "--other", f"chaser={tmp_path}"]) == 0


def test_a_task_with_no_script_is_not_scored_against_an_idle_agent(capsys):
    assert cli.main(["evaluate", str(ROOT / "envs/forage.py"), "--episodes", "2"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["policy", "random"]


def test_a_task_with_no_script_is_recorded_at_random(tmp_path, capsys):
    record = ["record", str(ROOT / "envs/forage.py"), "--steps", "1", "--out", str(tmp_path / "a.png")]
    assert cli.main(record) == 0
    assert cli.main([*record, "--policy", "scripted"]) == 1
    assert "has no scripted policy" in capsys.readouterr().err
