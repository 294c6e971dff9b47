"""Episodes of one of our tasks, where any agent can be watched or driven and any body moved."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from gridworld_sensors.adapters import rendering
from gridworld_sensors.core.actions import ActionCodec
from gridworld_sensors.core.agents import Agents, behaviour_of, sensors_for
from gridworld_sensors.core.results import REWARD
from gridworld_sensors.core.roster import Assignment
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.rules.controls import Button, Control, Moves
from gridworld_sensors.scene_files.task import SceneTask
from gridworld_sensors.sensors.suite import Observed
from gridworld_sensors.sensors.view import View
from gridworld_sensors.viewer.key_maps import TaskKeys, check_table, in_words, keys_for
from gridworld_sensors.viewer.keyboard import KeyboardPolicy
from gridworld_sensors.viewer.sensor_readings import Reading, read
from gridworld_sensors.viewer.sessions.session import Player, Score, Session, choose_policy, describe
from gridworld_sensors.world.shapes import Agent


class TaskSession(Session):
    """The keyboard drives the watched agent. While that is not the player, the policy plays the player."""

    simulation: Simulation

    def __init__(
        self, env: gym.Env, policy: Player, seed: int | None, keys: Mapping[Any, Any] | None
    ) -> None:
        self.simulation = simulation = env.unwrapped.simulation  # type: ignore[attr-defined]
        self.own = simulation.players[0]
        self.watched = self.player = self.own.first
        super().__init__(env, seed)
        self.manual = policy == "keyboard"
        self.policy = choose_policy(policy, simulation.rules.has_script, self.title)
        self._own_actions = env.action_space is env.unwrapped.action_space
        if keys is None and self._own_actions:
            self.keys = TaskKeys(self.own.codec)
        else:
            self.keys = keys_for(env.action_space, keys and check_table(keys, env.action_space), {})
        self._player_keys, self.waits_for_keys = self.keys, _takes_turns(simulation, self.own.codec)
        if isinstance(simulation.task, SceneTask) and env.spec and "path" in env.spec.kwargs:
            self.title = Path(env.spec.kwargs["path"]).stem
        self.movable = env.observation_space is env.unwrapped.observation_space  # no wrapper changes it
        others = [slots[slots != self.player] for slots in simulation.task.scene.layout.sides.values()]
        self._onlookers = [self._onlooker(slots) for slots in others if len(slots)]
        self._by_hand: dict[int, Assignment] = {}  # of the keyboard, by the agent that it has driven
        self._agent_names = _agent_names(simulation)

    def start(self) -> None:
        super().start()
        if isinstance(self.policy, ModelPolicy):
            self._ask()  # a model that does not fit is refused before a window opens

    @property
    def spaces(self) -> tuple[Any, Any]:
        return self.env.observation_space, self.env.action_space

    def _onlooker(self, slots: np.ndarray) -> Agents:
        """Sensors for the other agents of a side: their policy's, or else like the player's."""
        simulation, task = self.simulation, self.simulation.task
        sensors, behaviour = list(self.own.suite.sensors.values()), behaviour_of(task, slots[0])
        playing = next((each for each in simulation.roster.assignments if each.next[slots[0]]), None)
        if playing and playing.agents.suite.sensors:
            sensors = list(playing.agents.suite.sensors.values())
        elif behaviour != self.own.behaviour and isinstance(task.sensors, Mapping):
            sensors = sensors_for(task, behaviour, None) if behaviour in task.sensors else sensors
        return simulation.agents(slots, sensors, simulation.continuous)

    @property
    def _watched_among(self) -> Agents:
        return next(agents for agents in (self.own, *self._onlookers) if self.watched in agents.slots)

    @property
    def finished(self) -> list[int]:  # type: ignore[override]
        return np.flatnonzero(self.simulation.last.finished[0]).tolist()

    @property
    def view(self) -> View:
        agents = self._watched_among
        view = View.of(self.simulation.world, slice(self.watched, self.watched + 1))
        return agents.suite.lend(view, agents.slots.tolist().index(self.watched))

    @property
    def picture(self) -> None:
        """A task's own frame shows no more than its bodies."""

    @property
    def caption(self) -> str | None:
        return rendering.score_line(self.simulation)

    @property
    def watched_name(self) -> str:
        return self._agent_names[self.watched] if len(self._agent_names) > 1 else ""

    @property
    def driver(self) -> str:
        if self.watched in self.finished:
            return "finished"
        if self.manual or self.watched == self.player:
            return "keyboard" if self.manual else describe(self.policy)
        assignment = self.simulation.roster.playing(self.watched)
        return describe(assignment.policy) if assignment else "scripted"

    @property
    def action(self) -> str:
        if self.watched == self.player and not self._own_actions:
            return in_words(self._action, {})
        action = self._action if self.watched == self.player else self._typed.get(self.watched)
        return "" if action is None else _in_words(self._watched_among.codec, action)

    def watch_next(self, places: int) -> None:
        self.watched = (self.watched + places) % len(self._agent_names)
        codec = self._watched_among.codec
        self.keys = self._player_keys if self.watched == self.player else TaskKeys(codec)
        self._look()

    def _reset(self, seed: int | None) -> None:
        self.observation, self.info = self.env.reset(seed=seed)
        self._action: Any = None
        self._scores = [Score() for _ in self._agent_names]
        self._typed: dict[int, Any] = {}  # the last step's action, if the keyboard gave it to another agent
        for agents in self._onlookers:
            agents.suite.reset()
        self._observe_others()

    def _step(self) -> tuple[bool, bool]:
        self._typed = {}
        if self.manual and self.watched != self.player and self.watched not in self.finished:
            with self._taken_over() as typist:
                ending = self._play(by_hand=False)
            self._typed[self.watched] = typist.action
        else:
            ending = self._play(by_hand=self.manual and self.watched == self.player)
        for slot, score in enumerate(self._scores):
            if slot != self.player:
                info: dict[str, Any] = {}
                score.add(self.simulation.last.report_one(slot, info)[REWARD], info)
        self._observe_others()
        return ending

    def _play(self, by_hand: bool) -> tuple[bool, bool]:
        """One step of the environment, with the player's action from the keyboard or from the policy."""
        if not by_hand or isinstance(self.policy, ModelPolicy):  # whose memory must follow the episode
            self._action = self._ask()
        if by_hand and self.keys:
            self._action = self.keys.action(self.keyboard.take())
        self.observation, reward, terminated, truncated, self.info = outcome = self.env.step(self._action)
        self._scores[self.player].add(reward, self.info)
        if self.demonstrations:
            self.demonstrations.add(self._action, *outcome, by_hand=by_hand)
        return terminated, truncated

    @contextlib.contextmanager
    def _taken_over(self) -> Iterator[Any]:
        """The keyboard plays the watched agent as any policy would. Between steps it is its own policy's."""
        simulation, slot = self.simulation, self.watched
        if slot not in self._by_hand:
            policy = KeyboardPolicy(self.keyboard, TaskKeys(self._watched_among.codec), simulation.continuous)
            self._by_hand[slot] = simulation.assignment(np.array([slot]), policy)
        typing, former = self._by_hand[slot], simulation.roster.playing(slot)
        simulation.roster.assign(typing.agents.slots, typing, at_once=True)
        try:
            yield typing.policy
        finally:
            simulation.roster.assign(typing.agents.slots, former, at_once=True)

    def _ask(self) -> Any:
        if not isinstance(self.policy, Policy):
            return self.policy(self.observation)
        seen = self.observation if isinstance(self.observation, dict) else {}
        return self.env.unwrapped.action_from(self.policy, seen)

    def _observe_others(self, peek: bool = False) -> None:
        """Every agent looks at every step, so that stacks and memories are right whoever is watched."""
        self._looks = {agents: agents.observe(peek=peek) for agents in self._onlookers}

    def _look(self) -> None:
        self.score = self._scores[self.watched]
        super()._look()

    def _read(self) -> tuple[list[Reading], str | None]:
        if self.watched == self.player:
            return read(self.observation, self.spaces[0], self.own.suite.sensors, self.view, self.info)
        agents = self._watched_among
        observation, info = _row(self._looks[agents], agents.slots.tolist().index(self.watched))
        return read(observation, agents.suite.space, agents.suite.sensors, self.view, info)

    def move(self, slot: int, position: complex, turn: float = 0.0) -> None:
        world = self.simulation.world
        half = np.divide(world.size, 2)
        if (np.abs(world.position[0, slot]) > half).any() and world.scene.walls:
            return  # one of the arena's walls
        world.position[0, slot] = np.clip([position.real, position.imag], -half, half)
        world.angle[0, slot] += turn
        self._observe_others(peek=True)
        self.observation, info = _row(self.own.observe(peek=True), 0)
        self.info = {**self.info, **info}
        self._look()

    def close(self) -> None:
        for agents in self._onlookers:
            agents.suite.close()


