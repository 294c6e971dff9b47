"""`gs.sweep`: a run for each seed at each point, in folders by which it goes on where it stopped."""

import contextlib
import json
import os
import re
import sys
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridworld_sensors import validation
from gridworld_sensors.experiments.points import Point, distinct, label_of, points_of, settings_at, text_of
from gridworld_sensors.registration import SCENE_ID
from gridworld_sensors.training import folder
from gridworld_sensors.training.given import env_name
from gridworld_sensors.training.run import Run
from gridworld_sensors.training.train import given_config

if TYPE_CHECKING:
    from gridworld_sensors.training.plan import Plan

ARGUMENTS = "sweep.json"  # in the sweep's folder
NAME_LENGTH = 100


class FailedRuns(RuntimeError):
    """Some runs of a sweep failed. It is raised once all the others have ended."""

    def __init__(self, message: str, runs: list[Run]) -> None:
        super().__init__(message)
        self.runs = runs  # all of them


def sweep(
    env: Any = None,
    over: Mapping[str, Iterable[Any]] | None = None,
    *,
    seeds: int | Iterable[int] = 1,
    out: str | os.PathLike | None = None,
    config: str | os.PathLike | None = None,
    overwrite: bool = False,
    jobs: int = 1,
    executor: Any = None,
    quiet: bool = False,
    **settings: Any,
) -> list[Run]:
    """Train every combination of some settings with several seeds, and return the runs.

    Every combination is checked before any run starts. The same call with the same `out` keeps the runs
    that are finished, and resumes the rest. If any fails, a RuntimeError says so when the others have ended.

    Args:
        env: As for `train`.
        over: A list of values for each key. A key is a dotted one of a configuration, such as
            "algorithm.gamma" or "sensors"; a keyword or a parameter; or a sensor's setting, as "grid.noise".
        seeds: How many, counting from `seed`; or a list.
        out: The folder that gets a folder for each combination. By default it is a new one in `runs`.
        config: As for `train`.
        overwrite: Whether to train the runs that `out` has again.
        jobs: How many processes of this machine train at once.
        executor: A `concurrent.futures` executor or a `joblib.Parallel`, in place of `jobs`. Its workers
            need this package, and none of the files that the runs read or write.
        quiet: Whether to leave out the progress bar.
        **settings: Those that all the runs share, as for `train`.
    """
    given, over = given_config(env, config, settings), {} if over is None else over
    if not isinstance(seeds, Iterable):
        first = given.get("seed", 0)
        seeds = range(first, first + validation.whole("seeds", seeds, 2**31 - 1))
    seeds = [validation.whole("a seed", seed, 2**31 - 1, low=0) for seed in distinct("seeds", seeds)]
    if isinstance(over, Mapping) and "env" in over:
        over = {**over, "env": [env_name(each) for each in distinct("the values of env", over["env"])]}
    points = points_of(over, len(seeds))
    over = {key: list({text_of(point[key]): point[key] for point in points}.values()) for key in over}
    if "seed" in over and len(seeds) > 1:
        raise ValueError("give either a number of seeds or a sweep of `seed`, not both")
    validation.require_extra("train", "joblib")
    from gridworld_sensors.experiments import workers
    from gridworld_sensors.training import config as configs

    workers.check_executor(executor, validation.whole("jobs", jobs, 2**31 - 1))
    plans = {}
    named: dict[str, str] = {}
    for point in points:
        plan = _plan(given, point)
        id, env = plan.setup.env_id, plan.config["env"]
        if id != SCENE_ID and named.setdefault(id, env) != env:
            raise ValueError(f"{named[id]} and {env} are both {id}. Give each game an id of its own.")
        for seed in [plan.config["seed"]] if "seed" in over else seeds:
            plans[Path(_name(point), f"seed-{seed}")] = replace(plan, config=plan.config | {"seed": seed})
    root = folder.new_folder(plan.setup.name) if out is None else Path(out)
    placed = {root / path: plan for path, plan in plans.items()}
    with folder.held(root):
        if (root / folder.MODEL).exists():
            raise FileExistsError(f"{root} holds a single run. Choose another --out for a sweep.")
        for path, plan in placed.items():
            if overwrite:  # at once, or an old run that is not reached would pass for a new one
                for name in (folder.SETTINGS, folder.CHECKPOINT, folder.CONFIG):
                    (path / name).unlink(missing_ok=True)
            else:
                _require_same(plan, path)
        arguments = {"over": over, "seeds": seeds, "settings": configs.with_absolute_paths(given)}
        folder.save_text(root / ARGUMENTS, json.dumps(arguments, indent=2) + "\n")
        failed = _train(placed, root, jobs, executor, quiet)
    runs = [Run(path) for path in placed]
    if failed:
        raise FailedRuns(f"{len(failed)} of {len(runs)} runs failed. See {failed[0]}", runs)
    return runs


