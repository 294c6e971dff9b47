"""Joining a sensor's latest frames along its channels, oldest first."""

import numpy as np

from gridworld_sensors.compiling import Entries, kernel
from gridworld_sensors.compiling.chains import Call


def stacked(
    frame: np.ndarray, stack: np.ndarray, rows: slice | np.ndarray, peek: bool, out: np.ndarray | None
) -> np.ndarray:
    """Some `rows` of a `stack`, moved on by a `frame`. A `peek` only replaces the last, and keeps nothing."""
    before, width = stack[rows], frame.shape[-1]
    joined = np.empty(before.shape, before.dtype) if out is None else out
    _JOIN[frame.itemsize == 1](
        before.ravel(), frame.ravel(), width, stack.shape[-1], 0 if peek else width, joined.reshape(-1)
    )
    if not peek:
        stack[rows] = joined
    return joined


def stacking(frame: np.ndarray, stack: np.ndarray) -> Call:
    """A link that moves a whole `stack` on, in place."""
    flat, width = stack.reshape(-1), frame.shape[-1]
    arguments = flat, frame.reshape(-1), width, stack.shape[-1], width, flat
    return Call(_JOIN, arguments, variant=frame.itemsize == 1)


@kernel
def _join(before: np.ndarray, frame: np.ndarray, width: int, total: int, shift: int, out: np.ndarray) -> None:
    """All are flat. A cell has `width` channels in the frame, and `total` in the others."""
    older = before[shift:]
    for k in range(len(older)):
        out[k] = older[k]
    for cell in range(len(frame) // width):
        for channel in range(width):
            out[(cell + 1) * total - width + channel] = frame[cell * width + channel]


_JOIN = Entries(_join)
