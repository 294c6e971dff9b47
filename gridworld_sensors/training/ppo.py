"""PPO with settings that suit small networks on one core."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from gridworld_sensors.adapters.sb3 import make_vec_env, policy_kwargs
from gridworld_sensors.training.setup import Setup

WORLDS = 64
HIDDEN = [64]  # layers between the encoders and each of the policy and value heads
SETTINGS: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 256,
    "n_epochs": 2,
    "learning_rate": 2.5e-3,  # at the start; it falls to nothing as the budget is spent
    "gamma": 0.95,
    "gae_lambda": 0.9,
    "ent_coef": 0.01,
    "vf_coef": 0.25,  # the encoders are shared, and noisy values would drown the policy's gradient
}


@dataclass(frozen=True)
class Budget:
    """How long to train: `steps` of experience if they are given, and otherwise `seconds`."""

    seconds: float | None = None
    steps: int | None = None

    def spent(self, seconds: float, steps: int) -> float:
        """The share that is used up."""
        return min(1.0, steps / self.steps if self.steps else seconds / (self.seconds or 1))


@dataclass
class Progress:
    """How training stands."""

    spent: float = 0.0  # share of the budget
    seconds: float = 0.0
    steps: int = 0
    curve: list[tuple[int, float]] = field(default_factory=list)  # steps, mean return of the latest episodes


def make_worlds(setup: Setup, seed: int) -> Any:
    return make_vec_env(setup.env_id, WORLDS, seed, **setup.limited)


def make_model(venv: VecEnv, seed: int, encoders: bool = True) -> PPO:
    """An untrained model. Without `encoders`, it has stable-baselines3's own features extractor."""
    network = policy_kwargs(venv) if encoders else {}
    network |= {"net_arch": HIDDEN, "optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    # Scaled rewards let one set of settings serve every task, and leave no trace in the saved policy.
    scaled = VecNormalize(venv, norm_obs=False, gamma=SETTINGS["gamma"])
    return PPO("MultiInputPolicy", scaled, policy_kwargs=network, seed=seed, device="cpu", **SETTINGS)


def learn(model: PPO, budget: Budget, watch: Callable[[Progress], bool] = lambda _: True) -> Progress:
    """Train until the budget is spent, or until `watch`, which is called at every step, returns False."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the layers are too small to gain from more
    pacer = _Pacer(budget, watch)
    try:
        model.learn(2**62, pacer, log_interval=None)  # type: ignore[arg-type]
    finally:
        torch.set_num_threads(threads)
    return pacer.progress


class _Pacer(BaseCallback):
    def __init__(self, budget: Budget, watch: Callable[[Progress], bool]) -> None:
        super().__init__()
        self.budget, self.watch = budget, watch
        self.progress = Progress()
        self.returns: list[float] = []

    def _on_training_start(self) -> None:
        self.start = time.perf_counter()

    def _on_step(self) -> bool:
        progress = self.progress
        progress.seconds, progress.steps = time.perf_counter() - self.start, self.num_timesteps
        progress.spent = self.budget.spent(progress.seconds, progress.steps)
        self.returns += [info["episode"]["r"] for info in self.locals["infos"] if "episode" in info]
        return self.watch(progress) and progress.spent < 1

    def _on_rollout_end(self) -> None:
        if self.returns:
            self.progress.curve.append((self.num_timesteps, float(np.mean(self.returns))))
            self.returns = []
        rate = SETTINGS["learning_rate"] * (1 - self.progress.spent)
        self.model.lr_schedule = lambda _: rate
