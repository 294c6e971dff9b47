"""The dialogue with `mlagents-learn`, or with any `mlagents_envs.UnityEnvironment`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gridworld_sensors.adapters.mlagents import records, side_channels
from gridworld_sensors.adapters.mlagents.actions import WireActions
from gridworld_sensors.adapters.mlagents.connection import Connection
from gridworld_sensors.adapters.mlagents.messages import Command, Message
from gridworld_sensors.core.results import summed
from gridworld_sensors.policies.policy import Request
from gridworld_sensors.policies.remote import check_alike


class ResetRequested(Exception):
    """The trainer answered with a reset in place of actions. Nothing has moved: reset every world."""


class _Side(NamedTuple):
    first: Request  # which all others must be like
    writers: dict[str, records.Writer]
    actions: WireActions


class Trainer:
    """Exchanges with a trainer, from its first reset on, which the constructor waits for.

    `parameters` holds the trainer's latest environment parameters. `png` sends as PNG whatever PNG can hold.
    `names` are the trainer's for some behaviours.
    """

    def __init__(self, connection: Connection, *, seed: int, png: bool, names: Mapping[str, str]) -> None:
        self.parameters: dict[str, side_channels.Parameter] = {}
        self._connection, self._seed, self._png, self._names = connection, seed, png, names
        self._sides: dict[str, _Side] = {}
        self._groups: dict[tuple[int, int], int] = {}  # by (world, team); 0 means no group
        self._earned: dict[int, dict[str, float]] = {}  # by agent, and then by term
        self._send(Message())

    def exchange(self, waiting: Sequence[Request], ended: Sequence[Request]) -> list[np.ndarray]:
        """The actions for each `waiting` request. Those that `ended` hold episodes' last observations."""
        reply = self._send(self._message([*ended, *waiting]))
        if reply.command == Command.RESET:
            self._earned.clear()
            raise ResetRequested
        # Actions carry no ids, and go by order.
        sent, taken, actions = {each.key: each.value.actions for each in reply.behaviours}, Counter[str](), []
        names = list(map(self._wire_name, waiting))
        for name, request in zip(names, waiting, strict=True):
            start, taken[name] = taken[name], taken[name] + len(request.agents)
            actions.append(sent.get(name, ())[start : taken[name]])
        for name, agents in taken.items():
            if (count := len(sent.get(name, ()))) != agents:
                raise ValueError(f"the trainer sent {count} actions for {agents} agents of {name}")
        return [
            self._sides[request.side].actions.read(part, request, name)
            for part, request, name in zip(actions, waiting, names, strict=True)
        ]

    def _name(self, request: Request) -> str:
        return self._names.get(request.behaviour, request.behaviour)

    def _wire_name(self, request: Request) -> str:
        return f"{self._name(request)}?team={request.team}"

    def _send(self, message: Message) -> Message:
        reply = self._connection.exchange(message)
        if reply.command not in list(Command):
            raise ValueError(f"the trainer sent the unknown command {reply.command}")
        self.parameters |= side_channels.read_parameters(reply.side_channel, self._seed)
        return reply

    def _message(self, requests: Sequence[Request]) -> Message:
        message = Message()
        step = message.output.step
        names = dict.fromkeys(map(self._wire_name, requests))
        agents = {name: step.behaviours.add(key=name).value.agents for name in names}
        for request in requests:
            _, writers, actions = self._side(request, message)
            groups, forbidden = self._group_ids(request), actions.forbidden(request)
            records.add_records(agents[self._wire_name(request)], request, writers, groups, forbidden)
        step.side_channel = b"".join(stat for request in requests for stat in self._stats(request))
        return message

    def _side(self, request: Request, message: Message) -> _Side:
        """A new one is announced in `message`, as it counts only along with one of its agents."""
        if side := self._sides.get(request.side):
            if request.sensors is not side.first.sensors:
                check_alike(request, side.first)
            return side
        pictures = [name for name, sensor in request.sensors.items() if len(sensor.spec.shape) == 3]
        if pictures and self._connection.release.startswith("0."):
            raise ConnectionError(
                f"the trainer is mlagents {self._connection.release}, which would read the axes of sensor "
                f"{pictures[0]!r} in another order. Use mlagents 1.1.0, on Python 3.10.12."
            )
        side = self._sides[request.side] = _Side(
            request, records.writers(request, self._png), WireActions(request)
        )
        behaviour = message.output.setup.behaviours.add(name=self._wire_name(request), is_training=True)
        side.actions.describe(behaviour.actions)
        return side

    def _group_ids(self, request: Request) -> list[int]:
        """A team in one world is a group, if the task rewards it as one.

        An agent alone is no group, since PPO and SAC would ignore its share of the team's reward.
        """
        if request.team_reward is None or request.team_size == 1:
            return [0] * len(request.agents)
        groups = self._groups
        return [
            groups.setdefault((world, request.team), len(groups) + 1) for world in request.worlds.tolist()
        ]

    def _stats(self, request: Request) -> Iterator[bytes]:
        """Add up each agent's reward terms, and report the totals when its episode ends."""
        agents = request.agents.tolist()
        for row, agent in enumerate(agents):
            terms = {term: values.item(row) for term, values in request.terms.items()}
            self._earned[agent] = summed(self._earned.get(agent, {}), terms)
        for agent in agents if request.ended else ():
            for term, total in self._earned.pop(agent, {}).items():
                yield side_channels.write_stat(f"Reward/{self._name(request)}/{term}", total)
