"""A task as a Gymnasium VectorEnv: the native batch. It behaves as a SyncVectorEnv of TaskEnvs does."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gridworld_sensors import registration
from gridworld_sensors.adapters import rendering
from gridworld_sensors.adapters.task_adapter import GymnasiumAdapter
from gridworld_sensors.core.results import Arrays, rows_of
from gridworld_sensors.core.simulation import INTERRUPTED, Simulation
from gridworld_sensors.policies.builtin import as_policy
from gridworld_sensors.policies.policy import consult
from gridworld_sensors.rules.factory import Factory
from gridworld_sensors.storage.pickles import copyable
from gridworld_sensors.world.stage import ANY


class TaskVectorEnv(VectorEnv, GymnasiumAdapter):
    """Many worlds in one simulation. Every array that it takes or returns is (num_envs, ...).

    Args:
        task: What makes the task, which an id supplies.
        num_envs: The number of worlds.
        sensors: As for a `TaskEnv`.
        continuous: As for a `TaskEnv`.
        player: As for a `TaskEnv`.
        policies: As for a `TaskEnv`.
        render_mode: "rgb_array".
        autoreset_mode: Any `gymnasium.vector.AutoresetMode`.
        max_episode_steps: The time limit, in calls of `step`. None is the id's own, and -1 lifts it.
        threads: How many threads share the worlds.
        team: Whether every agent of the player is a row of the batch, world by world. The `num_envs`
            attribute then counts those rows, and seeds still go by world. The row of an agent that has
            finished reads zeros, has `info["active"]` False, earns the team's terms alone, and ends with its
            world. A suspended agent's also reads zeros, and is not `active`.
        disable_env_checker: `gym.make`'s, which `gym.make_vec` passes on. It has no effect.
        **keywords: The task's own, its parameters, and `frameskip`.

    Attributes:
        task: The `Task`.
        world: The `World`.
    """

    metadata = {"render_modes": ["rgb_array"], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    _batched: Any = None

    def __init__(
        self,
        task: Factory,
        num_envs: int = 1,
        *,
        sensors: Any = None,
        continuous: bool = False,
        player: str | None = None,
        policies: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        threads: int = 1,
        team: bool = False,
        disable_env_checker: bool | None = None,  # `gym.make`'s, which `gym.make_vec` passes on
        **keywords: Any,
    ) -> None:
        self.autoreset_mode, self._limit = AutoresetMode(autoreset_mode), max_episode_steps
        limit = registration.time_limit(max_episode_steps, None)
        simulation = Simulation(
            task,
            num_envs,
            keywords,
            sensors=sensors,
            continuous=continuous,
            max_episode_steps=limit,
            threads=threads,
        )
        agents = simulation.add_named_player(player, team)
        self.num_envs = num_envs * agents.count
        self.single_observation_space, self.single_action_space = agents.suite.space, agents.codec.space
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._adopt(simulation, policies, render_mode)
        self.metadata["autoreset_mode"] = self.autoreset_mode

    @property
    def observation_space(self) -> Any:  # type: ignore[override]
        """Made when first asked for, as its bounds take three times the memory of a batch."""
        self._batched = self._batched or batch_space(self.single_observation_space, self.num_envs)
        return self._batched

    @GymnasiumAdapter.spec.setter  # type: ignore[attr-defined]
    def spec(self, spec: EnvSpec | None) -> None:
        """`gym.make_vec` tells the id only here, and so what `max_episode_steps=None` stands for."""
        vars(self)["spec"] = copyable(spec)
        self.simulation.max_episode_steps = registration.time_limit(self._limit, spec)

    def reset(  # type: ignore[override]
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        """Start episodes. World i gets `seed + i`, or `seed[i]`.

        `options` are Gymnasium's `reset_mask`, and values of parameters for these episodes alone.
        """
        simulation, options = self.simulation, dict(options or {})
        mask = options.pop("reset_mask", None)
        worlds = None if mask is None else self._worlds_in(mask)
        parameters = simulation.parameters.from_options(options)
        simulation.seed(seed, worlds)
        simulation.reset(worlds, parameters)
        if isinstance(seed, int):
            super().reset(seed=seed)
        observations, info = self._look(peek=worlds is not None)
        if worlds is not None:
            self._look_again(worlds, observations, info)
        return observations, _batched(info, self._rows(worlds))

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
        self.simulation.require_started()
        return np.flatnonzero(mask.reshape(len(self.world), -1).any(axis=1))

    def step(self, actions: Any) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Take `actions`, one for each row, and return Gymnasium's five. A refused one moves no world."""
        simulation, agents = self.simulation, self._agents
        simulation.require_started()
        commands = agents.codec.decode(actions, (self.num_envs,))
        ended = simulation.last.ended
        resting = ended.nonzero()[0]
        if len(resting) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ValueError(
                f"worlds {resting} have ended: reset them with options={{'reset_mask': ...}} first"
            )
        simulation.step([commands], ~ended if len(resting) else None)
        try:
            return self._conclude(resting)
        except BaseException:
            simulation.needs_reset = INTERRUPTED
            raise

    def _conclude(
        self, resting: np.ndarray
    ) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Reset the worlds that are due, and look."""
        simulation, agents = self.simulation, self._agents
        if len(resting):
            simulation.reset(resting)
        result, finals = simulation.last, {}
        self.step_result = result  # of all agents, which a reset in the same step does not clear
        observations, info = self._look()
        if self.autoreset_mode is AutoresetMode.SAME_STEP and len(ended := result.ended.nonzero()[0]):
            finals = self._finals(ended, observations, info)
            simulation.reset(ended)
            self._look_again(ended, observations, info)
        return (
            observations,
            rows_of(result.reward, agents.index),
            result.terminated.repeat(agents.count),
            result.truncated.repeat(agents.count),
            finals | _batched(info, self._rows(None)),
        )

    def _look(self, peek: bool = False) -> tuple[Arrays, Arrays]:
        observations, info = self.simulation.observe(self._agents, peek=peek)
        report = self._report()
        if "active" in report and len(out := (~report["active"]).nonzero()[0]):
            for values in observations.values():
                values[out] = 0
        return observations, info | report

    def _look_again(self, worlds: np.ndarray, observations: Arrays, info: Arrays) -> None:
        """Put the first observations of some worlds' new episodes in their rows."""
        rows, look = self._agents.rows_in(worlds), self.simulation.observe(self._agents, worlds)
        for whole, part in zip((observations, info), look, strict=True):
            for key, values in part.items():
                whole[key][rows] = values
        info |= self._report()

    def _report(self) -> Arrays:
        last, agents = self.simulation.last, self._agents.index
        if self.simulation.ends_with is not None:
            return last.report(agents)
        active = ~last.finished[:, agents]
        if self.world.used[ANY]:
            active &= self.world.mechanics["suspended"][:, agents] == 0
        return last.report(agents) | {"active": active.ravel()}

    def _rows(self, worlds: np.ndarray | None) -> np.ndarray:
        mask = np.zeros(self.num_envs, bool)
        mask[slice(None) if worlds is None else self._agents.rows_in(worlds)] = True
        return mask

    def _finals(self, worlds: np.ndarray, observations: Arrays, info: Arrays) -> dict[str, Any]:
        rows, finals = self._rows(worlds), np.full(self.num_envs, None, object)
        for row in np.flatnonzero(rows):
            finals[row] = {key: values[row].copy() for key, values in observations.items()}
        last = _batched({key: values.copy() for key, values in info.items()}, rows)
        return {"final_obs": finals, "_final_obs": rows, "final_info": last, "_final_info": rows.copy()}

    def scripted_action(self) -> np.ndarray:
        """What the task's reference policy would do now, for every row."""
        return self.simulation.scripted_action(self._agents)

    def action_from(self, policy: Any, observations: Mapping[str, np.ndarray]) -> np.ndarray:
        """What a policy would do now, given the latest observations."""
        return consult(as_policy(policy), self._agents.request(observations, self.simulation.last))

    def action_masks(self) -> np.ndarray:
        """Which discrete actions make sense now: (num_envs, values of all branches)."""
        return self._agents.action_mask()

    def get_wrapper_attr(self, name: str) -> Any:
        """As on a single environment."""
        return getattr(self, name)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return tuple(rendering.pictures(self.simulation).repeat(self._agents.count, axis=0))

    def close_extras(self, **keywords: Any) -> None:
        if hasattr(self, "simulation"):  # Gymnasium also closes an environment that was refused half made
            self.simulation.close()


def _batched(values: Arrays, rows: np.ndarray) -> dict[str, Any]:
    """Gymnasium's form of `info`: each key has a mask of the rows that have it, and is zero in the rest."""
    everyone, info = np.count_nonzero(rows) == len(rows), {}
    for key, array in values.items():
        if not everyone:
            array[~rows] = 0
        info[key], info["_" + key] = array, rows.copy()
    return info
