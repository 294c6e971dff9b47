"""Decisions made elsewhere, in one exchange a step for all the agents that wait."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gridworld_sensors import validation
from gridworld_sensors.policies.policy import Policy, Request


class Communicator(ABC):
    """Carries requests to whoever decides, and actions back. Any number of RemotePolicies may share one."""

    def subscribe(self, request: Request) -> None:  # noqa: B027
        """Hear of each side, once, by way of its first `request`."""

    @abstractmethod
    def exchange(self, waiting: Mapping[str, Request], ended: Sequence[Request]) -> Mapping[str, ArrayLike]:
        """For each side in `waiting`, an action for each of its agents. It is called once a step.

        A side is a behaviour, or "BEHAVIOUR/TEAM" for one that plays on several teams.
        `ended` holds the last observations and rewards of the episodes that ended since the last exchange.
        """

    def close(self) -> None:  # noqa: B027
        """Release the connection, if there is one. `RemotePolicy.close` calls this."""

    @cached_property
    def _batch(self) -> "_Batch":
        return _Batch(self)

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts a dialogue of its own."""
        return {name: value for name, value in vars(self).items() if name != "_batch"}


class LocalCommunicator(Communicator):
    """Has a `function` in this process decide. It takes {side: Request} and gives {side: actions}."""

    def __init__(self, function: Callable[[Mapping[str, Request]], Mapping[str, ArrayLike]]) -> None:
        if not callable(function):
            raise TypeError(f"LocalCommunicator needs a function, not {function!r}")
        self._function = function

    def exchange(self, waiting: Mapping[str, Request], ended: Sequence[Request]) -> Mapping[str, ArrayLike]:
        return self._function(waiting)


class RemotePolicy(Policy):
    """Leaves its decisions to a communicator. `sensors` and `continuous` are as for an environment."""

    def __init__(
        self, communicator: Communicator, *, sensors: Sequence[Any] | None = None, continuous: bool = False
    ) -> None:
        if not isinstance(communicator, Communicator):
            raise TypeError(
                f"RemotePolicy needs a Communicator, such as a LocalCommunicator, not {communicator!r}"
            )
        self.communicator = communicator
        self.sensors = sensors
        self.continuous = validation.flag("continuous", continuous)

    def request(self, request: Request) -> None:
        self.communicator._batch.add(request)

    def decide(self, request: Request) -> np.ndarray:
        return self.communicator._batch.actions_for(request)

    def close(self) -> None:
        self.communicator.close()


class _Batch:
    """What one communicator has gathered for its next exchange, and the answers from its last."""

    def __init__(self, communicator: Communicator) -> None:
        self.communicator = communicator
        self.checked: dict[str, Request] = {}
        self.waiting: dict[str, Request] = {}
        self.ended: list[Request] = []
        self.answers: dict[str, tuple[Request, np.ndarray]] = {}

    def add(self, request: Request) -> None:
        checked = self.checked.get(request.side)
        if checked is None:
            self.communicator.subscribe(request)
        elif request.sensors is not checked.sensors:
            check_alike(request, checked)
        self.checked[request.side] = request
        if request.ended:
            self.ended.append(request)
        else:
            self.waiting[request.side] = request

    def actions_for(self, request: Request) -> np.ndarray:
        answered, actions = self.answers.pop(request.side, (None, None))
        if answered is request and actions is not None:
            return actions
        self.add(request)  # it may have come without notice
        waiting, ended = self.waiting, self.ended
        self.waiting, self.ended, self.answers = {}, [], {}
        reply = self.communicator.exchange(waiting, ended)
        self.answers = {name: (asked, _actions(reply, asked)) for name, asked in waiting.items()}
        return self.answers.pop(request.side)[1]


def check_alike(request: Request, earlier: Request) -> None:
    """The agents of a request share their sensors, so its first agent stands for them all."""
    agent = f"agent {request.agents[0]} of behaviour {request.side!r}"
    for name in sorted({*request.sensors, *earlier.sensors}):
        own, theirs = (
            r.sensors[name].spec.shape if name in r.sensors else "absent" for r in (request, earlier)
        )
        if own != theirs:
            raise ValueError(
                f"sensor {name!r} of {agent} is {own}, but that of its earlier agents is {theirs}. "
                "All agents of a behaviour need the same sensor shapes. For a curriculum, build the task "
                "with its largest counts, as in `--set tiles=20`."
            )
    if request.action_space != earlier.action_space:
        raise ValueError(
            f"{agent} acts in {request.action_space}, but its earlier agents act in {earlier.action_space}"
        )


def _actions(reply: Mapping[str, ArrayLike], request: Request) -> np.ndarray:
    if not isinstance(reply, Mapping):
        raise TypeError(f"an exchange must return {{behaviour: actions}}, not a {type(reply).__name__}")
    if request.side not in reply:
        raise ValueError(f"the reply has no actions for behaviour {request.side!r}, only {list(reply)}")
    actions = np.array(reply[request.side])
    expected = request.agents.shape + (request.action_space.shape or ())
    if actions.shape != expected:
        raise ValueError(
            f"the reply's actions for behaviour {request.side!r} have shape {actions.shape}, "
            f"but its {len(request.agents)} waiting agents need {expected}"
        )
    return actions
