"""A budget is spent on learning, and neither a stop nor a log loses any of it."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
import torch
from runs import DEFAULTS, checkpoint_of, log_of, settings_of, weights_of
from skirmish import ID as SKIRMISH

import gridworld_sensors as gs
from gridworld_sensors import cli
from gridworld_sensors.training import config, schema
from gridworld_sensors.training.trainer import Trainer

pytestmark = pytest.mark.usefixtures("no_pictures")


class Walk(gs.Task):
    sensors, stop_at = (gs.VectorSensor(),), None

    def __init__(self, agents=1):
        self.scene = gs.Scene(bodies=[gs.Agent(count=agents)])

    def step(self, world):
        if len(world) > 2 and world.steps[0] == self.stop_at:
            signal.raise_signal(signal.SIGINT)
        return gs.Outcome(reward=world.agents.velocity[..., 0])


WALK = "Tests/Walk-v0"
gs.register(WALK, Walk, max_episode_steps=50)
TRAIN = ["train", WALK, "--episodes", "1", "--out", "run"]


def trained(given, stopped=lambda: False):
    """A learner's first weights, and its last."""
    with contextlib.ExitStack() as stack:
        trainer = Trainer(config.completed({"env": SKIRMISH, "sensors": ["state"]} | given), stack)
        first = trainer.learners[0].weights()
        list(trainer.learn(stopped))
        return first, trainer.learners[0].weights()


@pytest.mark.parametrize("name", ["PPO", "MaskablePPO", "RecurrentPPO"])
def test_a_rollout_that_is_cut_short_teaches_what_one_of_that_length_would(name):
    first, cut = trained({"steps": 8 * 5, "algorithm": {"name": name, "n_steps": 32, "batch_size": 20}})
    _, whole = trained({"steps": 8 * 5, "algorithm": {"name": name, "n_steps": 5, "batch_size": 20}})
    torch.testing.assert_close(cut, whole, rtol=0, atol=1e-6)
    assert (cut["action_net.weight"] - first["action_net.weight"]).abs().max() > 1e-3


@pytest.mark.parametrize("budget", [{"steps": 1}, {"seconds": 1e-6}], ids=str)
@pytest.mark.parametrize("name", ["PPO", "DQN", "SAC"])
def test_the_smallest_budget_makes_an_update(name, budget):
    first, last = trained({"env": WALK, "algorithm": {"name": name}} | budget)
    assert any(not torch.equal(first[key], last[key]) for key in first)


@pytest.mark.parametrize("name", ["MaskablePPO", "RecurrentPPO"])
@pytest.mark.parametrize(("steps", "batch"), [(10, 3), (11, 5), (3, 1)])
def test_a_minibatch_of_one_row_spoils_no_weight(name, steps, batch):
    settings = {"name": name, "n_steps": 10, "batch_size": batch}
    _, last = trained({"worlds": 1, "steps": steps, "algorithm": settings})
    assert all(values.isfinite().all() for values in last.values())


def test_both_of_two_unlike_teams_learn_from_a_budget_of_less_than_a_rollout(command):
    command(
        "train", "Tag", "--self-play", "--sensors", "state", "--steps", 100, "--episodes", 1, "--out", "run"
    )
    assert all(learner["updates"] for learner in checkpoint_of("run")["learners"])


@pytest.mark.parametrize(("agents", "worlds"), [(1, 256), (2, 256), (16, 32), (100, 4)])
def test_a_crowd_gets_fewer_worlds_unless_they_are_given(monkeypatch, agents, worlds):
    monkeypatch.setattr(config, "defaults", DEFAULTS)
    given = {"env": WALK, "team": True, "keywords": {"agents": agents}}
    assert config.completed(given)["worlds"] == worlds
    assert config.completed(given | {"worlds": 64})["worlds"] == 64


def test_ctrl_c_within_a_later_rollout_is_learned_from(command, monkeypatch):
    monkeypatch.setattr(Walk, "stop_at", 35)
    command(*TRAIN, "--steps", 9999)
    [learner] = checkpoint_of("run")["learners"]
    assert (learner["steps"], learner["updates"]) == (8 * 35, 2 * 2)  # two epochs each


@pytest.mark.parametrize(("algorithm", "step"), [("PPO", 3), ("DQN", 40)])
def test_ctrl_c_before_the_first_update_leaves_the_earlier_run(command, monkeypatch, algorithm, step):
    command(*TRAIN, "--steps", 8)
    before = {path: path.read_bytes() for path in Path("run").glob("[!.]*")}
    monkeypatch.setattr(Walk, "stop_at", step)
    Path("run.toml").write_text(f"algorithm.name = '{algorithm}'")
    assert cli.main([*TRAIN, "--config", "run.toml", "--steps", "9999", "--overwrite"]) == 128 + signal.SIGINT
    assert {path: path.read_bytes() for path in Path("run").glob("[!.]*")} == before


def test_a_saved_model_has_the_settings_that_it_was_given(command):
    Path("run.toml").write_text("algorithm = { name = 'DQN', learning_starts = 20, train_freq = 4 }")
    command(*TRAIN, "--config", "run.toml", "--steps", 48)
    before = weights_of("run/model.zip")
    command("train", "--resume", "run", "--steps", 64)
    model = schema.algorithm_class("DQN").load("run/model.zip")
    assert (model.learning_starts, model.train_freq.frequency, model.num_timesteps) == (20, 4, 64)
    assert any(not torch.equal(values, model.policy.state_dict()[key]) for key, values in before.items())


@pytest.mark.parametrize("held", ["progress.csv", "settings.json", "events.out"])
def test_a_log_that_is_open_elsewhere_ends_no_run(command, monkeypatch, held):
    def refusing(real):
        def call(*paths, **keywords):
            if Path(paths[-1]).name.startswith(held):
                raise PermissionError(13, "Access is denied")
            return real(*paths, **keywords)

        return call

    command(*TRAIN, "--steps", 8)
    for name in ("replace", "unlink"):  # as Windows does
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    with pytest.warns(UserWarning, match=f"{held}.* is not up to date"):
        assert "trained" in command(*TRAIN, "--steps", 520, "--overwrite")
    assert checkpoint_of("run")["steps"] == 520
    assert settings_of("run")["steps"] == 520 or log_of("run")[-1]["steps"] == 512
