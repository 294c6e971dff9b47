"""A task as a Gymnasium VectorEnv: the native batch. It behaves as a SyncVectorEnv of TaskEnvs does."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gridworld_sensors.adapters.base import Seated
from gridworld_sensors.policies.policy import Policy, consult
from gridworld_sensors.simulation import rows_of
from gridworld_sensors.tasks.task import Task

Batch = dict[str, np.ndarray]


class TaskVectorEnv(Seated, VectorEnv):
    """`num_envs` worlds, with the keywords of a TaskEnv.

    With `team`, every agent of the player's behaviour is a row of the batch, world by world, and the
    `num_envs` attribute counts those rows. Seeds still go by world.
    """

    metadata = {"render_modes": ["rgb_array"], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        task: str | Callable[..., Task],
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        threads: int = 1,
        team: bool = False,
        **keywords: Any,
    ) -> None:
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        limit = None if max_episode_steps == -1 else max_episode_steps  # as in gym.make
        self._sit(task, num_envs, team=team, max_episode_steps=limit, threads=threads, **keywords)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.num_envs = num_envs * self.seat.agents
        self.single_observation_space, self.single_action_space = (
            self.seat.rig.space,
            self.seat.controls.space,
        )
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._batched: Any = None

    @property
    def observation_space(self) -> Any:  # type: ignore[override]
        """Made when first asked for, as its bounds take three times the memory of a batch."""
        self._batched = self._batched or batch_space(self.single_observation_space, self.num_envs)
        return self._batched

    def reset(  # type: ignore[override]
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Batch, dict[str, Any]]:
        mask = (options or {}).get("reset_mask")
        worlds = None if mask is None else self._worlds_in(mask)
        self.match.seed(seed, worlds)
        self.match.reset(worlds)
        if isinstance(seed, int):
            super().reset(seed=seed)
        if worlds is None:
            observations, info = self.match.observe(self.seat)
            return observations, self._info(info, np.ones(self.num_envs, bool))
        observations, info = self.match.observe(self.seat, peek=True)
        self._look_again(worlds, observations, info)
        return observations, self._info(info, self._rows(worlds))

    def _worlds_in(self, mask: Any) -> np.ndarray:
        if (
            not isinstance(mask, np.ndarray)
            or mask.shape != (self.num_envs,)
            or mask.dtype != bool
            or not mask.any()
        ):
            raise ValueError(
                f"reset_mask must be a bool array of shape ({self.num_envs},) with a True, not {mask!r}"
            )
        self.match.require_started()
        return np.flatnonzero(mask.reshape(len(self.world), -1).any(axis=1))

    def step(self, actions: Any) -> tuple[Batch, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        match, seat = self.match, self.seat
        match.require_started()
        commands = seat.controls.commands(actions, (self.num_envs,))
        due = self._ended()
        if due is not None:
            if self.autoreset_mode is AutoresetMode.DISABLED:
                raise ValueError(
                    f"worlds {due} have ended: reset them with options={{'reset_mask': ...}} first"
                )
            match.reset(due)
        reward, terms, terminated, truncated = match.command([commands], hold=due)
        observations, sensed = match.observe(seat)
        earned = {"reward/" + name: seat.rows(term).copy() for name, term in terms.items()}
        everyone = np.ones(self.num_envs, bool)
        info: dict[str, Any] = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (due := self._ended()) is not None:
            info = self._finals(due, observations, sensed | earned)
            match.reset(due)
            self._look_again(due, observations, sensed)
        info |= self._info(sensed, everyone) | self._info(
            earned, everyone if due is None else ~self._rows(due)
        )
        return (
            observations,
            seat.rows(reward).copy(),
            terminated.repeat(seat.agents),
            truncated.repeat(seat.agents),
            info,
        )

    def _ended(self) -> np.ndarray | None:
        ended = (self.match.last.terminated | self.match.last.truncated).nonzero()[0]
        return ended if len(ended) else None

    def _rows(self, worlds: np.ndarray) -> np.ndarray:
        mask = np.zeros(self.num_envs, bool)
        mask[rows_of(worlds, self.seat.slots)] = True
        return mask

    def _look_again(self, worlds: np.ndarray, observations: Batch, info: Batch) -> None:
        rows = rows_of(worlds, self.seat.slots)
        for whole, part in zip((observations, info), self.match.observe(self.seat, worlds), strict=True):
            for key, values in part.items():
                whole[key][rows] = values

    def _finals(self, worlds: np.ndarray, observations: Batch, info: Batch) -> dict[str, Any]:
        rows, finals = self._rows(worlds), np.full(self.num_envs, None, object)
        for row in np.flatnonzero(rows):
            finals[row] = {key: values[row].copy() for key, values in observations.items()}
        last = self._info({key: values.copy() for key, values in info.items()}, rows)
        return {"final_obs": finals, "_final_obs": rows, "final_info": last, "_final_info": rows.copy()}

    @staticmethod
    def _info(values: Batch, rows: np.ndarray) -> dict[str, Any]:
        """Gymnasium's batched form: each key has a mask of the rows that have it, and is zero in the rest."""
        having, info = np.count_nonzero(rows), {}
        for key, array in values.items() if having else ():
            if having < len(rows):
                array[~rows] = 0
            info[key], info["_" + key] = array, rows.copy()
        return info

    def scripted_action(self) -> np.ndarray:
        """What the task's reference policy would do now, for every row."""
        return self.match.scripted_action(self.seat)

    def action_from(self, policy: Policy, observations: Mapping[str, np.ndarray]) -> np.ndarray:
        """What a policy would do now, given the latest observations."""
        return consult(policy, self.match.request(self.seat, observations))

    def action_masks(self) -> np.ndarray:
        """Which discrete actions make sense now: (num_envs, actions)."""
        return self.match.action_mask(self.seat)

    def get_wrapper_attr(self, name: str) -> Any:
        """As on a single environment."""
        return getattr(self, name)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return tuple(self._pictures().repeat(self.seat.agents, axis=0))

    def close_extras(self, **keywords: Any) -> None:
        if hasattr(self, "match"):  # Gymnasium also closes an environment that was refused half made
            self.match.close()
