"""A game's own measures: the numbers in its `info`, at an episode's end and as a mean over it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gridworld_sensors.core.results import RESERVED, RESERVED_PREFIXES

FINAL, MEAN = "final/", "mean/"


def is_measure(column: str) -> bool:
    return column.startswith((FINAL, MEAN))


def _is_own(key: str) -> bool:
    """Success has a column already."""
    return not (key in RESERVED or key.startswith(RESERVED_PREFIXES) or key == "is_success")


def numbers_in(info: Mapping[Any, Any], prefix: str = "") -> dict[str, float]:
    """Those of one agent's `info`. One in a nested dict goes by its path, such as "inventory/wood"."""
    found: dict[str, float] = {}
    for key, value in info.items():
        if not _is_own(name := f"{prefix}{key}"):
            continue
        if isinstance(value, Mapping):
            found |= numbers_in(value, f"{name}/")
        elif isinstance(value, int | float) or (
            isinstance(value, np.ndarray | np.generic) and not value.shape and value.dtype.kind in "biuf"
        ):
            found[name] = float(value)
    return found


class Measures:
    """Counts only the steps in which an agent played and the game gave it a finite value."""

    def __init__(self, worlds: int, rows: int) -> None:
        self.worlds, self.rows = worlds, rows
        self.kept: dict[str, np.ndarray] = {}  # the latest value, the sum and the count: (3, rows)

    def add(self, info: Mapping[str, Any], done: np.ndarray, played: np.ndarray) -> None:
        """Count a step of a batch that resets in the same step."""
        final = info.get("final_info", {})
        for key in filter(_is_own, {**info, **final}):
            if np.ndim(final.get(key, info.get(key))) != 1:
                continue
            values = np.where(done, final.get(key, np.nan), info.get(key, np.nan))
            if key not in self.kept:
                self.kept[key] = np.zeros((3, self.rows))
            latest, total, count = self.kept[key]
            counted = played & np.isfinite(values)
            np.copyto(latest, values, where=counted)
            np.add(total, values, out=total, where=counted)
            count += counted

    def take(self, ended: np.ndarray) -> list[dict[str, float]]:
        """Those of each world that has ended, as means over its agents."""
        episodes: list[dict[str, float]] = [{} for _ in ended]
        for key, kept in self.kept.items():
            by_world = kept.reshape(3, self.worlds, -1)
            latest, total, count = by_world[:, ended]
            by_world[:, ended] = 0
            agents = np.count_nonzero(count, axis=1)
            finals, means = np.sum([latest, total / count.clip(1)], axis=2) / agents.clip(1)
            for index in np.flatnonzero(agents):
                episodes[index] |= {FINAL + key: float(finals[index]), MEAN + key: float(means[index])}
        return episodes
