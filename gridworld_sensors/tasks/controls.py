"""Between actions, as an action space has them, and commands."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld_sensors import validation

_WHOLE = (int, np.integer)


class Controls:
    def __init__(self, moves: Mapping[str, Sequence[float]], continuous: bool) -> None:
        if not isinstance(moves, Mapping) or not moves:
            raise TypeError(f'`moves` must be a dict by name, such as {{"forward": (1, 0)}}, not {moves!r}')
        self.continuous = validation.flag("continuous", continuous)
        self.table = np.array([validation.point(f"move {name!r}", move) for name, move in moves.items()])
        self.space: spaces.Box | spaces.Discrete = (
            spaces.Box(-1, 1, (2,), np.float32) if continuous else spaces.Discrete(len(moves))
        )

    def commands(self, actions: Any, batch: tuple[int, ...]) -> np.ndarray:
        """Commands of shape (*batch, 2), from actions that are checked first. Finite ones are clipped."""
        if isinstance(actions, _WHOLE) and not (batch or self.continuous) and 0 <= actions < len(self.table):
            return self.table[int(actions)].copy()
        actions = np.asarray(actions)
        shape = (*batch, 2) if self.continuous else batch
        if actions.shape != shape:
            raise ValueError(
                f"the action has shape {actions.shape}, but {self.space} needs shape {shape} here"
            )
        if actions.dtype.kind not in "iuf":
            raise TypeError(f"the action must be numbers from {self.space}, not {actions!r}")
        if actions.dtype.kind == "f" and not np.isfinite(actions).all():
            raise ValueError(f"the action holds NaN or infinity: {actions}")
        if self.continuous:
            return actions.astype(float).clip(-1, 1)
        low, high = actions.min(), actions.max()
        if low < 0 or high >= len(self.table) or actions.dtype.kind == "f":
            unknown = low if low < 0 else high
            raise ValueError(
                f"unknown action {unknown}: {self.space} takes an int from 0 to {len(self.table) - 1}"
            )
        return self.table.take(actions.astype(np.intp, copy=False), axis=0)

    def actions(self, commands: np.ndarray) -> np.ndarray:
        """The actions that come nearest to some commands, of shape (..., 2)."""
        if self.continuous:
            return commands.clip(-1, 1).astype(np.float32)
        return ((commands[..., None, :] - self.table) ** 2).sum(axis=-1).argmin(axis=-1)
