"""Episodes of one of our tasks, where any agent can be watched or driven and any body moved."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from gridworld_sensors.adapters.env import TaskEnv
from gridworld_sensors.core.agents import Agents, behaviour_of, sensors_for
from gridworld_sensors.core.roster import Assignment
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.sensors.rig import Look
from gridworld_sensors.sensors.view import View
from gridworld_sensors.viewer.reading import readings
from gridworld_sensors.viewer.session import Player, Score, Session, describe
from gridworld_sensors.world.shapes import Agent


class TaskSession(Session):
    """The keyboard drives the watched agent. While that is not the player, the policy plays the player."""

    def __init__(
        self, env: gym.Env, policy: Player, seed: int | None, keys: Mapping[Any, Any] | None
    ) -> None:
        self.task_env: TaskEnv = env.unwrapped  # type: ignore[assignment]
        self.simulation = simulation = self.task_env.simulation
        self.own, self.player = simulation.players[0], simulation.players[0].first
        self.agents = tuple(
            f"{name} {number + 1}" if slots.stop - slots.start > 1 else name
            for name, slots in simulation.rules.commands.slots.items()
            for number in range(slots.stop - slots.start)
        )
        self.watched = self.player
        self._by_hand: dict[int, Assignment] = {}  # of the keyboard, by the agent that it drives
        others = [slots[slots != self.player] for slots in simulation.task.scene.layout.sides.values()]
        self._onlookers = [self._onlooker(slots) for slots in others if len(slots)]
        codec, bodies = self.own.codec, simulation.task.scene.bodies
        by_tiles = not any(body.thrust for body in bodies if isinstance(body, Agent))
        self.waits_for_keys = by_tiles or (not codec.continuous and codec.table.any(axis=1).all())
        self.movable = (
            env.observation_space is self.task_env.observation_space
        )  # no wrapper changes what is seen
        super().__init__(env, policy, seed, keys)
        if env.spec and "path" in env.spec.kwargs:
            self.title = Path(env.spec.kwargs["path"]).stem

    def _onlooker(self, slots: np.ndarray) -> Agents:
        """Sensors for the other agents of a side: their policy's, or else like the player's."""
        simulation, task = self.simulation, self.simulation.task
        sensors = list(self.own.rig.sensors.values())
        behaviour = behaviour_of(task, slots[0])
        driver = next((each for each in simulation.roster.assignments if each.next[slots[0]]), None)
        if driver and driver.policy.sensors:
            sensors = list(driver.agents.rig.sensors.values())
        elif (
            behaviour != self.own.behaviour
            and isinstance(task.sensors, Mapping)
            and behaviour in task.sensors
        ):
            sensors = sensors_for(task, behaviour, None)
        return simulation.agents(slots, sensors, simulation.continuous)

    def _watched_among(self) -> Agents | None:
        return next((agents for agents in self._onlookers if self.watched in agents.slots), None)

    def _idle(self) -> Any:
        return self.own.codec.encode(np.zeros(self.own.codec.width))

    @property
    def driver(self) -> str:
        if self.manual or self.watched == self.player:
            return super().driver
        assignment = self.simulation.roster.playing(self.watched)
        return describe(assignment.policy) if assignment else "scripted"

    @property
    def action(self) -> str:
        if self.watched != self.player or not self.steps:
            return ""
        codec = self.own.codec
        if self.env.action_space is not self.task_env.action_space or codec.continuous:
            return super().action
        chosen = zip(codec.controls.items(), np.ravel(self._action), strict=True)
        if self.simulation.rules.commands.bare:
            return next(control.labels[value] for (_, control), value in chosen)
        return (
            ", ".join(f"{name} {control.labels[value]}" for (name, control), value in chosen if value)
            or "idle"
        )

    @property
    def score(self) -> Score:
        return self._score if self.watched == self.player else self._scores[self.watched]

    @property
    def view(self) -> View:
        return View.of(self.simulation.world, slice(self.watched, self.watched + 1))

    def _look(self) -> None:
        """Every agent looks at every step, so that stacks and memories are right whoever is watched."""
        if not self.steps:
            self._scores = [Score() for _ in self.agents]
            for agents in self._onlookers:
                agents.rig.reset()
        last = self.simulation.last
        for agent, score in enumerate(self._scores if self.steps else ()):
            score.add(last.reward.item(agent), {name: term.item(agent) for name, term in last.terms.items()})
        self._looks = {agents: agents.observe() for agents in self._onlookers}
        super()._look()

    def _read(self) -> None:
        agents = self._watched_among()
        if agents is None:
            return super()._read()
        observation, info = _row(self._looks[agents], agents.slots.tolist().index(self.watched))
        self.readings = readings(observation, agents.rig.space, agents.rig.sensors, self.view, info)

    def step(self) -> None:
        if not self.manual or self.watched == self.player or self.ending:
            return super().step()
        self.keyboard.continuous, self.keyboard.skips_frames = self.simulation.continuous, True
        slots, roster = np.array([self.watched]), self.simulation.roster
        former = roster.playing(self.watched)
        if self.watched not in self._by_hand:
            self._by_hand[self.watched] = self.simulation.assignment(slots, self.keyboard)
        roster.assign(slots, self._by_hand[self.watched], at_once=True)
        try:
            super().step()
        finally:
            roster.assign(slots, former, at_once=True)

    def _decide(self) -> Any:
        return super()._decide() if self.watched == self.player else self._automatic()

    def _ask(self, policy: Policy) -> Any:
        return self.task_env.action_from(
            policy, self.observation if isinstance(self.observation, dict) else {}
        )

    def watch(self, agent: int) -> None:
        self.watched = agent % len(self.agents)
        self._read()

    def move(self, slot: int, position: complex, turn: float = 0.0) -> None:
        world = self.simulation.world
        half = np.divide(world.size, 2)
        if (np.abs(world.position[0, slot]) > half).any() and world.scene.walls:
            return  # one of the arena's walls
        world.position[0, slot] = np.clip([position.real, position.imag], -half, half)
        world.angle[0, slot] += turn
        self._looks = {agents: agents.observe(peek=True) for agents in self._onlookers}
        self.observation, info = _row(self.own.observe(peek=True), 0)
        self.info = self.info | info
        self._read()

    def close(self) -> None:
        for agents in self._onlookers:
            agents.rig.close()


def _row(look: Look, row: int) -> list[dict[str, Any]]:
    return [{key: rows[row] for key, rows in part.items()} for part in look]