def _agent_names(simulation: Simulation) -> list[str]:
    """By slot: the behaviour, with a number and a team where those tell agents apart."""
    sides, names = simulation.task.scene.layout.sides, {}
    for side, slots in sides.items():
        behaviour, team = side.among(sides)
        of_team = "" if team is None else f" of team {team}"
        for number, slot in enumerate(slots, 1):
            names[slot] = (f"{behaviour} {number}" if len(slots) > 1 else behaviour) + of_team
    return [names[slot] for slot in sorted(names)]


def _takes_turns(simulation: Simulation, codec: ActionCodec) -> bool:
    """Whether the task's `moves` go tile by tile, as no agent has thrust, or have none that idles."""
    agents = [body for body in simulation.task.scene.bodies if isinstance(body, Agent)]
    by_tiles = not any(agent.thrust for agent in agents)
    if simulation.task.actions is None:
        return by_tiles or (not codec.continuous and bool(codec.table.any(axis=1).all()))
    return by_tiles and not any(agent.turn_speed for agent in agents)


def _in_words(codec: ActionCodec, action: Any) -> str:
    command = codec.decode(action)
    settings = {name: command[codec.columns[name]] for name in codec.controls}
    words = (_setting(name, control, settings[name], codec) for name, control in codec.controls.items())
    return ", ".join(filter(None, words)) or "idle"


def _setting(name: str, control: Control, command: np.ndarray, codec: ActionCodec) -> str:
    """One control's part of a command in words, or nothing if it idles."""
    label = control.labels[((control.table - command) ** 2).sum(axis=1).argmin()]
    if isinstance(control, Moves):
        return ", ".join(f"{value:.3g}" for value in command) if codec.continuous else label
    if not command.any():
        return ""
    if isinstance(control, Button):
        return name
    return f"{name} {label}" if command[0] in control.table else f"{name} {command[0]:+.2f}"


def _row(look: Observed, row: int) -> list[dict[str, Any]]:
    return [{key: rows[row] for key, rows in part.items()} for part in look]