def _plan(given: dict[str, Any], point: Point) -> "Plan":
    """With the environment made once, so that a mistaken keyword or sensor is refused now."""
    from gridworld_sensors.training import config, schema
    from gridworld_sensors.training.plan import Plan

    try:
        for key, value in point.items():
            given = config.merged(given, config.checked(settings_at(key, value, schema.KEYS)))
        plan = Plan.of(given)
        plan = replace(plan, config=config.with_absolute_paths(plan.config))  # a worker may be elsewhere
        with plan.setup.open(1):
            return plan
    except (TypeError, ValueError) as error:
        if not point:
            raise
        hints = [f". The algorithm's is algorithm.{key}" for key in point if key in schema.SETTINGS]
        raise ValueError(f"with {label_of(point)}: {error}{''.join(hints)}") from error


def _name(point: Point) -> str:
    """Of its folder. A hash keeps apart those that a file system would refuse, or take for the same."""
    label = ",".join(f"{key}={text_of(value)}" for key, value in point.items() if key != "seed")
    name = re.sub(r"[^\w.,=+-]|\.$", "_", label, flags=re.ASCII)[:NAME_LENGTH]
    return name if name == label.lower() else f"{name}-{zlib.crc32(label.encode()):08x}"


def _require_same(plan: "Plan", out: Path) -> None:
    from gridworld_sensors.training import config

    if not (out / folder.CONFIG).exists():
        return
    saved, asked = config.read(out / folder.CONFIG), plan.config
    changed = sorted(key for key in {*saved, *asked} - {"device"} if saved.get(key) != asked.get(key))
    if (out / folder.SETTINGS).exists():
        earlier, now = Run(out).settings["keywords"], plan.setup.keywords
        if any(earlier.get(key) != now.get(key) for key in ("text", "map_text")):
            changed.append("scene")
    if changed:
        raise FileExistsError(
            f"{out} holds a run with other settings: {', '.join(changed)}. Choose another --out, or add "
            "--overwrite."
        )


def _train(plans: Mapping[Path, "Plan"], root: Path, jobs: int, executor: Any, quiet: bool) -> list[Path]:
    """Those that are not finished. Returns the files with the failures' tracebacks."""
    from gridworld_sensors.experiments import workers
    from gridworld_sensors.experiments.jobs import Job, store
    from gridworld_sensors.training.logs import progress_bar

    left, failed, far = [path for path in plans if not Run(path).is_finished], [], executor is not None
    left.sort(key=lambda path: plans[path].config["seed"])  # so that a part of the sweep covers every point
    calls = (
        (plans[path].setup.env_id, Job(plans[path], path, (path / folder.CHECKPOINT).exists(), far))
        for path in left
    )
    if left and not quiet:
        print(f"Training {len(left)} of {len(plans)} runs in {root}.", end=" ")
        print(f"If this stops: gridworld-sensors train --resume {root}", flush=True)
    bar = progress_bar(len(plans), len(plans) - len(left), unit="run", disable=quiet or not left)
    with bar, contextlib.closing(workers.outcomes(calls, jobs, executor)) as outcomes:
        for index, outcome in outcomes:
            path = left[index]
            if isinstance(outcome, workers.Failure):
                path.mkdir(parents=True, exist_ok=True)
                folder.save_text(path / folder.ERROR, outcome.trace)
                failed.append(path / folder.ERROR)
                bar.write(f"{path} failed: {outcome.cause}", sys.stderr)
            else:
                if far:
                    store(path, outcome)
                (path / folder.ERROR).unlink(missing_ok=True)
            bar.update()
    return failed
