"""Episodes of one of our tasks, where any agent can be watched or driven and any body moved."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from gridworld_sensors.adapters.env import TaskEnv
from gridworld_sensors.adapters.match import Seat
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.sensors.rig import Look, Rig
from gridworld_sensors.sensors.view import View
from gridworld_sensors.viewer.reading import readings
from gridworld_sensors.viewer.session import Player, Score, Session, describe
from gridworld_sensors.world.shapes import Agent


class TaskSession(Session):
    """The keyboard drives the watched agent. While that is not the player, the policy plays the player."""

    def __init__(
        self, env: gym.Env, policy: Player, seed: int | None, keys: Mapping[Any, Any] | None
    ) -> None:
        self.core: TaskEnv = env.unwrapped  # type: ignore[assignment]
        self.match, self.player = self.core.match, self.core.seat.slots.start
        layout = self.core.task.scene.layout
        groups = {name: layout.groups[name] for name in layout.teams}
        self.agents = tuple(
            f"{name} {number + 1}" if slots.stop - slots.start > 1 else name
            for name, slots in groups.items()
            for number in range(slots.stop - slots.start)
        )
        self.watched = self.player
        self._onlookers = [seat for name, slots in groups.items() if (seat := self._onlooker(name, slots))]
        controls = self.core.seat.controls
        bodies = self.core.task.scene.bodies
        by_tiles = not any(body.thrust for body in bodies if isinstance(body, Agent))
        self.waits_for_keys = by_tiles or (not controls.continuous and [0, 0] not in controls.table.tolist())
        self.movable = env.observation_space is self.core.observation_space  # no wrapper changes what is seen
        super().__init__(env, policy, seed, keys)
        if env.spec and "path" in env.spec.kwargs:
            self.title = Path(env.spec.kwargs["path"]).stem

    def _onlooker(self, behaviour: str, slots: slice) -> Seat | None:
        """Sensors for a behaviour's other agents: their policy's, or else like the player's."""
        own = self.core.seat
        slots = slice(own.slots.stop, slots.stop) if behaviour == own.behaviour else slots
        if slots.start == slots.stop:
            return None
        driven = self._seat_of(slots.start, self.match.others)
        asked = driven.policy.sensors if driven and driven.policy else None
        declared = self.core.task.sensors
        if asked or (behaviour != own.behaviour and isinstance(declared, Mapping) and behaviour in declared):
            return self.match.seat(behaviour, slots, asked or None, own.controls.continuous, None)
        rig = Rig(own.rig.sensors.values(), slots.stop - slots.start)
        return dataclasses.replace(own, behaviour=behaviour, slots=slots, rig=rig)

    @staticmethod
    def _seat_of(agent: int, seats: list[Seat]) -> Seat | None:
        return next((seat for seat in seats if seat.slots.start <= agent < seat.slots.stop), None)

    def _idle(self) -> Any:
        return self.core.seat.controls.actions(np.zeros(2))

    @property
    def driver(self) -> str:
        if self.manual or self.watched == self.player:
            return super().driver
        seat = self._seat_of(self.watched, self.match.others)
        return describe(seat.policy) if seat else "scripted"

    @property
    def action(self) -> str:
        if self.watched != self.player or not self.steps:
            return ""
        named = self.env.action_space is self.core.action_space and not self.core.seat.controls.continuous
        return list(self.core.task.moves)[self._action] if named else super().action

    @property
    def score(self) -> Score:
        return self._score if self.watched == self.player else self._scores[self.watched]

    @property
    def view(self) -> View:
        return View.of(self.match.world, slice(self.watched, self.watched + 1))

    def _look(self) -> None:
        """Every agent looks at every step, so that stacks and memories are right whoever is watched."""
        if not self.steps:
            self._scores = [Score() for _ in self.agents]
            for seat in self._onlookers:
                seat.rig.reset()
        last = self.match.last
        for agent, score in enumerate(self._scores if self.steps else ()):
            score.add(last.reward.item(agent), {name: term.item(agent) for name, term in last.terms.items()})
        self._looks = {seat.behaviour: self.match.observe(seat) for seat in self._onlookers}
        super()._look()

    def _read(self) -> None:
        seat = self._seat_of(self.watched, self._onlookers)
        if seat is None:
            return super()._read()
        observation, info = _row(self._looks[seat.behaviour], self.watched - seat.slots.start)
        self.readings = readings(observation, seat.rig.space, seat.rig.sensors, self.view, info)

    def step(self) -> None:
        if not self.manual or self.watched == self.player or self.ending:
            return super().step()
        slots = slice(self.watched, self.watched + 1)
        seat = self._seat_of(self.watched, self._onlookers)
        assert seat
        # The last seat's command overrides the script's or a policy's.
        self.match.others.append(dataclasses.replace(seat, slots=slots, rig=Rig((), 1), policy=self.keyboard))
        try:
            super().step()
        finally:
            self.match.others.pop()

    def _decide(self) -> Any:
        return super()._decide() if self.watched == self.player else self._automatic()

    def _ask(self, policy: Policy) -> Any:
        return self.core.action_from(policy, self.observation if isinstance(self.observation, dict) else {})

    def watch(self, agent: int) -> None:
        self.watched = agent % len(self.agents)
        self._read()

    def move(self, slot: int, position: complex, turn: float = 0.0) -> None:
        world = self.match.world
        half = np.divide(world.size, 2)
        if (np.abs(world.position[0, slot]) > half).any() and world.scene.walls:
            return  # one of the arena's walls
        world.position[0, slot] = np.clip([position.real, position.imag], -half, half)
        world.angle[0, slot] += turn
        self._looks = {seat.behaviour: self.match.observe(seat, peek=True) for seat in self._onlookers}
        self.observation, info = _row(self.match.observe(self.core.seat, peek=True), 0)
        self.info = self.info | info
        self._read()

    def close(self) -> None:
        for seat in self._onlookers:
            seat.rig.close()


def _row(look: Look, row: int) -> list[dict[str, Any]]:
    return [{key: rows[row] for key, rows in part.items()} for part in look]
