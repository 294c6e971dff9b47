"""A behaviour's controls as the trainer's actions: some continuous values, and some branches."""

from collections.abc import Sequence

import numpy as np

from gridworld_sensors.adapters.mlagents.messages import Message
from gridworld_sensors.policies.policy import Request
from gridworld_sensors.rules.controls import Button, Choice


class WireActions:
    """Every control is a branch, unless the actions are continuous: then only buttons and choices are."""

    def __init__(self, request: Request) -> None:
        self._codec = codec = request.codec
        self._branches = [
            name
            for name, control in codec.controls.items()
            if not codec.continuous or isinstance(control, Button | Choice)
        ]
        self._sizes = [len(codec.controls[name].labels) for name in self._branches]
        axes = [codec.box_columns[name] for name in codec.controls if name not in self._branches]
        self._columns = [column for each in axes for column in range(each.start, each.stop)]

    def describe(self, spec: Message) -> None:
        """Fill in an ActionSpec message."""
        spec.continuous, spec.branches = len(self._columns), len(self._branches)
        spec.branch_sizes.extend(self._sizes)

    def forbidden(self, request: Request) -> np.ndarray | None:
        """The trainer's mask: its branches side by side, and True where ours is False."""
        if request.branch_mask is None or not self._branches:
            return None
        return ~np.hstack([request.branch_mask[:, self._codec.branches[name]] for name in self._branches])

    def read(self, actions: Sequence[Message], request: Request, name: str) -> np.ndarray:
        """Action messages as actions of the request's space."""
        for agent, action in zip(request.agents, actions, strict=True):
            if (len(action.discrete), len(action.continuous)) != (len(self._branches), len(self._columns)):
                raise ValueError(
                    f"the trainer sent {len(action.discrete)} discrete and {len(action.continuous)} "
                    f"continuous values for agent {agent} of {name}, which takes {len(self._branches)} and "
                    f"{len(self._columns)}"
                )
        codec, shape = self._codec, (len(actions), *self._codec.space.shape)
        chosen = np.array([list(action.discrete) for action in actions], np.int64)
        if not codec.continuous:
            return chosen.reshape(shape)
        box = np.zeros(shape, np.float32)
        box[:, self._columns] = [list(action.continuous) for action in actions]
        for control, size, values in zip(self._branches, self._sizes, chosen.T, strict=True):
            if stray := [value for value in values if not 0 <= value < size]:
                raise ValueError(
                    f"the trainer sent the unknown action {stray[0]} for control {control!r} of {name}"
                )
            box[:, codec.box_columns[control]] = codec.controls[control].to_box(values[:, None])
        return box
