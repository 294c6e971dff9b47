"""No work is lost, whatever ends a run."""

import contextlib
import copy
import signal
import subprocess
import sys
import time
import types
from pathlib import Path

import pytest
import torch
from runs import checkpoint_of, log_of, settings_of, weights_of
from skirmish import ID as SKIRMISH
from stable_baselines3 import PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from gridworld_sensors import cli
from gridworld_sensors.training import config, curriculum, folder, keeper
from gridworld_sensors.training.trainer import Trainer

pytestmark = pytest.mark.usefixtures("no_pictures")

TRAIN = ["train", "FoodCollector", "--sensors", "state", "--set", "max_episode_steps=8", "--episodes", "2"]


def test_ctrl_c_keeps_the_model_so_far_and_evaluates_it(command, monkeypatch):
    monkeypatch.setattr(PPO, "train", lambda _: signal.raise_signal(signal.SIGINT))
    handler = signal.getsignal(signal.SIGINT)
    assert "--resume run" in command(*TRAIN, "--seconds", 600, "--out", "run")
    assert PPO.load("run/model.zip").num_timesteps == 8 * 32
    assert settings_of("run")["interrupted"]
    assert "trained" in settings_of("run")["results"]
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGXCPU"])
def test_any_other_request_to_end_saves_and_then_ends(name, monkeypatch):
    number = getattr(signal, name)
    monkeypatch.setattr(PPO, "train", lambda _: signal.raise_signal(number))
    before = signal.signal(number, signal.SIG_DFL)
    assert cli.main([*TRAIN, "--seconds", "600", "--out", "run"]) == 128 + number
    assert signal.signal(number, before) == signal.SIG_DFL
    assert PPO.load("run/model.zip").num_timesteps == checkpoint_of("run")["steps"] == 8 * 32


def test_under_nohup_a_hangup_stops_nothing(command, monkeypatch):
    monkeypatch.setattr(PPO, "train", lambda _: signal.raise_signal(signal.SIGHUP))
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    command(*TRAIN, "--steps", 280, "--out", "run")
    signal.signal(signal.SIGHUP, before)
    assert not settings_of("run")["interrupted"]


@pytest.mark.parametrize(("fault", "cause", "steps"), [("error", "broke", 512), ("nan", "diverged", 256)])
def test_a_fault_while_training_leaves_the_last_sound_model(refusal, monkeypatch, fault, cause, steps):
    def train(model):
        if model.num_timesteps > 256 and fault == "error":
            raise ValueError("the task broke")
        if model.num_timesteps > 256:
            model.policy.action_net.bias.data[0] = torch.nan

    monkeypatch.setattr(PPO, "train", train)
    assert cause in refusal(*TRAIN, "--steps", 2000, "--out", "run")
    assert PPO.load("run/model.zip").num_timesteps == steps


def test_a_run_that_is_killed_frees_its_folder_and_resumes(command, refusal):
    Path("run.toml").write_text(
        "worlds = 8\nalgorithm.n_steps = 32\n"
        "[[lessons]]\nuntil.progress = 0\n[[lessons]]\nparameters.shaping = 0"
    )
    train = [*TRAIN, "--config", "run.toml", "--out", "run"]
    child = subprocess.Popen([sys.executable, "-m", "gridworld_sensors", *train, "--steps", "1e9"])
    try:
        while not Path("run/progress.csv").exists():
            assert child.poll() is None
            time.sleep(0.05)
        assert "another run is training in run" in refusal(*train, "--overwrite")
        assert "another run is training in run" in refusal("train", "--resume", "run")
    finally:
        child.kill()
    assert child.wait() == -signal.SIGKILL
    done = checkpoint_of("run")["steps"]
    assert PPO.load("run/model.zip").num_timesteps >= done >= 256
    assert "--resume run" in refusal(*train)
    assert "cannot change its seed" in refusal(*train, "--resume", "run", "--seed", 5)

    assert f"from step {done:,}" in command(*train, "--resume", "run", "--steps", done + 520)
    log = log_of("run")
    assert [(row["steps"], row["lesson"]) for row in log[-2:]] == [(done + n, 2) for n in (256, 512)]
    assert PPO.load("run/model.zip").num_timesteps == done + 520
    assert [each.step for each in EventAccumulator("run").Reload().Scalars("aim")] == [
        row["steps"] for row in log
    ]


