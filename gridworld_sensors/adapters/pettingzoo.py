"""A task through PettingZoo's parallel API."""

import copy
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from gridworld_sensors import public_paths, registration, validation
from gridworld_sensors.adapters.task_adapter import TaskAdapter
from gridworld_sensors.core.agents import Agents, played_by, slots_of
from gridworld_sensors.core.results import FINISHED, REWARD, TERMINATED, TRUNCATED
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.sensors import whole_world
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.wrapping.parallel_wrapper import ParallelSensorObservation

validation.require_extra("pettingzoo", "pettingzoo")

from pettingzoo import ParallelEnv  # noqa: E402

__all__ = ["ParallelSensorObservation", "TaskParallelEnv", "parallel_env"]

ByAgent = dict[str, Any]


def parallel_env(
    env_id: str | os.PathLike, *, max_episode_steps: int | None = None, **keywords: Any
) -> "TaskParallelEnv":
    """A PettingZoo environment. `env_id` is a task's id or short name, or a scene file or task script.

    `keywords` are those of `gym.make`, but for `player`. The agents that `policies` names
    play by themselves, and all others are the caller's. `max_episode_steps` replaces the id's time limit, and
    -1 lifts it.
    """
    if keywords.get("player") is not None:
        raise ValueError(
            "parallel_env takes no `player`, as every agent is yours. To hand some over, pass "
            '`policies={behaviour: "scripted"}`.'
        )
    env_id, located = registration.resolve(env_id)
    task, settings, limit = registration.recipe(
        env_id, located | keywords | {"max_episode_steps": max_episode_steps}
    )
    settings.pop("player", None)
    own = {key: settings.pop(key) for key in ("sensors", "continuous") if key in settings}
    policies, render_mode = settings.pop("policies", None), settings.pop("render_mode", None)
    return TaskParallelEnv(
        Simulation(task, 1, settings, max_episode_steps=limit, **own), policies, render_mode
    )


