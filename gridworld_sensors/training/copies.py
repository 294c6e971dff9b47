"""Copies of a Gymnasium environment that is not a task, as a batch that a policy can play."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from gridworld_sensors.adapters.introspection import has_script, sensors_of
from gridworld_sensors.policies.outside import Outsiders
from gridworld_sensors.policies.policy import Policy, consult
from gridworld_sensors.policies.simple import RandomPolicy


class Copies(SyncVectorEnv):
    def __init__(self, env_id: str, worlds: int, keywords: Mapping[str, Any]) -> None:
        makers = [functools.partial(gym.make, env_id, **keywords)] * worlds
        super().__init__(makers, autoreset_mode=AutoresetMode.SAME_STEP)
        self.sensors = sensors_of(self.envs[0])
        self.has_script = has_script(self.envs[0])
        self.has_masks = self.envs[0].has_wrapper_attr("action_masks")

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.steps = np.zeros(self.num_envs, int)
        self.action_space.seed(seed)
        self._agents = Outsiders(
            self.sensors,
            self.single_action_space,
            lambda: np.array(self.call("scripted_action")),
            self.action_space.np_random,
        )
        return super().reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        _, _, terminated, truncated, _ = result = super().step(actions)
        self.steps = np.where(terminated | truncated, 0, self.steps + 1)
        return result

    def action_masks(self) -> np.ndarray:
        return np.array(self.call("action_masks"))

    def action_from(self, policy: Policy, observations: Mapping[str, np.ndarray]) -> Any:
        if isinstance(policy, RandomPolicy):
            return self.action_space.sample()  # which suits every kind of space
        request = self._agents.request(observations, self.steps, self._rewards, {})
        masks = self.action_masks() if self.has_masks else None
        return consult(policy, dataclasses.replace(request, action_mask=masks))

    def _add_info(
        self, vector_infos: dict[str, Any], env_info: dict[str, Any], env_num: int
    ) -> dict[str, Any]:
        """Only what is scored, and as floats: Gymnasium would give every row the type of the first."""
        kept: dict[str, Any] = {key: env_info[key] for key in ("final_obs", "final_info") if key in env_info}
        kept |= {key: float(value) for key, value in env_info.items() if is_scored(key)}
        return super()._add_info(vector_infos, kept, env_num)


def is_scored(key: Any) -> bool:
    return key == "is_success" or str(key).startswith("reward/")
