"""A task as a Gymnasium Env: a batch of one."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from gridworld_sensors.adapters.base import Seated
from gridworld_sensors.drawing.window import Window
from gridworld_sensors.policies.policy import Policy, consult
from gridworld_sensors.tasks.task import Task

Observation = dict[str, np.ndarray]
_KEYS = {"w": (1, 0), "s": (-1, 0), "a": (0, 1), "d": (0, -1)}


class TaskEnv(Seated, gym.Env[Any, Any]):
    """The caller controls the first agent of behaviour `player`.

    Keywords are `sensors`, `continuous`, `player`, `policies`, `render_mode`, and the task's own.
    """

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, task: str | Callable[..., Task], **keywords: Any) -> None:
        self._sit(task, 1, team=False, max_episode_steps=None, threads=1, **keywords)
        self.observation_space, self.action_space = self.seat.rig.space, self.seat.controls.space
        self._window = Window(type(self.task).__name__, self.metadata["render_fps"])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.match.generators[0] = self.np_random
        self.match.reset()
        return self._look()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self.match.require_started()
        reward, terms, terminated, truncated = self.match.command([self.seat.controls.commands(action, ())])
        observation, info = self._look()
        agent = self.seat.slots.start
        for name, term in terms.items():
            info["reward/" + name] = term.item(agent)
        return observation, reward.item(agent), terminated.item(), truncated.item(), info

    def _look(self) -> tuple[Observation, dict[str, Any]]:
        observations, info = self.match.observe(self.seat)
        if self.render_mode == "human":
            self.render()
        return {key: rows[0] for key, rows in observations.items()}, {
            key: rows[0] for key, rows in info.items()
        }

    def scripted_action(self) -> Any:
        """What the task's reference policy would do now."""
        return self.match.scripted_action(self.seat)[0]

    def action_from(self, policy: Policy, observation: Mapping[str, np.ndarray]) -> Any:
        """What a policy would do now, given the latest observation."""
        request = self.match.request(self.seat, {key: value[None] for key, value in observation.items()})
        return consult(policy, request)[0]

    def action_masks(self) -> np.ndarray:
        """Which discrete actions make sense now, as MaskablePPO asks."""
        return self.match.action_mask(self.seat)[0]

    def get_keys_to_action(self) -> dict[tuple[str, ...], Any]:
        """WASD, alone and in pairs, for `gymnasium.utils.play`."""
        held = [*itertools.combinations(_KEYS, 1), *itertools.product("ws", "ad")]
        commands = np.array([np.sum([_KEYS[key] for key in keys], axis=0) for keys in held], float)
        return dict(zip(held, self.seat.controls.actions(commands), strict=True))

    def render(self) -> Any:
        if self.render_mode == "human":
            return self._window.show(self._pictures()[0])
        return self._pictures()[0] if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._window.close()
        self.match.close()
