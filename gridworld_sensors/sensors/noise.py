"""Gaussian noise on what a sensor has measured."""

import functools
import statistics
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import Entries, helper, kernel
from gridworld_sensors.compiling.chains import Call
from gridworld_sensors.sensors.detect.draws import BITS, Stream, key_of, normal
from gridworld_sensors.sensors.view import View

NO_KEYS = np.empty((0, 0), np.uint64)


class Noise(NamedTuple):
    """How a sensor's frame is disturbed, taken as rows: a buffer's, or cells, pixels or rays."""

    deviations: np.ndarray  # (columns,), which are 0 for flags
    bounds: np.ndarray  # (2, columns)
    padded: bool = False  # whether a row of zeros stands for nothing, and so stays exact
    miss: int = -1  # the column of a flag that says the same

    def sparing(self, flags: list[bool], first: int = 0) -> "Noise":
        """This noise, with none where `flags` is true. They stand for the columns from `first` on."""
        deviations = self.deviations.copy()
        deviations[first : first + len(flags)][flags] = 0
        return self._replace(deviations=deviations)

    def add(self, sensor: str, view: View, out: np.ndarray, keys: np.ndarray = NO_KEYS) -> None:
        """Add it to a frame. `keys`, (observers, rows), take the place of this step's."""
        _ADD[out.itemsize == 1](*self._arguments(sensor, view, out, keys))

    def adding(self, sensor: str, view: View, out: np.ndarray) -> Call:
        """The same as a link."""
        return Call(_ADD, self._arguments(sensor, view, out, NO_KEYS), variant=out.itemsize == 1)

    def _arguments(self, sensor: str, view: View, out: np.ndarray, keys: np.ndarray) -> tuple:
        rows = out.reshape(len(out), -1, len(self.deviations))
        return view.records, view.stream(sensor, "noise"), keys, quantiles(), self[:], rows


def checked_noise(sensor: str, noise: Any, columns: int) -> float | tuple[float, ...]:
    """The setting in its plain form: one number, or one for each column."""
    what = f"the noise of sensor {sensor!r}"
    if isinstance(noise, str | dict) or not isinstance(noise, Iterable):
        return validation.number(what, noise, low=0)
    each = tuple(validation.number(what, value, low=0) for value in noise)
    if len(each) != columns:
        raise ValueError(f"{what} must be one number, or one for each of {columns} columns, not {len(each)}")
    return each if any(each) else 0.0


@functools.cache
def quantiles() -> np.ndarray:
    """Of the standard normal distribution, in the middle of each of 2 ** BITS equal shares."""
    shares = (np.arange(1 << BITS) + 0.5) / (1 << BITS)
    return np.array(list(map(statistics.NormalDist().inv_cdf, shares.tolist())), np.float32)


@helper
def _is_blank(row: np.ndarray) -> bool:
    blank = True
    for column in range(len(row)):
        blank &= row[column] == 0
    return blank


@kernel
def _add(
    observers: np.ndarray, stream: Stream, keys: np.ndarray, table: np.ndarray, noise: Noise, out: np.ndarray
) -> None:
    """Disturb `out`, of shape (observers, rows, columns), within its bounds. Bytes are rounded."""
    deviations, bounds, padded, miss = noise
    columns, half = out.shape[2], 0.5 * (out.itemsize == 1)
    for index in range(len(out)):
        key = key_of(observers[index], stream[0], stream[1])
        for k in range(out.shape[1]):
            row, first = out[index, k], k * columns
            if (padded and _is_blank(row)) or (miss >= 0 and row[miss]):
                continue
            if len(keys):
                key, first = keys[index, k], 0
            for column in range(columns):
                if deviations[column]:
                    value = row[column] + deviations[column] * normal(key, first + column, table)
                    row[column] = min(max(value, bounds[0, column]), bounds[1, column]) + half


_ADD = Entries(_add)
