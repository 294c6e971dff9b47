"""Between one behaviour's actions, as an action space has them, and commands."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld_sensors import validation
from gridworld_sensors.geometry.arrays import read_only
from gridworld_sensors.rules.controls import Control

_MOST_KNOWN = 4096  # actions


class ActionCodec:
    """`columns` places each of the task's controls in a command, which is as wide as all of them together."""

    def __init__(
        self, controls: Mapping[str, Control], columns: Mapping[str, slice], continuous: bool
    ) -> None:
        self.controls, self.columns = controls, columns
        self.continuous = validation.flag("continuous", continuous)
        self.width = max(each.stop for each in columns.values())
        self.sizes = np.array([len(control.labels) for control in controls.values()])
        # Where each control lies in a mask, and in a continuous action.
        self.branches = side_by_side(dict(zip(controls, self.sizes.tolist(), strict=True)))
        self.box_columns = side_by_side({name: control.box_width for name, control in controls.items()})
        self._starts = self.sizes.cumsum() - self.sizes
        self.table = np.zeros((self.sizes.sum(), self.width))  # the command of each value of each branch
        for name, control in controls.items():
            self.table[self.branches[name], columns[name]] = control.table
        self.space: Any
        if continuous:
            self.space = spaces.Box(-1, 1, (sum(c.box_width for c in controls.values()),), np.float32)
        else:
            self.space = (
                spaces.Discrete(self.sizes[0]) if len(controls) == 1 else spaces.MultiDiscrete(self.sizes)
            )
        self._shape, self._known = self.space.shape, dict[Any, np.ndarray]()

    def decode_one(self, action: Any) -> np.ndarray:
        """One agent's command, read-only. A discrete action is checked and decoded only once."""
        if self.continuous:
            return self.decode(action)
        if type(action) not in (int, np.int64):
            action = np.asarray(action)
        key = (action.dtype, action.shape, action.tobytes()) if type(action) is np.ndarray else action
        command = self._known.get(key)
        if command is None:
            command = read_only(self.decode(action))
            if len(self._known) < _MOST_KNOWN:
                self._known[key] = command
        return command

    def decode(self, actions: Any, batch: tuple[int, ...] = ()) -> np.ndarray:
        """Commands of shape (*batch, width), from actions that are checked first. Finite ones are clipped."""
        actions, shape = np.asarray(actions), (*batch, *self._shape)
        if actions.shape != shape:
            parts = f", for {', '.join(self.controls)}" if len(self.controls) > 1 else ""
            raise ValueError(
                f"the action has shape {actions.shape}, but {self.space} needs shape {shape} here{parts}"
            )
        if actions.dtype.kind not in "iuf":
            raise TypeError(f"the action must be numbers from {self.space}, not {actions!r}")
        if actions.dtype.kind == "f" and not np.isfinite(actions).all():
            raise ValueError(f"the action holds NaN or infinity: {actions}")
        if self.continuous:
            commands = np.zeros((*batch, self.width))
            for name, control in self.controls.items():
                commands[..., self.columns[name]] = control.from_box(actions[..., self.box_columns[name]])
            return commands
        if actions.dtype.kind == "f" or np.count_nonzero((actions < 0) | (actions >= self.sizes)):
            raise ValueError(self._refusal(actions))
        if not self._shape:
            return self.table.take(actions.astype(np.intp, copy=False), axis=0)
        return self.table.take(actions.astype(np.intp, copy=False) + self._starts, axis=0).sum(axis=-2)

    def _refusal(self, actions: np.ndarray) -> str:
        rows = actions.reshape(-1, len(self.sizes))
        faults = 2 * ((rows < 0) | (rows >= self.sizes)) + (rows % 1 != 0)
        row, branch = np.unravel_index(faults.argmax(), rows.shape)
        where = f" for control {list(self.controls)[branch]!r}" if self._shape else ""
        return (
            f"unknown action {rows[row, branch]}{where}: {self.space} takes an int from 0 to "
            f"{self.sizes[branch] - 1}{' there' if where else ''}"
        )

    def encode(self, commands: np.ndarray) -> np.ndarray:
        """The actions that come nearest to some commands, of shape (..., width)."""
        parts = [(control, commands[..., self.columns[name]]) for name, control in self.controls.items()]
        if self.continuous:
            return np.concatenate(
                [control.to_box(part) for control, part in parts], axis=-1, dtype=np.float32
            )
        nearest = [
            ((part[..., None, :] - control.table) ** 2).sum(axis=-1).argmin(axis=-1)
            for control, part in parts
        ]
        return np.stack(nearest, axis=-1) if self._shape else nearest[0]


def side_by_side(widths: Mapping[str, int]) -> dict[str, slice]:
    ends = itertools.accumulate(widths.values())
    return {name: slice(end - width, end) for (name, width), end in zip(widths.items(), ends, strict=True)}
