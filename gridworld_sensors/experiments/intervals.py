"""Estimates over seeds, with 95% confidence intervals.

They rest on Student's t. A bootstrap of five seeds would hold the true mean only about 84 times in 100.
"""

from typing import Any, NamedTuple

import numpy as np

CONFIDENCE = 0.95
POINTS = 200  # of a curve


class Estimate(NamedTuple):
    """The ends of its interval are None for one seed."""

    value: Any
    low: Any = None
    high: Any = None


def mean(values: Any) -> Estimate:
    """Along the first axis, which has the seeds."""
    from scipy import stats

    values = np.asarray(values, float)
    middle = values.mean(axis=0)
    if len(values) == 1:
        return Estimate(middle.tolist())
    half = (
        stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1) * values.std(axis=0, ddof=1) / len(values) ** 0.5
    )
    return Estimate(*np.array([middle, middle - half, middle + half]).tolist())


def interquartile_mean(values: Any) -> Estimate:
    """Without the lowest and the highest quarter, rounded down. The interval is Tukey and McLaughlin's."""
    from scipy import stats

    if len(values) < 4:  # none is left out
        return mean(values)
    ends = stats.mstats.trimmed_mean_ci(np.asarray(values, float), limits=(0.25, 0.25), alpha=1 - CONFIDENCE)
    return Estimate(float(stats.trim_mean(values, 0.25)), *map(float, ends))


def aligned(curves: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Curves of (x, y) rows on one grid, where all have begun and none has ended: (grid,), (curves, grid)."""
    if all(map(len, curves)):
        start, end = max(curve[0, 0] for curve in curves), min(curve[-1, 0] for curve in curves)
    if not all(map(len, curves)) or start > end:
        return np.empty(0), np.empty((len(curves), 0))
    grid = np.linspace(start, end, POINTS if start < end else 1)
    return grid, np.array([np.interp(grid, *curve.T) for curve in curves])
