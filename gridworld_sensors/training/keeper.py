"""Carrying out a plan: training, saving to the run's folder as it goes, and the final evaluation."""

import contextlib
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gridworld_sensors import signals
from gridworld_sensors.drawing.gif import write_gif
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.rollout import driver, seeds
from gridworld_sensors.storage.records import FORMAT
from gridworld_sensors.training import config as configs
from gridworld_sensors.training import folder, logs, schema
from gridworld_sensors.training.evaluate import evaluate
from gridworld_sensors.training.plan import Plan
from gridworld_sensors.training.setup import Setup
from gridworld_sensors.training.trainer import Trainer

FRAMES = 200  # of the GIF
CHECKPOINT_SECONDS = 15.0


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run early, and it was saved."""


def carry_out(
    plan: Plan,
    out: Path | None,
    *,
    overwrite: bool = False,
    resume: bool = False,
    callback: Callable[[dict[str, float]], Any] | None = None,
    quiet: bool = False,
) -> Path:
    """Train, save and evaluate, and return the folder. A signal is raised again once the run is saved."""
    with contextlib.ExitStack() as stack:
        trainer = Trainer(plan.config, stack, plan.setup)
        out = out or folder.new_folder(trainer.setup.name)
        stack.enter_context(folder.held(out))
        if resume:
            _restore(trainer, out)
        elif not overwrite:
            folder.require_no_run(out)
        keeper = stack.enter_context(contextlib.closing(Keeper(trainer, out, plan.given, resume, quiet)))
        with signals.deferred() as received:
            keeper.say(_announcement(trainer))
            keeper.learn(lambda: bool(received), callback)
        ending = next((number for number in received if number != signal.SIGINT), 0)
        with contextlib.suppress(OSError) if ending else contextlib.nullcontext():  # the terminal may be gone
            keeper.say(_report(trainer, out))
        if ending:  # whoever sent that will not wait for an evaluation
            raise SystemExit(128 + ending)
        if received and (quiet or not trainer.has_learned):
            raise KeyboardInterrupt
        if not trainer.has_learned:
            raise ValueError("the callback ended the run before its first update, so nothing was saved")
        keeper.finish()
    if received:
        raise Interrupted
    return out


def _restore(trainer: Trainer, out: Path) -> None:
    state = folder.load_checkpoint(out)
    try:
        trainer.restore(state)
    except (RuntimeError, ValueError, LookupError, TypeError) as error:
        raise ValueError(
            f"{out / folder.CHECKPOINT} does not fit this run: its task, sensors or network have changed"
        ) from error


def _announcement(trainer: Trainer) -> str:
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
    return "\n".join(lines)


def _report(trainer: Trainer, out: Path) -> str:
    if not trainer.has_learned:
        return "Stopped before the first update, so nothing was saved."
    saved = f"Saved {out / folder.MODEL} after {trainer.steps:,} steps in {trainer.seconds:.0f} s."
    return saved + (f"\nTo go on: gridworld-sensors train --resume {out}" if trainer.spent < 1 else "")


class Keeper:
    """Keeps a folder up to date with a trainer. An earlier run there is whole until the first save."""

    def __init__(self, trainer: Trainer, out: Path, given: list[str], resumed: bool, quiet: bool) -> None:
        self.trainer, self.out, self.resumed, self.quiet = trainer, out, resumed, quiet
        self.events: logs.Events | None = None  # from the first save
        self.config_text = configs.as_text(trainer.config)
        ending = {"seed": trainer.config["seed"], "episodes": trainer.config["evaluation"]["episodes"]}
        for learner in trainer.learners:
            learner.record["evaluation"] = ending | {"sides": list(trainer.sides or ())}
            learner.record["given"] = given

    def say(self, text: str) -> None:
        if not self.quiet:
            print(text, flush=True)

    def learn(self, stopped: Callable[[], bool], callback: Callable[[dict[str, float]], Any] | None) -> None:
        """Train, with a checkpoint after the first update, then every few seconds, and at the end."""
        trainer, due, heard = self.trainer, 0.0, len(self.trainer.log)
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        bar = logs.progress_bar(1.0, trainer.spent, bar_format=layout, disable=self.quiet)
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
                    rows, heard = trainer.log[heard:], len(trainer.log)
                    if callback and any(_is_false(callback(dict(row))) for row in rows):
                        break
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

    def finish(self) -> None:
        """Evaluate the saved model, and unless it is `quiet`, draw the curve and the GIF."""
        trainer, out = self.trainer, self.out
        episodes, seed = trainer.config["evaluation"]["episodes"], trainer.config["seed"]
        self.say(f"Playing {episodes} episodes on unseen seeds:")
        table = evaluate(out)
        self.say(f"\n{table}")
        ended = {"episodes": episodes, "results": table}
        ended["returns"] = {name: row["return"] for name, row in table.items()}
        if trainer.sides:
            ended["sides"] = table.sides
        with logs.dispensable(out / folder.SETTINGS):
            folder.save_settings(out, self._settings() | ended)
        if self.quiet:
            return
        levels = {name: row["aim"] for name, row in table.items()}
        logs.save_curve(out / folder.CURVE, trainer.setup.name, trainer.log, {} if trainer.sides else levels)
        self._save_gif(trainer.learners[0].setup, seed)
        print(f"\n{out} holds {', '.join(name for name in folder.FILES if (out / name).exists())}.")

    def _save_gif(self, setup: Setup, seed: int) -> None:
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
        record, settings = trainer.learners[0].record, schema.library_settings(config["algorithm"])
        return {
            "version": FORMAT,
            "packages": configs.versions(),
            **{key: record.get(key) for key in ("env", "keywords", "parameters", "sensors", "given")},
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


def _is_false(answer: Any) -> bool:
    """A callback may return anything else, such as what its logger gave it."""
    return isinstance(answer, bool | np.bool_) and not answer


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
