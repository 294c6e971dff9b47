"""A batch of worlds behind stable-baselines3's VecEnv interface."""

import copy
import os
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecMonitor, VecTransposeImage
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from gridworld_sensors import limits, registration, validation
from gridworld_sensors.adapters.introspection import simulation_of
from gridworld_sensors.adapters.sb3.extractor import mixes_channel_orders
from gridworld_sensors.policies.observations import flattened, leaves, readable


def make_vec_env(
    env_id: str | os.PathLike,
    n_envs: int = 1,
    seed: int | None = None,
    *,
    team: bool = False,
    **keywords: Any,
) -> VecEnv:
    """`n_envs` worlds in one native batch, with episode statistics. `keywords` are those of `gym.make_vec`.

    `env_id` is an id or a short name, or the path of a scene file or a script. World i gets `seed + i`. With
    `team=True` every agent of the player's behaviour is a row of its own, so one policy plays them all. An
    environment that is not a task, such as a wrapped one, gets `n_envs` ordinary copies, in which the parts
    of a nested observation have paths for keys, and choices count from 0.
    """
    env_id, located = registration.resolve(env_id)
    keywords = located | keywords
    if registration.is_task(env_id):
        batch = gym.make_vec(env_id, n_envs, autoreset_mode=AutoresetMode.SAME_STEP, team=team, **keywords)
        worlds: VecEnv = BatchVecEnv(batch)
    elif team:
        raise ValueError(f"{env_id} has no team: it was not registered with gridworld_sensors.register")
    else:
        copies = validation.whole("n_envs", n_envs, limits.WORLDS)
        worlds = DummyVecEnv([lambda: _flat(gym.make(env_id, **keywords))] * copies)
    space = worlds.observation_space
    if not isinstance(space, spaces.Dict):
        raise ValueError(f"{env_id} has no sensors. Add some with gridworld_sensors.SensorObservation.")
    venv = VecMonitor(worlds)
    venv.seed(seed)
    return VecTransposeImage(venv, skip=True) if mixes_channel_orders(space) else venv


def _flat(env: gym.Env) -> gym.Env:
    space = env.observation_space
    return _Flat(env) if isinstance(space, spaces.Dict) and readable(space)[0] != space else env


class _Flat(gym.ObservationWrapper):
    observation_space: Any

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.observation_space, self.first_values = readable(env.observation_space)

    def observation(self, observation: Any) -> Any:
        parts, space = leaves(observation), self.observation_space
        batch = flattened({name: np.array([parts[name]]) for name in space}, space, self.first_values)
        return {name: rows[0] for name, rows in batch.items()}


class BatchVecEnv(VecEnv):
    """Wraps a Gymnasium VectorEnv that resets in the same step. Its rows share their attributes."""

    def __init__(self, batch: Any) -> None:
        self.batch = batch
        self._seed: int | None = None  # and the options, of the next reset alone
        self._reset_with: dict[str, Any] | None = None
        super().__init__(batch.num_envs, batch.single_observation_space, batch.single_action_space)
        self.metadata = {**batch.metadata, **self.metadata}

    def seed(self, seed: int | None = None) -> Any:
        self._seed = (seeds := super().seed(seed))[0]
        return seeds

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        first, *others = options if isinstance(options, list) else [options]
        if any(each != first for each in others):
            raise ValueError("the worlds of a native batch must all have the same reset options")
        self._reset_with = copy.deepcopy(first) or None

    def reset(self) -> VecEnvObs:
        observations, info = self.batch.reset(seed=self._seed, options=self._reset_with)
        self.reset_infos, self._seed, self._reset_with = _rows(info, self.num_envs), None, None
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.batch.step(self._actions)
        done = terminated | truncated
        final_observations, final_info = info.pop("final_obs", ()), info.pop("final_info", {})
        infos, ended = _rows(info, self.num_envs), done.nonzero()[0].tolist()
        final_infos = _rows(final_info, self.num_envs) if ended else []
        for row in ended:
            self.reset_infos[row] = infos[row]
            infos[row] = final_infos[row] | {"terminal_observation": final_observations[row]}
        for row_info, timed_out in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            row_info["TimeLimit.truncated"] = timed_out
        return observations, rewards.astype(np.float32), done, infos

    def get_images(self) -> list[Any]:
        return list(self.batch.render() or [None] * self.num_envs)

    def close(self) -> None:
        self.batch.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute of the batch, or the setting of one of its task's parameters."""
        simulation = simulation_of(self.batch)
        settings = simulation.parameters.settings if simulation else {}
        value = settings[attr_name] if attr_name in settings else getattr(self.batch, attr_name)
        return [value for _ in self._chosen(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set a parameter, from each world's next episode. A batch's other keywords cannot change."""
        self._require_all_rows(attr_name, indices)
        parameters = self.batch.simulation.parameters.settings
        if attr_name == "render_mode":
            self.batch.render_mode = value
        elif attr_name in parameters:
            self.batch.set_parameters(**{attr_name: value})
        else:
            raise AttributeError(
                f"setting {attr_name!r} would change nothing in a native batch. Its parameters can be set: "
                f"{', '.join(parameters)}. For anything else, make a new environment."
            )

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list:
        """Call a method of the batch, once. `action_masks` and `scripted_action` give each row its part."""
        if method_name in ("action_masks", "scripted_action"):
            rows = getattr(self.batch, method_name)(*args, **kwargs)
            return [rows[index] for index in self._chosen(indices)]
        self._require_all_rows(method_name, indices)
        return [getattr(self.batch, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._chosen(indices)]

    def _chosen(self, indices: VecEnvIndices) -> list[int]:
        if indices is None:
            return list(range(self.num_envs))
        return [indices] if isinstance(indices, int) else list(indices)

    def _require_all_rows(self, name: str, indices: VecEnvIndices) -> None:
        if sorted(self._chosen(indices)) != list(range(self.num_envs)):
            raise ValueError(
                f"{name!r} applies to the whole native batch, so it cannot take indices={indices}"
            )


def _rows(info: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """One dict for each row of a batched info, in which `_key` marks the rows that have `key`."""
    rows: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, values in info.items():
        if not key.startswith("_"):
            values = _rows(values, count) if isinstance(values, Mapping) else values
            for row, value, has_key in zip(rows, values, info[f"_{key}"], strict=True):
                if has_key:
                    row[key] = value
    return rows
