"""One training run, from a configuration to a folder of results."""

import contextlib
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from gridworld_sensors import signals
from gridworld_sensors.drawing.gif import write_gif
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.rollout import driver, seeds
from gridworld_sensors.storage.records import FORMAT
from gridworld_sensors.training import config as configs
from gridworld_sensors.training import folder, logs, results, schema
from gridworld_sensors.training.config import Config
from gridworld_sensors.training.setup import Setup, setup_of
from gridworld_sensors.training.trainer import Trainer

RESUMABLE = {"seconds", "steps", "device", "evaluation"}  # what a run may change as it goes on
FRAMES = 200  # of the GIF
CHECKPOINT_SECONDS = 15.0


def train(given: Config, out: Path | None = None, *, overwrite: bool = False) -> int:
    """Train, save and evaluate, with the defaults where `given` is silent. Returns the exit status."""
    config = configs.completed(given)
    return _run(config, setup_of(config), out, overwrite=overwrite)


def resume(out: Path, given: Config) -> int:
    """Go on with a run. `given` may repeat what the run was first given, but not ask for another run."""
    if not (out / folder.CHECKPOINT).is_file():
        raise FileNotFoundError(f"there is no run to resume in {out}: it has no {folder.CHECKPOINT}")
    saved = configs.read(out / folder.CONFIG)
    if changed := configs.differences(saved, {key: given[key] for key in given.keys() - RESUMABLE}):
        raise ValueError(
            f"--resume goes on with the run as it was, and cannot change its {', '.join(changed)}. "
            "It takes a new --seconds, --steps, --device or --episodes."
        )
    config = configs.completed(configs.merged(saved, {key: given[key] for key in given.keys() & RESUMABLE}))
    # The model has the scene and the opponents as they were. Its parameters are those of its evaluation.
    model = ModelPolicy(out) if (out / folder.MODEL).is_file() else None
    setup = setup_of(config | {"other": {}} if model else config, model)
    if model and (out / folder.RIVAL).is_file():
        both = (model, ModelPolicy(out / folder.RIVAL))
        setup = setup.with_keywords(sensors={each.behaviour: each.sensors for each in both})
    return _run(config, replace(setup, parameters=config.get("parameters", {})), out, resume=True)


def _run(
    config: Config, setup: Setup, out: Path | None, overwrite: bool = False, resume: bool = False
) -> int:
    with contextlib.ExitStack() as stack:
        trainer = Trainer(config, stack, setup)
        out = out or folder.new_folder(trainer.setup.name)
        stack.enter_context(folder.held(out))
        if resume:
            _restore(trainer, out)
        elif not overwrite:
            folder.require_no_run(out)
        run = stack.enter_context(contextlib.closing(Run(trainer, out, resume)))
        with signals.deferred() as received:
            _announce(trainer)
            run.learn(lambda: bool(received))
        ending = next((number for number in received if number != signal.SIGINT), 0)
        with contextlib.suppress(OSError) if ending else contextlib.nullcontext():  # the terminal may be gone
            if not trainer.has_learned:
                print("Stopped before the first update, so nothing was saved.", flush=True)
                return 128 + received[0]
            print(f"Saved {out / folder.MODEL} after {trainer.steps:,} steps in {trainer.seconds:.0f} s.")
            if trainer.spent < 1:
                print(f"To go on: gridworld-sensors train --resume {out}", flush=True)
        if ending:  # whoever sent that will not wait for an evaluation
            return 128 + ending
        run.evaluate()
    return 0


def _restore(trainer: Trainer, out: Path) -> None:
    state = folder.load_checkpoint(out)
    try:
        trainer.restore(state)
    except (RuntimeError, ValueError, LookupError, TypeError) as error:
        raise ValueError(
            f"{out / folder.CHECKPOINT} does not fit this run: its task, sensors or network have changed"
        ) from error


def _announce(trainer: Trainer) -> None:
    setup, worlds = trainer.setup, trainer.learners[0].worlds
    sensors = worlds.single_observation_space
    resumed = f", from step {trainer.steps:,}" if trainer.steps else ""
    lines = [
        f"Training {setup.name} on {', '.join(sensors)}{resumed}. Ctrl-C stops early, and keeps the model."
    ]
    for goal in setup.goals():
        if goal not in sensors.spaces:
            lines.append(f"Without the sensor {goal!r}, the agent is not told its goal. Add it to --sensors.")
    lines += [f"The agent does not see {key!r}: stable-baselines3 cannot read it." for key in worlds.left_out]
    print("\n".join(lines), flush=True)


