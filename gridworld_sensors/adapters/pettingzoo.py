"""A task through PettingZoo's parallel API."""

import copy
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from gridworld_sensors import registration, validation
from gridworld_sensors.adapters.base import Hosting
from gridworld_sensors.adapters.match import Match, Seat
from gridworld_sensors.drawing.window import Window
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.tasks.task import Task

validation.require_extra("pettingzoo", "pettingzoo")

from pettingzoo import ParallelEnv  # noqa: E402

__all__ = ["parallel_env"]

ByAgent = dict[str, Any]


def parallel_env(
    env_id: str | os.PathLike, *, max_episode_steps: int | None = None, **keywords: Any
) -> "TaskParallelEnv":
    """A PettingZoo environment, from a task's id or short name, or the path of a scene file or task script.

    Keywords are `sensors`, `continuous`, `policies`, `render_mode`, and the task's own. The agents of a
    behaviour in `policies` play by themselves, and all others are the caller's. As in `gym.make`,
    `max_episode_steps` replaces the id's time limit, and -1 lifts it.
    """
    if "player" in keywords:
        raise ValueError(
            "parallel_env takes no `player`, as every agent is yours. To hand some over, pass "
            '`policies={behaviour: "scripted"}`.'
        )
    env_id, located = registration.resolve(env_id)
    settings = registration.find_spec(env_id).kwargs | located | keywords
    own = {
        key: settings.pop(key)
        for key in ("sensors", "continuous", "policies", "render_mode")
        if key in settings
    }
    task, limit = registration.load_task(env_id, **settings)
    if max_episode_steps is not None:
        limit = None if max_episode_steps == -1 else max_episode_steps
    return TaskParallelEnv(task, limit, **own)


class TaskParallelEnv(Hosting, ParallelEnv):
    """One world, whose agents are named behaviour_0, behaviour_1 and so on. They all finish together."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "is_parallelizable": True}  # noqa: RUF012

    def __init__(
        self,
        task: Task,
        max_episode_steps: int | None,
        sensors: Any = None,
        continuous: bool = False,
        policies: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self._prepare_rendering(task, render_mode)
        players = [behaviour for behaviour in task.scene.layout.teams if behaviour not in (policies or {})]
        if not players:
            raise ValueError("every behaviour was given a policy, which leaves no agent to control")
        self.match = Match(
            task,
            players=players,
            sensors=sensors,
            continuous=continuous,
            policies=policies,
            max_episode_steps=max_episode_steps,
        )
        self._seats = {agent: seat for seat in self.match.seats for agent in _names(seat)}
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self.observation_spaces = {agent: seat.rig.space for agent, seat in self._seats.items()}
        # Copies, so that seeding or sampling one agent's space leaves the others' alone.
        self.action_spaces = {
            agent: copy.deepcopy(seat.controls.space) for agent, seat in self._seats.items()
        }
        self.metadata["name"] = type(task).__name__
        self._window = Window(self.metadata["name"], self.metadata["render_fps"])

    @property
    def sensors(self) -> dict[str, dict[str, Sensor]]:
        """By agent, and then by name."""
        return {agent: dict(seat.rig.sensors) for agent, seat in self._seats.items()}

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[validation.one_of("agent", agent, self._seats)]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[validation.one_of("agent", agent, self._seats)]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[ByAgent, ByAgent]:
        self.match.seed(seed if seed is None else [seed])
        self.match.reset()
        self.resume()
        return self._look()

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Takes an action for each of `agents`. If one is missing or bad, nothing moves."""
        if not self.agents:
            raise ResetNeeded("no episode is under way: call reset() before step()")
        if not isinstance(actions, Mapping):
            raise TypeError(f"step takes a dict with an action for each agent, not {actions!r}")
        for agent in actions:
            validation.one_of("agent", agent, self._seats)
        commands = [np.array([self._command(a, actions) for a in _names(seat)]) for seat in self.match.seats]
        reward, terms, terminated, truncated = self.match.command(commands)
        observations, infos = self._look()
        rewards = {}
        for seat in self.match.seats:
            for slot, agent in enumerate(_names(seat), seat.slots.start):
                rewards[agent] = reward.item(slot)
                infos[agent] |= {"reward/" + name: term.item(slot) for name, term in terms.items()}
        ends = [dict.fromkeys(self.agents, ended.item()) for ended in (terminated, truncated)]
        self.resume()
        return observations, rewards, ends[0], ends[1], infos

    def resume(self) -> None:
        """Bring `agents` up to date with the match, whose state may have been restored."""
        last = self.match.last
        self.agents = [] if last.terminated.item() or last.truncated.item() else list(self.possible_agents)

    def _command(self, agent: str, actions: Mapping[str, Any]) -> np.ndarray:
        if agent not in actions:
            raise ValueError(f"agent {agent!r} was given no action")
        try:
            return self._seats[agent].controls.commands(actions[agent], ())
        except (TypeError, ValueError) as error:
            raise type(error)(f"agent {agent!r}: {error}") from None

    def _look(self) -> tuple[ByAgent, ByAgent]:
        observations, infos = {}, {}
        for seat in self.match.seats:
            seen, info = self.match.observe(seat)
            if "action_mask" in info:
                info["action_mask"] = info["action_mask"].astype(np.int8)  # as `Discrete.sample` demands
            for row, agent in enumerate(_names(seat)):
                observations[agent] = {name: rows[row] for name, rows in seen.items()}
                infos[agent] = {key: rows[row] for key, rows in info.items()}
        if self.render_mode == "human":
            self.render()
        return observations, infos

    def scripted_action(self) -> ByAgent:
        """What the task's reference policy would do now, as a dict that `step` takes."""
        return {
            agent: action
            for seat in self.match.seats
            for agent, action in zip(_names(seat), self.match.scripted_action(seat), strict=True)
        }

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        picture = self._pictures()[0]
        return self._window.show(picture) if self.render_mode == "human" else picture

    def close(self) -> None:
        self._window.close()
        self.match.close()


def _names(seat: Seat) -> list[str]:
    return [f"{seat.behaviour}_{index}" for index in range(seat.agents)]
