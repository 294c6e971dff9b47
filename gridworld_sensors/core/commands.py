"""Between commands and what a task's `act`, `script` and `action_mask` take and return.

The commands of a step are one array, (worlds, agents, width), with columns for every behaviour's controls.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import Entries, kernel
from gridworld_sensors.core.actions import ActionCodec, side_by_side
from gridworld_sensors.core.results import by_agent
from gridworld_sensors.rules.controls import Choice, Control
from gridworld_sensors.rules.declarations import MOVE, controls_of, overrides
from gridworld_sensors.rules.task import Task

DRIVE = ("forward", "turn", "side")  # in the order in which physics takes them


class Commands:
    def __init__(self, task: Task) -> None:
        layout = task.scene.layout
        self.bare = task.actions is None
        self.slots = {behaviour: layout.groups[behaviour] for behaviour in layout.behaviours}
        self.controls = controls_of(task)
        self.kinds: dict[str, Control] = {}
        for controls in self.controls.values():
            for name, control in controls.items():
                if type(self.kinds.setdefault(name, control)) is not type(control):
                    raise TypeError(
                        f"control {name!r} must be of one kind in all behaviours, or have two names"
                    )
                if name in DRIVE and isinstance(control, Choice) and not overrides(task, "act"):
                    raise TypeError(
                        f"{name!r} drives the body, so it must be an Axis, unless `act` turns it into one"
                    )
        self.columns = side_by_side({name: control.width for name, control in self.kinds.items()})
        self.width = sum(control.width for control in self.kinds.values())
        self.agents = layout.agents.stop
        self._most_values = {  # that a control has in any behaviour
            name: max(len(each[name].labels) for each in self.controls.values() if name in each)
            for name in self.kinds
        }

    def codec(self, behaviour: str, continuous: bool) -> ActionCodec:
        return ActionCodec(self.controls[behaviour], self.columns, continuous)

    def to_task(self, commands: np.ndarray) -> Any:
        """What `act` gets."""
        if self.bare:
            return commands
        return {
            name: control.to_task(commands[..., self.columns[name]]) for name, control in self.kinds.items()
        }

    def drive(self, returned: Any, commands: np.ndarray) -> np.ndarray:
        """What physics takes, from what `act` returned for `commands`."""
        if returned is commands:
            return _clipped("act", commands, math.inf)
        if self.bare:
            return self._pairs("act", returned, len(commands))
        values = self._entries("act", returned, len(commands), [*self.kinds, *DRIVE])
        drive = np.zeros((len(commands), self.agents, len(DRIVE)))
        for column, name in enumerate(DRIVE):
            if name in values:
                drive[..., column] = values[name]
        return _clipped("act", drive)

    def from_script(self, returned: Any, worlds: int) -> np.ndarray:
        if self.bare:
            return self._pairs("script", returned, worlds)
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

    def mask(self, returned: Any, worlds: int, codec: ActionCodec) -> np.ndarray:
        """A behaviour's branches side by side, for every agent: (worlds, agents, values of all branches)."""
        allowed = np.empty((worlds, self.agents, len(codec.table)), bool)
        allowed.fill(True)
        if returned is None:
            return allowed
        for name, mask in ({MOVE: returned} if self.bare else _as_dict("action_mask", returned)).items():
            validation.one_of("control in what `action_mask` returned:", name, self.kinds)
            mask, shape = np.asarray(mask), (worlds, self.agents, self._most_values[name])
            if mask.shape != shape:
                where = "" if self.bare else f" for {name!r}"
                raise ValueError(f"a task's `action_mask` returned shape {mask.shape}{where}, not {shape}")
            if branch := codec.branches.get(name):
                allowed[..., branch] = mask[..., : branch.stop - branch.start]
        return allowed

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
