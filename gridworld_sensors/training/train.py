"""`gs.train`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.training.given import as_data, env_name
from gridworld_sensors.training.run import Run

LIBRARIES = "stable_baselines3", "sb3_contrib", "filelock", "matplotlib", "pydantic", "tomli_w", "tqdm"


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
    from gridworld_sensors.training.keeper import carry_out
    from gridworld_sensors.training.plan import Plan

    place = None if out is None else Path(out)
    plan = Plan.resumed(place, given) if place and resume else Plan.of(given)
    return Run(carry_out(plan, place, overwrite=overwrite, resume=resume, callback=callback, quiet=quiet))


def given_config(env: Any, file: str | os.PathLike | None, settings: dict[str, Any]) -> dict[str, Any]:
    """The checked settings, over those of a file."""
    validation.require_extra("train", *LIBRARIES)
    from gridworld_sensors.training import config

    given = {key: as_data(value) for key, value in settings.items() if value is not None}
    given |= {} if env is None else {"env": env_name(env)}
    return config.merged({} if file is None else config.read(Path(file)), config.checked(given))
