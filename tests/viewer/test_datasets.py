"""Demonstrations, read back through Minari itself."""

import importlib.util
import os
import runpy
import signal
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import skirmish
from viewing import Poked, Relay
from worlds import FOOD, ROOT

import gridworld_sensors as gs
from gridworld_sensors.cli import main
from gridworld_sensors.viewer import demonstrations, play_and_record

minari = pytest.importorskip("minari")
SHORT = ["record", "FoodCollector", "--set", "max_episode_steps=4"]


def lengths(name):
    return [len(episode) for episode in minari.load_dataset(name)]


def assert_replays(dataset, env):
    """Each episode's seed, options and actions give its observations and rewards again, exactly."""
    for episode, notes in zip(
        dataset, dataset.storage.get_episode_metadata(range(len(dataset))), strict=True
    ):
        steps = [env.reset(seed=notes["seed"], options=notes.get("options")), *map(env.step, episode.actions)]
        for name, values in episode.observations.items():
            np.testing.assert_array_equal(values, [step[0][name] for step in steps], strict=True)
        np.testing.assert_array_equal(episode.rewards, [step[1] for step in steps[1:]])


def test_the_command_writes_episodes_that_replay_with_exact_pictures(minari_home, capsys):
    assert main([*SHORT, "--sensors", "camera,state", "--dataset", "food/mine", "--episodes", "3"]) == 0
    assert "Wrote the dataset food/mine-v0" in capsys.readouterr().out
    dataset = minari.load_dataset("food/mine-v0")
    assert (lengths("food/mine-v0"), dataset.total_steps) == ([4, 4, 4], 12)
    assert not np.array_equal(dataset[0].observations["camera"], dataset[1].observations["camera"])
    assert_replays(dataset, dataset.recover_environment())
    assert list(minari.list_local_datasets()) == ["food/mine-v0"]
    assert os.listdir(minari_home / "food/mine-v0") == ["data"]


def test_the_keyboards_episodes_are_marked_and_keep_their_parameters():
    app = Poked(gym.make(skirmish.ID), "keyboard")
    with play_and_record._collecting(app.session, "mine-v0"):
        app.tap("n")
        app.hold("w", "f")
        app.tap("n", "p", "n", "m", "0", ".", "3", "r", "n", "n")
        assert not app.session.movable
    first, second = dataset = minari.load_dataset("mine-v0")
    assert first.actions[:2].tolist() == [[0, 0, 0, 0, 0], [1, 0, 0, 1, 0]]
    assert first.infos["keyboard"].tolist() == [False, True, True, False]
    assert first.truncations.tolist() == [False, False, True]  # cut short by R
    assert first.infos["reward"]["time"].tolist() == [0, -0.01, -0.01, -0.01]
    assert second.infos["life"][1] - second.infos["life"][2] >= 0.29
    assert_replays(dataset, gym.make(skirmish.ID))


def test_an_existing_dataset_is_kept(capsys):
    assert main([*SHORT, "--dataset", "mine-v0", "--steps", "6"]) == 0
    for command in ("record", "play"):
        assert main([command, "FoodCollector", "--dataset", "mine"]) == 1
        assert "the dataset mine-v0 exists" in capsys.readouterr().err
    assert lengths("mine-v0") == [4, 1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dataset", "../up"], "It is no path"),
        (["--dataset", ""], "the dataset's name"),
        (["--dataset", "fine", "--sensors", "gird"], "Did you mean 'grid'"),
        ([], "there is nothing to write"),
    ],
)
def test_a_bad_request_leaves_no_dataset(flags, message, minari_home, capsys):
    assert main([*SHORT, *flags]) == 1
    assert message in capsys.readouterr().err
    assert not list(minari_home.glob("*"))


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert main([*SHORT, "--dataset", "mine"]) == 1
    assert 'pip install ".[minari]"' in capsys.readouterr().err


