"""The environment of a run: a task's native batch, or copies of any other environment that has sensors."""

import contextlib
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from gridworld_sensors import registration
from gridworld_sensors.adapters.introspection import has_script, sensors_of
from gridworld_sensors.policies.outside import Outsiders
from gridworld_sensors.policies.policy import Policy, consult
from gridworld_sensors.policies.simple import RandomPolicy
from gridworld_sensors.sensors.spec import ObservationType

STEPS = 1_000  # ends the episodes of an environment that has no time limit


@dataclass(frozen=True)
class Setup:
    env_id: str
    keywords: Mapping[str, Any]

    @property
    def name(self) -> str:
        if self.env_id == registration.SCENE_ID:
            return Path(self.keywords["path"]).stem
        return gym.spec(self.env_id).name

    @property
    def limited(self) -> dict[str, Any]:
        """The keywords, with a time limit for certain. A scene file has its own."""
        limited = self.env_id == registration.SCENE_ID or gym.spec(self.env_id).max_episode_steps
        return {**({} if limited else {"max_episode_steps": STEPS}), **self.keywords}

    @functools.cached_property
    def has_script(self) -> bool:
        with self.open(1) as envs:
            return has_script(envs.envs[0] if isinstance(envs, _Copies) else envs)

    def goals(self) -> list[str]:
        """The names of the goal sensors that a task has by default."""
        if not registration.is_task(self.env_id):
            return []
        usual = {key: value for key, value in self.keywords.items() if key not in ("sensors", "policies")}
        with Setup(self.env_id, usual).open(1) as envs:
            return [
                name for name, s in envs.sensors.items() if s.spec.observation_type is ObservationType.GOAL
            ]

    def open(self, worlds: int, **keywords: Any) -> Any:
        """A batch that resets in the same step and has `action_from`, for a `with` statement."""
        keywords = self.limited | keywords
        if registration.is_task(self.env_id):
            envs = gym.make_vec(self.env_id, worlds, autoreset_mode=AutoresetMode.SAME_STEP, **keywords)
        else:
            copies = [functools.partial(gym.make, self.env_id, **keywords)] * worlds
            envs = _Copies(copies, autoreset_mode=AutoresetMode.SAME_STEP)
        return contextlib.closing(envs)


class _Copies(SyncVectorEnv):
    """Lets a policy play environments that are not tasks."""

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.steps = np.zeros(self.num_envs, int)
        self.action_space.seed(seed)
        self._agents = Outsiders(
            sensors_of(self.envs[0]),
            self.single_action_space,
            lambda: np.array(self.call("scripted_action")),
            self.action_space.np_random,
        )
        return super().reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        _, _, terminated, truncated, _ = result = super().step(actions)
        self.steps = np.where(terminated | truncated, 0, self.steps + 1)
        return result

    def action_from(self, policy: Policy, observations: Mapping[str, np.ndarray]) -> Any:
        if isinstance(policy, RandomPolicy):
            return self.action_space.sample()  # which suits every kind of space
        return consult(policy, self._agents.request(observations, self.steps, self._rewards, {}))
