"""What 1.0.0 stored still opens, and its tasks still play as they did."""

import gzip
import pickle

import gymnasium as gym
import numpy as np
import pytest
from fixtures import make_format_2
from fixtures.make_release_1_0 import play, trajectory
from worlds import ROOT

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env


def load(name):
    return pickle.loads(gzip.decompress((ROOT / f"tests/fixtures/{name}-1.0.pickle.gz").read_bytes()))


ENVIRONMENTS, TRAJECTORIES = load("environments"), load("trajectories")

# The steps at which 1.0.0 first pushed a body off another that its path cleared. Comparing stops there.
GHOSTS_BY_WORLD = {"Tag": {0: 16, 1: 70, 2: 91}, "PushBlock": {3: 20}}
ENVIRONMENTS["PushBlock", "batch"]["future"][3:] = []


def assert_close(ours, theirs):
    """The last digit of a sine may differ from one machine to another."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, tuple | list):
        for one, other in zip(ours, theirs, strict=True):
            assert_close(one, other)
    else:
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(("name", "form"), ENVIRONMENTS)
def test_a_pickled_environment_goes_on_as_it_did(name, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where no scene file is
    stored = ENVIRONMENTS[name, form]
    env = pickle.loads(stored["env"])
    again = pickle.loads(pickle.dumps(env))
    assert_close(play(env, len(stored["future"])), stored["future"])
    assert_close(play(again, len(stored["future"])), stored["future"])


@pytest.mark.parametrize(("name", "form"), ENVIRONMENTS)
def test_a_saved_state_goes_on_as_it_did(name, form, monkeypatch):
    monkeypatch.chdir(ROOT)
    stored, (id, located) = ENVIRONMENTS[name, form], gs.resolve(name)
    make = {"single": gym.make, "batch": gym.make_vec, "parallel": parallel_env}[form]
    env = make(id, **located, **pickle.loads(stored["keywords"]))
    gs.restore_state(env, stored["state"])
    assert_close(play(env, len(stored["future"])), stored["future"])


@pytest.mark.parametrize("name", TRAJECTORIES)
def test_a_task_plays_as_it_did(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    ours, theirs = trajectory(name), TRAJECTORIES[name]
    for world in range(theirs.shape[1]):
        end = GHOSTS_BY_WORLD.get(name, {}).get(world)
        assert_close(ours[:end, world], theirs[:end, world])


def test_format_2_goes_on_as_it_did():
    stored = pickle.loads(gzip.decompress((ROOT / "tests/fixtures/format-2.pickle.gz").read_bytes()))
    gs.restore_state(restored := make_format_2.make(), stored["state"])
    for envs in (restored, pickle.loads(stored["env"])):
        assert_close(make_format_2.play(envs, 6), stored["future"])


def test_a_models_memory_goes_on():
    stored = load("recurrent")
    envs = pickle.loads(stored["env"])
    assert_close([envs.step(np.zeros(2, int))[:4], envs.world.agents.velocity], stored["future"])
