"""Between commands and what a Task's `act`, `script` and `action_mask` take and return."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import Entries, kernel
from gridworld_sensors.core.commands import DRIVE, Commands
from gridworld_sensors.core.results import by_agent
from gridworld_sensors.rules.declarations import MOVE


class ByControl(Commands):
    """For a task with `actions`, whose hooks use dicts by control."""

    def to_task(self, commands: np.ndarray) -> Any:
        """What `act` gets."""
        return {
            name: control.to_task(commands[..., self.columns[name]]) for name, control in self.kinds.items()
        }

    def drive(self, returned: Any, commands: np.ndarray) -> np.ndarray:
        """What physics takes, from what `act` returned for `commands`."""
        values = self._entries("act", returned, len(commands), [*self.kinds, *DRIVE])
        drive = np.zeros((len(commands), self.agents, len(DRIVE)))
        for column, name in enumerate(DRIVE):
            if name in values:
                drive[..., column] = values[name]
        return _clipped("act", drive)

    def from_script(self, returned: Any, worlds: int) -> np.ndarray:
        if isinstance(returned, np.ndarray):  # as `steer` gives
            pairs = self._pairs("script", returned, worlds)
            returned = {"forward": pairs[..., 0], "turn": pairs[..., 1]}
        commands = np.zeros((worlds, self.agents, self.width))
        for name, values in self._entries("script", returned, worlds, list(self.kinds)).items():
            if values.shape != commands.shape[:2]:
                values = np.broadcast_to(values, commands.shape[:2])
            for behaviour, slots in self.slots.items():
                if control := self.controls[behaviour].get(name):
                    what = f"{name!r}, from a task's `script`,"
                    commands[:, slots, self.columns[name].start] = control.from_task(what, values[:, slots])
        return commands

    def mask(self, returned: Any, worlds: int) -> np.ndarray:
        """The branches of all controls side by side: (worlds, agents, values)."""
        allowed = np.ones((worlds, self.agents, sum(self.sizes.values())), bool)
        for name, mask in ({} if returned is None else self._masks(returned)).items():
            validation.one_of("control in what `action_mask` returned:", name, self.kinds)
            if np.shape(mask) != (shape := (worlds, self.agents, self.sizes[name])):
                raise ValueError(
                    f"a task's `action_mask` returned shape {np.shape(mask)} for {name!r}, not {shape}"
                )
            allowed[..., self.branches[name]] = mask
        return allowed

    def _masks(self, returned: Any) -> Mapping[str, Any]:
        return _as_dict("action_mask", returned)

    def _pairs(self, hook: str, returned: Any, worlds: int) -> np.ndarray:
        if type(returned) is not np.ndarray and isinstance(returned, Mapping):
            raise TypeError(f"a task's `{hook}` returned a dict, but the task declares no `actions`")
        if np.shape(returned) != (shape := (worlds, self.agents, 2)):
            raise ValueError(
                f"a task's `{hook}` returned shape {np.shape(returned)}, not (worlds, agents, 2) = {shape}"
            )
        return _clipped(hook, np.array(returned, float, order="C"))

    def _entries(self, hook: str, returned: Any, worlds: int, known: list[str]) -> dict[str, np.ndarray]:
        entries = {}
        for name, values in _as_dict(hook, returned).items():
            validation.one_of(f"control in what `{hook}` returned:", name, known)
            what = f"{name!r}, from a task's `{hook}`,"
            entries[name] = _finite(what, by_agent(what, values, worlds, self.agents))
        return entries


class ByMove(ByControl):
    """For a task with `moves`, whose hooks use one bare array."""

    def to_task(self, commands: np.ndarray) -> Any:
        return commands

    def drive(self, returned: Any, commands: np.ndarray) -> np.ndarray:
        if returned is commands:
            return _clipped("act", commands, math.inf)
        return self._pairs("act", returned, len(commands))

    def from_script(self, returned: Any, worlds: int) -> np.ndarray:
        return self._pairs("script", returned, worlds)

    def _masks(self, returned: Any) -> Mapping[str, Any]:
        return {MOVE: returned}


def _as_dict(hook: str, returned: Any) -> Mapping[str, Any]:
    if not isinstance(returned, Mapping):
        raise TypeError(
            f"with `actions`, `{hook}` must return a dict by control, not {type(returned).__name__}"
        )
    return returned


@kernel
def _clip(commands: np.ndarray, limit: float) -> int:
    """Bring commands within a limit, in place. Returns the index of one that is not finite, or -1."""
    for k in range(commands.size):
        if not math.isfinite(commands.flat[k]):
            return k
        commands.flat[k] = min(max(commands.flat[k], -limit), limit)
    return -1


_CLIP = Entries(_clip)


def _clipped(hook: str, commands: np.ndarray, limit: float = 1.0) -> np.ndarray:
    """`commands` is contiguous float64: (worlds, agents, any)."""
    stray = _CLIP[False](commands, limit)
    if stray >= 0:
        raise _not_finite(f"a task's `{hook}`", np.unravel_index(stray, commands.shape)[1])
    return commands


def _finite(what: str, values: np.ndarray) -> np.ndarray:
    finite = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:
        raise _not_finite(what, np.argwhere(~np.atleast_2d(finite))[0, 1])
    return values


def _not_finite(what: str, agent: Any) -> ValueError:
    return ValueError(f"{what} returned NaN or infinity as a command of agent {agent}")
