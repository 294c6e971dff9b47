"""Putting encoded bodies into cells and rows, and holding every value to its bounds."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from gridworld_sensors.compiling import Entries, helper, kernel
from gridworld_sensors.compiling.chains import Call, Link, Prefix
from gridworld_sensors.geometry.arrays import read_only
from gridworld_sensors.sensors.in_place import guarded
from gridworld_sensors.sensors.spec import ObservationSpec
from gridworld_sensors.sensors.view import Seen, View

ASSIGN, ADD, RAISE = range(3)
Fold = Callable[[np.ndarray, np.ndarray], Any]


def bounds_of(spec: ObservationSpec) -> np.ndarray:
    """Low and high for each channel of one frame: (2, channels)."""
    return np.array([spec.low, spec.high], np.float32)[:, : spec.frame_shape[-1]].copy()


@kernel
def _paint(
    sightings: np.ndarray,
    marks: np.ndarray,
    values: np.ndarray,
    how: int,
    bounds: np.ndarray,
    out: np.ndarray,
) -> int:
    """Put each mark's `values` into `out`, of shape (observers, cells, channels).

    If `values` lacks a channel, the first gets 1. Returns 0, or ~m if mark m leaves the bounds.
    """
    channels = values.shape[1]
    lead, checked = out.shape[2] - channels, -1
    for m in range(len(marks)):
        sighting, cell = marks[m].sighting, marks[m].cell
        observer = sightings[sighting].observer
        if lead:
            out[observer, cell, 0] = 1
        for channel in range(channels):
            value, before = (
                values[sighting, channel],
                out[observer, cell, lead + channel] if how else np.float32(0),
            )
            out[observer, cell, lead + channel] = max(value, before) if how == RAISE else value + before
        if how == ADD and not _fits(out[observer, cell], bounds):
            return ~m
        if how == ASSIGN and sighting != checked and not _fits(values[sighting], bounds[:, lead:]):
            return ~m
        checked = sighting
    return 0


@helper
def _fits(row: np.ndarray, bounds: np.ndarray) -> bool:
    fits = True
    for channel in range(len(row)):
        fits &= (bounds[0, channel] <= row[channel]) & (row[channel] <= bounds[1, channel])
    return fits


@kernel
def _first_outside(rows: np.ndarray, bounds: np.ndarray) -> int:
    for row in range(len(rows)):
        if not _fits(rows[row], bounds):
            return ~row
    return 0


_PAINT, _FIRST_OUTSIDE = Entries(_paint), Entries(_first_outside)


def _refuse(sensor: Any, row: np.ndarray, bounds: np.ndarray, about: str = "") -> NoReturn:
    channel = int(np.argmin((bounds[0] <= row) & (row <= bounds[1])))
    low, high = bounds[:, channel]
    name = sensor.spec.channels[channel - len(row)]
    problem = (
        "NaN" if np.isnan(row[channel]) else f"{row[channel]:g}, outside its bounds of {low:g} to {high:g},"
    )
    raise ValueError(f"sensor {sensor.name!r} got {problem} in channel {name!r}{about}")


def check_bounds(sensor: Any, out: np.ndarray, bounds: np.ndarray, about: str = "") -> None:
    rows = out if out.ndim == 2 else out.reshape(-1, out.shape[-1])
    row = _FIRST_OUTSIDE[rows.itemsize == 1](rows, bounds)
    if row < 0:
        _refuse(sensor, rows[~row], bounds, about)


def checking_bounds(sensor: Any, rows: np.ndarray) -> Link:
    """The same as a link, for float32 of shape (rows, channels)."""
    return Call(_FIRST_OUTSIDE, (rows, sensor._bounds), lambda: check_bounds(sensor, rows, sensor._bounds))


def paint(
    sensor: Any, seen: Seen, marks: np.ndarray, combine: str | Fold, out: np.ndarray, values: Any = None
) -> None:
    """Encode what was seen, unless its `values` are given, into `out`: (observers, cells, channels)."""
    values, bounds = sensor._encoder.rows(sensor.name, seen) if values is None else values, sensor._bounds
    if callable(combine):
        return _fold(sensor, seen, marks, values, combine, out)
    stray = _PAINT[False](seen.records, marks, values, ADD if combine == "sum" else ASSIGN, bounds, out)
    if stray < 0:
        sighting, cell = marks[~stray].item()
        _refuse(sensor, out[seen.observer[sighting], cell], bounds, _about(seen, sighting))
    if combine == "max":  # now that each cell holds some body's values, zero takes no part
        _PAINT[False](seen.records, marks, values, RAISE, bounds, out)


def painting(
    sensor: Any,
    view: View,
    found: Callable[[], tuple[np.ndarray, np.ndarray]],
    counts: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
    rotate: bool = True,
) -> list[Link]:
    """`paint` as links, after a link that fills sightings and marks, and counts them.

    `found` gives those two lists, which that link may replace. The closest body wins a cell.
    """
    values = np.empty((0, len(sensor._encoder.channels)), np.float32)

    def encoding() -> tuple:
        nonlocal values
        sightings = read_only(found()[0])
        if len(values) != len(sightings):
            values = np.empty((len(sightings), values.shape[1]), np.float32)
        return view.records, Prefix(sightings, counts[0]), values

    def marking() -> tuple:
        return read_only(found()[0]), Prefix(found()[1], counts[1]), values, ASSIGN, sensor._bounds, out

    def in_python() -> None:
        sightings, marks = (each[: count[0]] for each, count in zip(found(), counts, strict=True))
        paint(sensor, Seen(view, sightings, sensor.tags, rotate), marks, "closest", out)

    if not sensor._encoder.is_per_body:
        return [Link(in_python)]
    return [sensor._encoder.function.link(view.world, encoding), Call(_PAINT, marking, in_python)]


def _fold(
    sensor: Any, seen: Seen, marks: np.ndarray, values: np.ndarray, fold: Fold, out: np.ndarray
) -> None:
    observers, fold = seen.observer.tolist(), guarded(f"`combine` of sensor {sensor.name!r}", fold, 0)
    for sighting, index in marks.tolist():
        cell = out[observers[sighting], index]
        result = fold(cell, values[sighting].copy())
        if result is not None:
            if np.shape(result) != cell.shape:
                raise ValueError(
                    f"`combine` of sensor {sensor.name!r} returned shape {np.shape(result)}, not {cell.shape}"
                )
            cell[:] = result
        check_bounds(sensor, cell, sensor._bounds, _about(seen, sighting))


def _about(seen: Seen, sighting: int) -> str:
    return f" for a body tagged {seen.tags[seen.records['tag'][sighting]]!r}"
