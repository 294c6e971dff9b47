"""Showing what a sensor saw some steps ago."""

import numpy as np

from gridworld_sensors.compiling import Entries, kernel
from gridworld_sensors.sensors.spec import ObservationSpec


def empty_queue(spec: ObservationSpec, delay: int) -> dict[str, np.ndarray]:
    """One observer's ring of frames: the one that is shown, and those that wait."""
    return {
        "frames": np.broadcast_to(np.zeros((), spec.dtype), (delay + 1, *spec.frame_shape)),
        "dropped": np.zeros(delay + 1, np.int64),
        "shown": np.zeros((), np.int64),
    }


@kernel
def _exchange(
    rows: np.ndarray, shown: np.ndarray, ring: np.ndarray, advance: bool, values: np.ndarray
) -> None:
    """Swap `values`, (observers, bytes), for those to show. `ring` is (all observers, delay + 1, bytes)."""
    for k in range(len(rows)):
        frames, own = ring[rows[k]], values[k]
        spent, next = frames[shown[rows[k]] % len(frames)], frames[(shown[rows[k]] + advance) % len(frames)]
        for byte in range(len(own) if advance else 0):
            spent[byte] = own[byte]
        for byte in range(len(own)):
            own[byte] = next[byte]


_EXCHANGE = Entries(_exchange)


def delay(
    queue: dict[str, np.ndarray], rows: slice | np.ndarray, peek: bool, frame: np.ndarray, dropped: object
) -> np.ndarray | None:
    """Queue a `frame`, and turn it into the one that is due. Returns that one's count of dropped rows."""
    shown = queue["shown"]
    numbers = np.arange(*rows.indices(len(shown))) if isinstance(rows, slice) else np.array(rows, np.int64)
    counts = None if dropped is None else np.array(dropped, np.int64)
    for ring, values in (queue["frames"], frame), (queue["dropped"], counts):
        if values is not None:
            ring = ring.reshape(*ring.shape[:2], -1).view(np.uint8)
            _EXCHANGE[False](numbers, shown, ring, not peek, values.reshape(len(values), -1).view(np.uint8))
    if not peek:
        shown[rows] += 1
    return counts