def test_everything_that_training_has_built_up_comes_back(command):
    text = """
        self_play = { pool = 2, snapshot_steps = 64, swap_steps = 64, latest = 0 }
        algorithm = { n_steps = 4, batch_size = 64 }
        keywords = { wear = 0.2 }
        lessons = [{ until.progress = 0.5 }, { parameters.shaping = 0 }]
    """
    Path("run.toml").write_text(text)
    command("train", SKIRMISH, "--config", "run.toml", "--steps", 400, "--episodes", 1, "--out", "run")
    saved = checkpoint_of("run")
    with contextlib.ExitStack() as stack:
        trainer = Trainer(config.completed(config.read(Path("run/config.toml")) | {"steps": 1600}), stack)
        trainer.restore(copy.deepcopy(saved))
        state, model = copy.deepcopy(trainer.state()), trainer.learners[0].model
        resumed = copy.deepcopy(model.policy.optimizer.state_dict()["state"])
        next(trainer.learn())
    assert (state["lesson"], state["steps"], state["log"]) == (1, 400, saved["log"])
    assert state["learners"][0]["scaling"] == saved["learners"][0]["scaling"]
    assert state["learners"][0]["scaling"]["count"] == pytest.approx(400, abs=0.01)
    assert model.lr_schedule(1) == pytest.approx(0.75 * 4e-3)
    moments = saved["learners"][0]["parameters"]["policy.optimizer"]["state"]
    assert moments
    torch.testing.assert_close(resumed, moments, rtol=0, atol=0)
    assert list(state["league"]["pools"][0]["weights"]) == [5, 6]
    torch.testing.assert_close(state["league"], saved["league"], rtol=0, atol=0)


def test_the_best_model_is_kept_beside_the_last(command, monkeypatch):
    seen = {}

    def spoil(model):
        """Go forward at first, and then idle."""
        model.policy.action_net.bias.data[int(model.num_timesteps == 256)] += model.num_timesteps
        seen[model.num_timesteps] = model.policy.action_net.bias.detach().clone()

    monkeypatch.setattr(PPO, "train", spoil)
    monkeypatch.setattr(curriculum, "JUDGED", 16)
    command(
        *TRAIN,
        "--set",
        "max_episode_steps=16",
        "--set",
        "food=150",
        "--set",
        "poison=0",
        "--steps",
        1100,
        "--out",
        "run",
    )
    assert torch.equal(weights_of("run/best.zip")["action_net.bias"], seen[256])
    assert torch.equal(weights_of("run/model.zip")["action_net.bias"], seen[1104])


def test_a_damaged_checkpoint_is_named_and_the_folder_is_left_alone(command, refusal):
    assert "no run to resume in run" in refusal("train", "--resume", "run")
    command(*TRAIN, "--steps", 8, "--out", "run")
    Path("run/checkpoint.pt").write_bytes(Path("run/checkpoint.pt").read_bytes()[:999])
    before = {path: path.read_bytes() for path in Path("run").glob("[!.]*")}
    assert "cannot open run/checkpoint.pt" in refusal("train", "--resume", "run")
    assert {path: path.read_bytes() for path in Path("run").glob("[!.]*")} == before


def test_checkpoints_come_as_often_as_promised(command, monkeypatch):
    saved, updates = [], []
    monkeypatch.setattr(keeper, "time", types.SimpleNamespace(monotonic=lambda: 10.0 * len(updates)))
    monkeypatch.setattr(PPO, "train", lambda _: updates.append(1))
    monkeypatch.setattr(folder, "save_checkpoint", lambda _, state: saved.append(state["steps"] // 256))
    command(*TRAIN, "--steps", 1300, "--out", "run")
    assert saved == [1, 3, 5, 5]
