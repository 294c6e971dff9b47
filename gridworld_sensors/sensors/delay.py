"""Showing what a sensor saw some steps ago."""

from typing import Any

import numpy as np

from gridworld_sensors.compiling import Entries, kernel
from gridworld_sensors.compiling.chains import Call
from gridworld_sensors.sensors.spec import ObservationSpec

_NONE = np.empty(0, np.int64)


def empty_queue(spec: ObservationSpec, delay: int) -> dict[str, np.ndarray]:
    """One observer's ring of frames: the one that is shown, and those that wait."""
    return {
        "frames": np.broadcast_to(np.zeros((), spec.dtype), (delay + 1, *spec.frame_shape)),
        "dropped": np.zeros(delay + 1, np.int64),
        "shown": np.zeros((), np.int64),
    }


@kernel
def _exchange(
    queue: tuple[np.ndarray, ...],
    first: int,
    rows: np.ndarray,
    advance: bool,
    frame: np.ndarray,
    counts: np.ndarray,
) -> None:
    """`frame` is (observers, bytes), and they are some `rows` of the queue, or else those from `first` on."""
    rings, dropped, shown = queue
    for k in range(len(frame)):
        row = rows[k] if len(rows) else first + k
        spent = shown[row] % dropped.shape[1]
        due = shown[row] = (spent + advance) % dropped.shape[1]
        own, ring = frame[k], rings[row]
        for byte in range(len(own) if advance else 0):
            ring[spent * len(own) + byte] = own[byte]
        for byte in range(len(own)):
            own[byte] = ring[due * len(own) + byte]
        if len(counts):
            if advance:
                dropped[row, spent] = counts[k]
            counts[k] = dropped[row, due]


_EXCHANGE = Entries(_exchange)


def delay(
    queue: dict[str, np.ndarray], rows: slice | np.ndarray, peek: bool, frame: np.ndarray, dropped: Any
) -> np.ndarray | None:
    """Queue a `frame`, and turn it into the one that is due. Returns that one's count of dropped rows."""
    first, listed = (rows.start or 0, _NONE) if isinstance(rows, slice) else (0, np.array(rows, np.int64))
    counts = _NONE if dropped is None else np.array(dropped, np.int64)
    _EXCHANGE[False](_arrays(queue), first, listed, not peek, _bytes(frame), counts)
    return None if dropped is None else counts


def delaying(queue: dict[str, np.ndarray], frame: np.ndarray, dropped: np.ndarray | None) -> Call:
    """The same as a link, for all rows. It changes `dropped` in place."""
    return Call(
        _EXCHANGE, (_arrays(queue), 0, _NONE, True, _bytes(frame), _NONE if dropped is None else dropped)
    )


def _arrays(queue: dict[str, np.ndarray]) -> tuple[np.ndarray, ...]:
    return _bytes(queue["frames"]), queue["dropped"], queue["shown"]


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.ndarray((len(values), values.nbytes // max(len(values), 1)), np.uint8, values)
