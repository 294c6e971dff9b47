"""`gs.compare`."""

import contextlib
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gridworld_sensors import registration, validation
from gridworld_sensors.experiments import grouping
from gridworld_sensors.experiments.comparison import AXES, Comparison, Group, measure_of
from gridworld_sensors.experiments.conditions import evaluate_at
from gridworld_sensors.experiments.points import Point, points_of
from gridworld_sensors.training.run import Run
from gridworld_sensors.training.train import LIBRARIES


def compare(
    runs: str | os.PathLike | Iterable[str | os.PathLike],
    over: Mapping[str, Iterable[Any]] | None = None,
    *,
    measure: str | None = None,
    axis: str = "steps",
    episodes: int | None = None,
    sample: bool = False,
    jobs: int = 1,
) -> Comparison:
    """Group finished runs of one game by the settings in which they differ, and estimate over their seeds.

    It reads each run's final table. With `over`, `episodes` or `sample`, it evaluates each model again.

    Args:
        runs: A folder that has runs at any depth, or a list of such folders or of runs.
        over: A sweep to evaluate every model at, such as `{"*.noise": [0, 0.1]}`. The figure then has the
            first key along its axis.
        measure: A column of the table. By default it is "score", or "aim" if a run has no score.
        axis: That of the learning curves: "steps" or "seconds".
        episodes: As for `evaluate`.
        sample: As for `evaluate`.
        jobs: How many processes evaluate at once.
    """
    validation.require_extra("train", "scipy", "matplotlib")
    validation.one_of("axis", axis, AXES)
    places = [runs] if isinstance(runs, str | os.PathLike) else runs
    groups, defaults = grouping.grouped(grouping.finished_runs(places))
    every = [run for _, group in groups for run in group]
    points = points_of({} if over is None else over, len(every))
    rows = {(run, 0): run.results["trained"] for run in every}
    if over or episodes is not None or sample:
        if measure is not None:  # a misspelt one is refused before the work
            validation.one_of("measure", measure, {key for row in rows.values() for key in row})
        rows = _evaluated(every, points, {"episodes": episodes, "sample": sample}, jobs)
    measure = measure_of(list(rows.values()), measure)
    names = {key: f"{key} in the test" if key in groups[0][0] else key for key in points[0]}
    compared = [
        Group(
            settings | {names[key]: value for key, value in point.items()},
            [float(rows[run, index][measure]) for run in group],
            group,
        )
        for settings, group in groups
        for index, point in enumerate(points)
    ]
    return Comparison(compared, measure, axis, next(iter(names.values()), None), defaults)


def _evaluated(
    runs: Sequence[Run], points: Sequence[Point], arguments: Mapping[str, Any], jobs: int
) -> dict[tuple[Run, int], dict[str, Any]]:
    """The trained row of each run at the index of each point. The first failure ends it."""
    validation.require_extra("train", "joblib", *LIBRARIES)
    from gridworld_sensors.experiments import workers
    from gridworld_sensors.policies.model import ModelPolicy
    from gridworld_sensors.storage.runs import current_record
    from gridworld_sensors.training.logs import progress_bar

    record = current_record(ModelPolicy(runs[0]))
    registration.register_from(record["env"], record.get("source", {}))
    cells, rows = [(run, index) for run in runs for index in range(len(points))], {}
    calls = (
        (record["env"], functools.partial(_trained_row, points[index], {"policy": run, **arguments}))
        for run, index in cells
    )
    outcomes = workers.outcomes(calls, validation.whole("jobs", jobs, 2**31 - 1))
    with progress_bar(len(cells), 0, unit="test", leave=False) as bar, contextlib.closing(outcomes):
        for number, outcome in outcomes:
            if isinstance(outcome, workers.Failure):
                raise ValueError(f"cannot evaluate {cells[number][0].folder}: {outcome.cause}")
            rows[cells[number]] = outcome
            bar.update()
    return rows


def _trained_row(point: Point, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return evaluate_at(point, arguments)["trained"]