class TaskParallelEnv(TaskAdapter, ParallelEnv):
    """One world, of agents named behaviour_0, behaviour_1 and so on. One that finishes leaves `agents`.

    Attributes:
        task: The `Task`.
        world: The `World`, a batch of one.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "is_parallelizable": True}  # noqa: RUF012

    def __init__(
        self, simulation: Simulation, policies: Mapping[str, Any] | None, render_mode: str | None
    ) -> None:
        task = simulation.task
        handed_over = (
            [slot for name in policies for side in played_by(task, name) for slot in side]
            if isinstance(policies, Mapping)
            else []
        )
        for behaviour in task.scene.layout.behaviours:
            if len(slots := np.setdiff1d(slots_of(task, behaviour), handed_over)):
                simulation.add_player(slots)
        if not simulation.players:
            raise ValueError("every behaviour was given a policy, which leaves no agent to control")
        self._adopt(simulation, policies, render_mode)
        self.metadata["name"] = type(task).__name__
        self.possible_agents = list(self.members)
        self.observation_spaces = {name: group.suite.space for name, (group, _) in self.members.items()}
        # Copies, so that seeding or sampling one agent's space leaves the others' alone.
        self.action_spaces = {
            name: copy.deepcopy(group.codec.space) for name, (group, _) in self.members.items()
        }

    def _derive(self) -> None:
        super()._derive()
        groups = self.task.scene.layout.groups
        self.members: dict[str, tuple[Agents, int]] = {  # each one's player, and its row there
            f"{group.behaviour}_{slot - groups[group.behaviour].start}": (group, row)
            for group in self.simulation.players
            for row, slot in enumerate(group.slots)
        }
        self._slots = {name: int(group.slots[row]) for name, (group, row) in self.members.items()}
        self._playing: tuple[Any, list[str]] = None, []  # `agents`, and the result that it follows from

    @property
    def agents(self) -> list[str]:  # type: ignore[override]
        """Those that are playing."""
        last = self.simulation.last
        if self.simulation.needs_reset:
            return []
        if last is not self._playing[0]:
            out: Any = last.table[0, :, TERMINATED : FINISHED + 1].any(axis=1).tolist()
            self._playing = last, [name for name, slot in self._slots.items() if not out[slot]]
        return self._playing[1]

    @property
    def sensors(self) -> dict[str, dict[str, Sensor]]:
        """By agent, and then by name."""
        return {name: dict(group.suite.sensors) for name, (group, _) in self.members.items()}

    @property
    def np_random(self) -> np.random.Generator:
        """The world's generator, which SuperSuit reads."""
        self.simulation.generators[0] = self.simulation.generators[0] or np.random.default_rng()
        return self.simulation.generators[0]

    @property
    def state_space(self) -> spaces.Box:
        """The space of `state()`."""
        return spaces.Box(-np.inf, np.inf, whole_world.vector(self.world).shape[1:], np.float32)

    def state(self) -> np.ndarray:
        """For a centralised critic: every body's motion and tag, and all fields, as float32 (values,)."""
        return whole_world.vector(self.world)[0]

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[validation.one_of("agent", agent, self.members)]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[validation.one_of("agent", agent, self.members)]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[ByAgent, ByAgent]:
        """Start an episode from `seed`. `options` are values of parameters, for this episode alone."""
        parameters = self.simulation.parameters.from_options(options)
        self.simulation.seed(seed if seed is None else [seed])
        self.simulation.reset(None, parameters)
        observations, *_, infos = self._report(self.possible_agents)
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Take `actions`, a dict with one for each of `agents`. If one is missing or bad, nothing moves."""
        self.simulation.require_started()
        if not (playing := self.agents):
            raise ResetNeeded("no episode is under way: call reset() before step()")
        if not isinstance(actions, (dict, Mapping)):
            raise TypeError(f"step takes a dict with an action for each agent, not {actions!r}")
        for agent in actions:
            if agent not in self.members:
                validation.one_of("agent", agent, self.members)
        commands = {group: np.zeros((group.count, group.codec.width)) for group in self.simulation.players}
        for agent in playing:
            group, row = self.members[agent]
            if agent not in actions:
                raise ValueError(f"agent {agent!r} was given no action")
            try:
                commands[group][row] = group.codec.decode_one(actions[agent])
            except (TypeError, ValueError) as error:
                raise type(error)(f"agent {agent!r}: {error}") from None
        self.simulation.step(list(commands.values()))
        return self._report(playing)

    def _report(self, agents: list[str]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Look, and give PettingZoo's five for the agents that were playing."""
        simulation, last, playing = self.simulation, self.simulation.last, []
        looks = {group: simulation.observe(group) for group in simulation.players}
        observations, rewards, terminated, truncated, infos = five = {}, {}, {}, {}, {}  # type: ignore[var-annotated]
        for agent in agents:
            group, row = self.members[agent]
            seen, more = looks[group]
            observations[agent] = {key: rows[row] for key, rows in seen.items()}
            info = infos[agent] = {key: rows[row] for key, rows in more.items()}
            if group.masked:  # in the form that the space's `sample` demands
                branches = tuple(
                    info["action_mask"][each].view(np.int8) for each in group.codec.branches.values()
                )
                info["action_mask"] = branches if len(branches) > 1 else branches[0]
            cells = last.report_one(self._slots[agent], info)
            rewards[agent], truncated[agent] = cells[REWARD], cells[TRUNCATED] != 0
            terminated[agent] = cells[TERMINATED] != 0 or cells[FINISHED] != 0
            if not (terminated[agent] or truncated[agent]):
                playing.append(agent)
        self._playing = last, playing
        if self.render_mode == "human":
            self.render()
        return five

    def scripted_action(self) -> ByAgent:
        """What the task's reference policy would do now, as a dict that `step` takes."""
        actions = {group: self.simulation.scripted_action(group) for group in self.simulation.players}
        asked = set(self.agents or self.possible_agents)
        return {name: actions[group][row] for name, (group, row) in self.members.items() if name in asked}


public_paths.claim(__name__)
