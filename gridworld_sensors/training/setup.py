"""The environment of a run: a task's native batch, or copies of any other environment."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode

from gridworld_sensors import registration
from gridworld_sensors.adapters.introspection import has_script
from gridworld_sensors.rollout.copies import Copies
from gridworld_sensors.sensors.spec import ObservationType
from gridworld_sensors.sensors.vector import VectorSensor

STEPS = 1_000  # ends the episodes of an environment that has no time limit
CROWD = 5  # the most agents of the player in each world, for a default number of worlds to stand


@dataclass(frozen=True)
class Setup:
    """`keywords` make the environment, and `parameters` are then set within the room that those gave it."""

    env_id: str
    keywords: Mapping[str, Any]
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def with_keywords(self, **keywords: Any) -> "Setup":
        return replace(self, keywords={**self.keywords, **keywords})

    def with_parameters(self, parameters: Mapping[str, Any]) -> "Setup":
        return replace(self, parameters={**self.parameters, **parameters})

    @property
    def name(self) -> str:
        if self.env_id == registration.SCENE_ID:
            return Path(self.keywords["path"]).stem
        return gym.spec(self.env_id).name

    @property
    def is_task(self) -> bool:
        return registration.is_task(self.env_id)

    @property
    def time_limit(self) -> int | None:
        """A limit for certain, or None for a scene file's own."""
        limit = self.keywords.get("max_episode_steps")
        if limit is None and self.env_id != registration.SCENE_ID:
            return gym.spec(self.env_id).max_episode_steps or STEPS
        return STEPS if limit == -1 else limit

    @functools.cached_property
    def has_script(self) -> bool:
        with self.open(1) as envs:
            return has_script(envs) if self.is_task else envs.has_script

    def fitting_worlds(self, worlds: int) -> int:
        """A default number of worlds, halved while a crowd in each would make updates too rare."""
        with self.open(1) as envs:
            most = max(worlds * CROWD // envs.num_envs, 1)
        while worlds > most:
            worlds //= 2
        return worlds

    def at_every_frame(self) -> "Setup":
        """Episodes as long as these, with no frameskip, under which the script would play worse."""
        if not (self.is_task and "frameskip" in {*self.keywords, *gym.spec(self.env_id).kwargs}):
            return self
        with self.open(1) as envs:
            frames, limit = envs.frameskip, self.time_limit
        return (
            self
            if frames == 1
            else self.with_keywords(frameskip=1, max_episode_steps=limit and limit * frames)
        )

    def unwatched(self) -> "Setup":
        """The same episodes with one small sensor, for policies that do not look."""
        return self.with_keywords(sensors=[VectorSensor()]) if self.is_task else self

    def goals(self) -> list[str]:
        """The names of the goal sensors that a task has by default."""
        if not self.is_task:
            return []
        usual = {key: value for key, value in self.keywords.items() if key not in ("sensors", "policies")}
        with Setup(self.env_id, usual).open(1) as envs:
            return [
                name for name, s in envs.sensors.items() if s.spec.observation_type is ObservationType.GOAL
            ]

    @contextlib.contextmanager
    def open(self, worlds: int, **keywords: Any) -> Iterator[Any]:
        """A batch that resets in the same step and has `action_from`."""
        keywords = {**self.keywords, "max_episode_steps": self.time_limit, **keywords}
        envs: Any
        if self.is_task:
            envs = gym.make_vec(self.env_id, worlds, autoreset_mode=AutoresetMode.SAME_STEP, **keywords)
        elif self.parameters:
            raise ValueError(f"{self.name} is not a task, so it has no parameter {min(self.parameters)!r}")
        else:
            envs = Copies(self.env_id, worlds, keywords)
        with contextlib.closing(envs):
            if self.parameters:
                envs.set_parameters(**self.parameters)
            yield envs
