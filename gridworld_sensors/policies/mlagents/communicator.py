"""The communicator whose other end is `mlagents-learn`, or any `mlagents_envs.UnityEnvironment`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gridworld_sensors.policies.mlagents import records, side_channels
from gridworld_sensors.policies.mlagents.connection import Connection
from gridworld_sensors.policies.mlagents.messages import Command, Message
from gridworld_sensors.policies.policy import Request
from gridworld_sensors.policies.remote import Communicator


class ResetRequested(Exception):
    """The trainer answered with a reset in place of actions. Nothing has moved: reset every world."""


class TrainerCommunicator(Communicator):
    """Exchanges with a trainer, from its first reset on, which the constructor waits for.

    `parameters` holds the trainer's latest environment parameters. `png` sends as PNG whatever PNG can hold.
    """

    def __init__(self, connection: Connection, *, seed: int, png: bool = False) -> None:
        self.parameters: dict[str, side_channels.Parameter] = {}
        self._connection = connection
        self._seed = seed
        self._png = png
        self._unannounced: list[Request] = []
        self._writers: dict[str, dict[str, records.Writer]] = {}
        self._groups: dict[tuple[int, int], int] = {}  # by (world, team); 0 means no group
        self._earned: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))  # by agent, term
        self._send(Message())

    def subscribe(self, request: Request) -> None:
        self._unannounced.append(request)
        self._writers[request.behaviour] = records.writers(request, self._png)

    def exchange(self, waiting: Mapping[str, Request], ended: Sequence[Request]) -> dict[str, np.ndarray]:
        reply = self._send(self._message([*ended, *waiting.values()]))
        if reply.command == Command.RESET:
            self._earned.clear()
            raise ResetRequested
        return {behaviour: records.read_actions(reply, request) for behaviour, request in waiting.items()}

    def close(self) -> None:
        self._connection.close()

    def _send(self, message: Message) -> Message:
        reply = self._connection.exchange(message)
        if reply.command not in list(Command):
            raise ValueError(f"the trainer sent the unknown command {reply.command}")
        self.parameters |= side_channels.read_parameters(reply.side_channel, self._seed)
        return reply

    def _message(self, requests: Sequence[Request]) -> Message:
        message = Message()
        while self._unannounced:  # a behaviour counts only if announced along with one of its agents
            records.describe(message.output.setup.behaviours.add(), self._unannounced.pop(0))
        step = message.output.step
        names = dict.fromkeys(map(records.wire_name, requests))
        agents = {name: step.behaviours.add(key=name).value.agents for name in names}
        for request in requests:
            writers = self._writers[request.behaviour]
            records.add_records(
                agents[records.wire_name(request)], request, writers, self._group_ids(request)
            )
        step.side_channel = b"".join(stat for request in requests for stat in self._stats(request))
        return message

    def _group_ids(self, request: Request) -> list[int]:
        """A team in one world is a group, if the task rewards it as one.

        An agent alone is no group, since PPO and SAC would ignore its share of the team's reward.
        """
        if request.team_reward is None:
            return [0] * len(request.agents)
        teams = [(world, request.team) for world in request.worlds.tolist()]
        sizes = Counter(teams)
        return [self._groups.setdefault(t, len(self._groups) + 1) if sizes[t] > 1 else 0 for t in teams]

    def _stats(self, request: Request) -> Iterator[bytes]:
        """Add up each agent's reward terms, and report the totals when its episode ends."""
        agents = request.agents.tolist()
        for term, values in request.terms.items():
            for agent, value in zip(agents, values.tolist(), strict=True):
                self._earned[agent][term] += value
        for agent in agents if request.ended else ():
            for term, total in self._earned.pop(agent, {}).items():
                yield side_channels.write_stat(f"Reward/{request.behaviour}/{term}", total)
