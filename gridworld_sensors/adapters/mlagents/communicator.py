"""The communicator whose other end is `mlagents-learn`, or any `mlagents_envs.UnityEnvironment`."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gridworld_sensors.adapters.mlagents import records, side_channels
from gridworld_sensors.adapters.mlagents.actions import WireActions
from gridworld_sensors.adapters.mlagents.connection import Connection
from gridworld_sensors.adapters.mlagents.messages import Command, Message
from gridworld_sensors.core.results import summed
from gridworld_sensors.policies.policy import Request
from gridworld_sensors.policies.remote import Communicator


class ResetRequested(Exception):
    """The trainer answered with a reset in place of actions. Nothing has moved: reset every world."""


class TrainerCommunicator(Communicator):
    """Exchanges with a trainer, from its first reset on, which the constructor waits for.

    `parameters` holds the trainer's latest environment parameters. `png` sends as PNG whatever PNG can hold.
    `names` are the trainer's for some behaviours.
    """

    def __init__(self, connection: Connection, *, seed: int, png: bool, names: Mapping[str, str]) -> None:
        self.parameters: dict[str, side_channels.Parameter] = {}
        self._connection = connection
        self._seed = seed
        self._png = png
        self._names = names
        self._actions: dict[str, WireActions] = {}
        self._unannounced: list[Request] = []
        self._writers: dict[str, dict[str, records.Writer]] = {}
        self._groups: dict[tuple[int, int], int] = {}  # by (world, team); 0 means no group
        self._earned: dict[int, dict[str, float]] = {}  # by agent, and then by term
        self._send(Message())

    def subscribe(self, request: Request) -> None:
        pictures = [name for name, sensor in request.sensors.items() if len(sensor.spec.shape) == 3]
        if pictures and self._connection.release.startswith("0."):
            raise ConnectionError(
                f"the trainer is mlagents {self._connection.release}, which would read the axes of sensor "
                f"{pictures[0]!r} in another order. Use mlagents 1.1.0, on Python 3.10.12."
            )
        self._unannounced.append(request)
        self._writers[request.side] = records.writers(request, self._png)
        self._actions[request.side] = WireActions(request)

    def exchange(self, waiting: Mapping[str, Request], ended: Sequence[Request]) -> dict[str, np.ndarray]:
        reply = self._send(self._message([*ended, *waiting.values()]))
        if reply.command == Command.RESET:
            self._earned.clear()
            raise ResetRequested
        sent, actions = {entry.key: entry.value.actions for entry in reply.behaviours}, {}
        for side, request in waiting.items():
            name = self._wire_name(request)
            actions[side] = self._actions[side].read(sent.get(name, ()), request, name)
        return actions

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
        while self._unannounced:  # a behaviour counts only if announced along with one of its agents
            first = self._unannounced.pop(0)
            behaviour = message.output.setup.behaviours.add(name=self._wire_name(first), is_training=True)
            self._actions[first.side].describe(behaviour.actions)
        step = message.output.step
        names = dict.fromkeys(map(self._wire_name, requests))
        agents = {name: step.behaviours.add(key=name).value.agents for name in names}
        for request in requests:
            writers, forbidden = self._writers[request.side], self._actions[request.side].forbidden(request)
            records.add_records(
                agents[self._wire_name(request)], request, writers, self._group_ids(request), forbidden
            )
        step.side_channel = b"".join(stat for request in requests for stat in self._stats(request))
        return message

    def _group_ids(self, request: Request) -> list[int]:
        """A team in one world is a group, if the task rewards it as one.

        An agent alone is no group, since PPO and SAC would ignore its share of the team's reward.
        """
        if request.team_reward is None:
            return [0] * len(request.agents)
        sizes = np.broadcast_to(request.team_size, request.worlds.shape)
        return [
            self._groups.setdefault((world, request.team), len(self._groups) + 1) if size > 1 else 0
            for world, size in zip(request.worlds.tolist(), sizes, strict=True)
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
