"""What 1.1.0 stored still opens: pickles, saved states, models and run folders."""

import csv
import pickle
import shutil

import numpy as np
import pytest
import sb3_contrib
import stable_baselines3
from fixtures.make_release_1_1 import FOLDER, load, make, play
from runs import rows, settings_of
from worlds import assert_close

import gridworld_sensors as gs
from gridworld_sensors import cli

STORED, ACTIONS = load("stored"), load("models/actions")


@pytest.mark.parametrize(("name", "form"), STORED)
def test_a_pickled_environment_goes_on_as_it_did(name, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where no scene file or model is
    stored = STORED[name, form]
    env = pickle.loads(stored["env"])
    for each in (pickle.loads(pickle.dumps(env)), env):
        assert_close(play(each, 4), stored["future"], tolerance=1e-6)


@pytest.mark.usefixtures("among_fixtures")
@pytest.mark.parametrize(("name", "form"), [key for key in STORED if "state" in STORED[key]])
def test_a_saved_state_goes_on_as_it_did(name, form):
    stored = STORED[name, form]
    env = make(name, form, pickle.loads(stored["keywords"]))
    gs.restore_state(env, stored["state"])
    assert_close(play(env, 4), stored["future"], tolerance=1e-6)


@pytest.mark.parametrize("name", ACTIONS)
def test_a_model_acts_as_it_did(name):
    path, (observations, actions) = FOLDER / f"models/{name}.zip", ACTIONS[name]
    algorithm = getattr(stable_baselines3, name, None) or getattr(sb3_contrib, name)
    for model in (algorithm.load(path), gs.ModelPolicy(path).network):
        np.testing.assert_allclose(model.predict(observations, deterministic=True)[0], actions, atol=1e-5)


@pytest.mark.parametrize("name", ["run", "self-play-run"])
def test_a_run_resumes_and_is_evaluated(name, tmp_path, capsys):
    folder = shutil.copytree(FOLDER / name, tmp_path / name)
    earlier = list(csv.DictReader((folder / "progress.csv").read_text().splitlines()))
    assert cli.main(["evaluate", "Tag", "--policy", str(folder), "--episodes", "2"]) == 0
    assert "trained" in capsys.readouterr().out
    assert cli.main(["train", "--resume", str(folder), "--steps", "512"]) == 0
    later = list(csv.DictReader((folder / "progress.csv").read_text().splitlines()))
    assert [row["steps"] for row in later[: len(earlier)]] == [row["steps"] for row in earlier]
    before, after = (stable_baselines3.PPO.load(each / "model.zip") for each in (FOLDER / name, folder))
    assert after.num_timesteps > before.num_timesteps > 0


def test_a_runs_folder_tells_the_team_the_opponents_and_the_seed_that_its_model_lacks(tmp_path, capsys):
    def table(*arguments):
        assert cli.main([str(argument) for argument in arguments]) == 0
        return rows(capsys.readouterr().out)

    folder = shutil.copytree(FOLDER / "team-run", tmp_path / "run")
    bare = ["evaluate", "Tag", "--policy", shutil.copy(folder / "model.zip", tmp_path / "bare.zip")]
    expected = table(*bare, "--team", "--other", "runner=random", "--seed", 3, "--episodes", 2)
    assert table("evaluate", folder) == expected != table(*bare, "--seed", 3, "--episodes", 2)
    assert table("train", "--resume", folder, "--steps", 400)[1:] == expected[1:]
    assert settings_of(folder)["version"] == 2