class Run:
    """Keeps a folder up to date with a trainer. An earlier run there is whole until the first save."""

    def __init__(self, trainer: Trainer, out: Path, resumed: bool) -> None:
        self.trainer, self.out, self.resumed = trainer, out, resumed
        self.events: logs.Events | None = None  # from the first save
        self.config_text = configs.as_text(trainer.config)
        ending = {"seed": trainer.config["seed"], "episodes": trainer.config["evaluation"]["episodes"]}
        for learner in trainer.learners:
            learner.record["evaluation"] = ending | {"sides": list(trainer.sides or ())}

    def learn(self, stopped: Callable[[], bool]) -> None:
        """Train, with a checkpoint after the first update, then every few seconds, and at the end."""
        trainer, due = self.trainer, 0.0
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        interval = 0.5 if sys.stderr.isatty() else 10  # seconds; a log keeps every redrawing
        bar = tqdm(
            total=1.0, initial=trainer.spent, bar_format=layout, mininterval=interval, miniters=0, smoothing=0
        )
        try:
            with bar, contextlib.closing(trainer.learn(stopped)) as updates:  # type: ignore[type-var]
                for _ in updates:
                    if trainer.has_learned and time.monotonic() >= due:
                        due = time.monotonic() + CHECKPOINT_SECONDS
                        with logs.dispensable(self.out) if self.events else contextlib.nullcontext():
                            self.save()  # the first must succeed, and for the rest there is a next
                    bar.set_postfix_str(_standing(trainer), refresh=False)
                    bar.n = trainer.spent
                    bar.update(0)
        except Exception:  # such as a fault in the task's rules, or a closed pipe
            if self.events and all(learner.is_finite() for learner in trainer.learners):
                with contextlib.suppress(OSError):  # the first error is the one to report
                    self.save()
            raise
        if trainer.has_learned:
            self.save()

    def save(self) -> None:
        trainer, out = self.trainer, self.out
        trainer.learners[0].save(out / folder.MODEL)
        if self.events is None:
            outdated = [folder.CURVE, folder.GIF] if self.resumed else set(folder.FILES) - {folder.MODEL}
            logs.clear(out / name for name in outdated)
            folder.save_text(out / folder.CONFIG, self.config_text)
            self.events = logs.Events(out)
        folder.save_checkpoint(out, trainer.state())
        trainer.learners[0].save(out / folder.BEST, trainer.best and trainer.best["weights"])
        for rival in trainer.learners[1:]:
            rival.save(out / folder.RIVAL)
        with logs.dispensable(out / folder.SETTINGS):
            folder.save_settings(out, self._settings())
        logs.save_csv(out / folder.LOG, trainer.log)
        self.events.write(trainer.log)

    def evaluate(self) -> None:
        trainer, out = self.trainer, self.out
        episodes, seed = trainer.config["evaluation"]["episodes"], trainer.config["seed"]
        print(f"Playing {episodes} episodes on unseen seeds:", flush=True)
        tables = results.evaluate(out, {})
        print(f"\n{results.as_text(tables)}", flush=True)
        first = next(iter(tables.values()))
        ended = {"episodes": episodes, "results": first}
        ended["returns"] = {name: row["return"] for name, row in first.items()}
        if trainer.sides:
            ended["sides"] = dict(zip(trainer.sides, tables.values(), strict=True))
        with logs.dispensable(out / folder.SETTINGS):
            folder.save_settings(out, self._settings() | ended)
        levels = {name: row["aim"] for name, row in first.items()}
        logs.save_curve(out / folder.CURVE, trainer.setup.name, trainer.log, {} if trainer.sides else levels)
        self._film(trainer.learners[0].setup, seed)
        print(f"\n{out} holds {', '.join(name for name in folder.FILES if (out / name).exists())}.")

    def _film(self, setup: Setup, seed: int) -> None:
        if "rgb_array" not in self.trainer.learners[0].arenas[0].envs.metadata.get("render_modes", ()):
            print(f'\nThere is no {folder.GIF}, as {setup.name} has no "rgb_array" mode. Try `record`.')
            return
        with contextlib.ExitStack() as stack:
            try:
                envs = stack.enter_context(setup.open(1, render_mode="rgb_array"))
            except TypeError as error:
                print(f"\nThere is no {folder.GIF}, as {setup.name} takes no render_mode: {error}")
                return
            frames = driver.frames(envs, ModelPolicy(self.out / folder.MODEL), FRAMES, seeds.unseen(seed))
            with logs.dispensable(self.out / folder.GIF):
                write_gif(self.out / folder.GIF, frames, envs.metadata.get("render_fps", 10))

    def _settings(self) -> dict[str, Any]:
        trainer, config = self.trainer, self.trainer.config
        settings = {
            key: value for key, value in config["algorithm"].items() if key not in schema.OUR_SETTINGS
        }
        return {
            "version": FORMAT,
            "packages": configs.versions(),
            **{
                key: trainer.learners[0].record.get(key)
                for key in ("env", "keywords", "parameters", "sensors")
            },
            "seed": config["seed"],
            "budget": {key: config.get(key) for key in ("seconds", "steps")},
            "algorithm": config["algorithm"]["name"],
            "ppo": {"n_envs": config["worlds"], "net_arch": config["network"]["layers"], **settings},
            "steps": trainer.steps,
            "seconds": round(trainer.seconds, 1),
            "interrupted": trainer.spent < 1,
            "lesson": trainer.curriculum.lesson + 1,
            "best_steps": trainer.best["steps"] if trainer.best else trainer.steps,
        }

    def close(self) -> None:
        if self.events:
            self.events.close()


def _standing(trainer: Trainer) -> str:
    row = trainer.log[-1] if trainer.log else {}
    shown = [
        f"{key} {row[key]:.{digits}f}"
        for key, digits in (("aim", 2), ("success", 2), ("elo", 0))
        if key in row
    ]
    if len(trainer.curriculum.lessons) > 1:
        shown.append(f"lesson {trainer.curriculum.lesson + 1}")
    return ", ".join([f"{trainer.steps:,} steps", *shown])