@pytest.mark.parametrize("ending", [KeyboardInterrupt, ZeroDivisionError])
def test_an_interrupt_or_an_error_loses_no_step(ending, tmp_path):
    calls = iter(range(99))

    def policy(observation):
        if next(calls) == 9:
            signal.raise_signal(signal.SIGINT) if ending is KeyboardInterrupt else 1 / 0
        return 1

    env, picture = gym.make(FOOD, sensors=["state"], max_episode_steps=4), tmp_path / "run.gif"
    with pytest.raises(ending):
        gs.record(env, picture, policy, dataset="mine", world_only=True, size=(64, 64))
    assert lengths("mine-v0") == [4, 4, 2 if ending is KeyboardInterrupt else 1]
    assert not picture.exists()


def test_a_kill_in_the_middle_of_a_write_loses_no_earlier_episode():
    script = """
import os, gymnasium as gym, gridworld_sensors as gs
from minari.dataset._storages import hdf5_storage as storage
write = storage._add_episode_to_group
def dying(episode, group, spaces=None):
    write(episode, group, spaces)
    if group.name == "/episode_2":
        os.kill(os.getpid(), 9)
storage._add_episode_to_group = dying
gs.record(gym.make("CartPole-v1", max_episode_steps=5), None, dataset="mine")
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=300).returncode != 0
    assert lengths("mine-v0") == [5, 5]


def test_files_change_places_without_links_too(tmp_path, monkeypatch):
    def refuse(*paths):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    (live := tmp_path / "live").write_text("old")
    (spare := tmp_path / "spare").write_text("new")
    demonstrations._exchange(live, spare)
    assert (live.read_text(), spare.read_text()) == ("new", "old")


def test_an_endless_episode_is_cut(monkeypatch):
    monkeypatch.setattr(play_and_record, "LONGEST_EPISODE", 7)
    gs.record(gym.make("Pendulum-v1", max_episode_steps=-1), None, dataset="mine", episodes=2)
    assert lengths("mine-v0") == [7, 7]


def test_a_mission_and_a_parallel_games_player_can_be_stored():
    pytest.importorskip("minigrid")
    gs.record(gym.make("MiniGrid-Empty-5x5-v0"), None, dataset="grid", steps=2)
    assert minari.load_dataset("grid-v0")[0].observations["mission"] == ["get to the green goal square"] * 3
    gs.record(Relay(), None, {"runner": lambda seen: 2}, dataset="relay", episodes=1)
    (episode,) = minari.load_dataset("relay-v0")
    assert (episode.actions.tolist(), episode.terminations.tolist()) == ([2, 2], [False, True])


@pytest.mark.parametrize("id", [FOOD, skirmish.ID])
@pytest.mark.filterwarnings("ignore:`.*` is set to None")
def test_minaris_own_collector_keeps_infos_and_exact_pictures(id):
    pytest.importorskip("jax")
    sensors = [gs.RenderSensor(), gs.BufferSensor(tags=["wall"], capacity=2)]
    plain = gym.make(id, sensors=sensors, max_episode_steps=3)
    with minari.DataCollector(plain, record_infos=True, jpeg_encoding=False) as env:
        for _ in range(2):
            env.reset()
            infos = [env.step(env.unwrapped.scripted_action())[4] for _ in range(3)]
        dataset = env.create_dataset("theirs-v0")
    for key in infos[0]:
        stored = dataset[1].infos
        for part in key.split("/"):
            stored = stored[part]
        np.testing.assert_array_equal(stored[1:], [info[key] for info in infos])
    assert_replays(dataset, dataset.recover_environment())


def test_the_cloning_example_learns_what_was_shown():
    def teacher(observation):
        return np.array([1 + int(observation["entities"][0, 3] > 0), 0, 2, 1, 0])

    env = gym.make(skirmish.ID, sensors=["entities"])
    gs.record(env, None, teacher, dataset="mine", steps=150, seed=0)
    example, dataset = runpy.run_path(str(ROOT / "envs/behaviour_cloning.py")), minari.load_dataset("mine-v0")
    example["torch"].manual_seed(0)
    pupil = example["clone"](dataset, env, updates=100)
    seen = [{"entities": rows} for episode in dataset for rows in episode.observations["entities"][::4]]
    assert 0.2 < np.mean([teacher(each)[0] == 1 for each in seen]) < 0.8
    assert np.mean([(pupil(each) == teacher(each)).all() for each in seen]) > 0.85
    assert np.isfinite(example["episode_return"](env, pupil, seed=0))
