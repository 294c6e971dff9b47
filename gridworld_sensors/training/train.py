"""`gs.train`, and the run that it returns."""

import csv
import functools
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.storage.runs import current_settings
from gridworld_sensors.training import folder
from gridworld_sensors.training.evaluation import Table
from gridworld_sensors.training.given import as_data, env_name

LIBRARIES = "stable_baselines3", "sb3_contrib", "filelock", "matplotlib", "pydantic", "tomli_w", "tqdm"


class Run(os.PathLike):
    """The `folder` of a training run. It stands for that path wherever one is taken, as a policy too.

    Attributes:
        folder: Its path.
    """

    def __init__(self, folder: str | os.PathLike) -> None:
        self.folder = Path(folder)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @functools.cached_property
    def model(self) -> Any:
        """The last model, as stable-baselines3 loads it, on the CPU."""
        from gridworld_sensors.training.schema import algorithm_class

        return algorithm_class(self.settings.get("algorithm", "PPO")).load(
            self.folder / folder.MODEL, device="cpu"
        )

    @property
    def progress(self) -> list[dict[str, float]]:
        """The rows of progress.csv, each without its empty cells."""
        if not (path := self.folder / folder.LOG).exists():
            return []
        with open(path, newline="", encoding="utf-8-sig") as file:
            return [
                {key: int(text) if text.isdecimal() else float(text) for key, text in row.items() if text}
                for row in csv.DictReader(file)
            ]

    @property
    def results(self) -> Table:
        """The final table, without its episodes. It is empty if the run has not been evaluated."""
        return Table(self.settings.get("results", {}))

    @property
    def settings(self) -> dict[str, Any]:
        """What settings.json holds."""
        path = self.folder / folder.SETTINGS
        try:
            return current_settings(json.loads(path.read_text("utf-8-sig")))
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error}") from error

    @property
    def is_finished(self) -> bool:
        """Whether it has spent its whole budget, and been evaluated."""
        settings = self.settings if (self.folder / folder.SETTINGS).is_file() else {}
        return "results" in settings and not settings.get("interrupted")


def train(
    env: Any = None,
    *,
    out: str | os.PathLike | None = None,
    config: str | os.PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
    callback: Callable[[dict[str, float]], Any] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Train an agent with stable-baselines3, then save and evaluate it, as the `train` command does.

    An interruption saves the run first, and is then raised as usual.

    Args:
        env: A name, an id, the path of a scene file or a script, or a class of `Game` or `Task`.
        out: The run's folder. By default it is a new one in `runs`.
        config: The path of a file of settings, under those that are given here.
        overwrite: Whether to replace an earlier run in `out`.
        resume: Whether to go on with the run in `out`.
        callback: Gets each new row of progress.csv as a dict, and ends the training by returning False.
        quiet: Whether to leave out the progress bar, the printed table, the curve and the GIF.
        **settings: The keys of a configuration file, such as `steps`, `seed`, `sensors` and `algorithm`.
    """
    given = given_config(env, config, settings)
    if (overwrite or resume) and out is None:
        raise ValueError(f"{'overwrite' if overwrite else 'resume'} needs `out`, to say which run")
    if overwrite and resume:
        raise ValueError("give either `overwrite` or `resume`, not both")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of a row, not {callback!r}")
    from gridworld_sensors.training import run

    place = None if out is None else Path(out)
    plan = run.Plan.resumed(place, given) if place and resume else run.Plan.of(given)
    return Run(run.carry_out(plan, place, overwrite=overwrite, resume=resume, callback=callback, quiet=quiet))


def given_config(env: Any, file: str | os.PathLike | None, settings: dict[str, Any]) -> dict[str, Any]:
    """The checked settings, over those of a file."""
    validation.require_extra("train", *LIBRARIES)
    from gridworld_sensors.training import config

    given = {key: as_data(value) for key, value in settings.items() if value is not None}
    given |= {} if env is None else {"env": env_name(env)}
    return config.merged({} if file is None else config.read(Path(file)), config.checked(given))
