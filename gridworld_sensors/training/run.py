"""One training run, from an environment to a folder of results."""

import contextlib
import dataclasses
import signal
import sys
import threading
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv
from tqdm import tqdm

from gridworld_sensors.adapters.sb3.extractor import specs_of
from gridworld_sensors.drawing.gif import write_gif
from gridworld_sensors.policies.model import ORIGIN, ModelPolicy
from gridworld_sensors.training import evaluation, folder, ppo
from gridworld_sensors.training.setup import Setup

SETTINGS_VERSION = 1
FRAMES = 200  # of the GIF


def train(
    setup: Setup, budget: ppo.Budget, seed: int, episodes: int, out: Path | None, overwrite: bool
) -> None:
    name = setup.name
    with contextlib.closing(ppo.make_worlds(setup, seed)) as venv:
        model = ppo.make_model(venv, seed)
        setattr(model, ORIGIN, _origin(setup, venv))
        can_draw = "rgb_array" in venv.get_attr("metadata")[0].get("render_modes", ())
        _try_a_step(setup)
        out = folder.chosen_folder(out, overwrite) if out else folder.new_folder(name)
        sensors = ", ".join(venv.observation_space)
        print(f"Training {name} on {sensors}. Ctrl-C stops early, and keeps the model.", flush=True)
        for goal in setup.goals():
            if goal not in venv.observation_space.spaces:
                print(f"Without the sensor {goal!r}, the agent is not told its goal. Add it to --sensors.")
        with _interruption() as interrupted:
            progress = _learn(model, budget, interrupted)
            folder.save_model(out, model)
            settings = _settings(setup, budget, seed, progress)
            folder.save_settings(out, settings)
    print(f"Saved {out / folder.MODEL} after {progress.steps:,} steps in {progress.seconds:.0f} s.")

    print(f"Playing {episodes} episodes on unseen seeds:\n", flush=True)
    policy = ModelPolicy(out / folder.MODEL)
    results = evaluation.compare(setup, {"trained": policy}, episodes, seed)
    print(evaluation.table(results), flush=True)
    means = {player: float(returns.mean()) for player, returns in results.items()}
    folder.save_settings(out, settings | {"episodes": episodes, "returns": means})
    folder.save_curve(out, name, progress.curve, means)
    if can_draw:
        with setup.open(1, render_mode="rgb_array") as envs:
            frames = evaluation.film(envs, policy, FRAMES, seed)
            write_gif(out / folder.GIF, frames, envs.metadata.get("render_fps", 10))
    else:
        print(f'\nThere is no {folder.GIF}, as {name} has no "rgb_array" mode. `record` can still draw it.')
    print(f"\n{out} holds {', '.join(name for name in folder.FILES if (out / name).exists())}.")


def _try_a_step(setup: Setup) -> None:
    """Let a faulty task or an opponent that does not fit fail now, before a folder is made."""
    with setup.open(1) as envs:
        envs.reset(seed=0)
        envs.step(envs.action_space.sample())


def _learn(model: PPO, budget: ppo.Budget, interrupted: threading.Event) -> ppo.Progress:
    layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    interval = 0.5 if sys.stderr.isatty() else 10  # seconds; a log keeps every redrawing
    with tqdm(total=1.0, bar_format=layout, mininterval=interval, miniters=0, smoothing=0) as bar:

        def watch(progress: ppo.Progress) -> bool:
            latest = f", return {progress.curve[-1][1]:.2f}" if progress.curve else ""
            bar.set_postfix_str(f"{progress.steps:,} steps{latest}", refresh=False)
            bar.n = progress.spent
            bar.update(0)
            return not interrupted.is_set()

        return ppo.learn(model, budget, watch)


@contextlib.contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Turns Ctrl-C into a flag, so that it cannot land in the middle of an update or a save."""
    flag = threading.Event()
    previous = signal.signal(signal.SIGINT, lambda *_: flag.set())
    try:
        yield flag
    finally:
        signal.signal(signal.SIGINT, previous)


def _origin(setup: Setup, venv: VecEnv) -> dict[str, Any]:
    """What the model carries with it. Who else played, and where the scene file lay, are not its own."""
    return {
        "env": setup.env_id,
        "keywords": {k: v for k, v in setup.keywords.items() if k not in ("policies", "team", "path")},
        "channels": {name: list(spec.channels) for name, spec in specs_of(venv).items()},
    }


def _settings(setup: Setup, budget: ppo.Budget, seed: int, progress: ppo.Progress) -> dict[str, Any]:
    return {
        "version": SETTINGS_VERSION,
        "packages": {name: version(name) for name in ("gridworld-sensors", "stable-baselines3", "torch")},
        "env": setup.env_id,
        "keywords": dict(setup.keywords),
        "seed": seed,
        "budget": dataclasses.asdict(budget),
        "ppo": {"n_envs": ppo.WORLDS, "net_arch": ppo.HIDDEN, **ppo.SETTINGS},
        "steps": progress.steps,
        "seconds": round(progress.seconds, 1),
        "interrupted": progress.spent < 1,
    }
