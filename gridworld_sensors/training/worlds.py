"""The worlds in which a model learns, as a VecEnv that copies nothing and keeps score."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, VecTransposeImage
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from gridworld_sensors.adapters.sb3.extractor import mixes_channel_orders
from gridworld_sensors.core.results import joined
from gridworld_sensors.policies.model import from_zero
from gridworld_sensors.training.episodes import Episode, Tally

LEARNABLE = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class Arena:
    """One batch. Each episode is labelled with `conditions` as they were when it began."""

    def __init__(self, envs: Any, worlds: int) -> None:
        self.envs, self.tally = envs, Tally(envs, worlds)
        self.conditions: Episode = {}
        self.labels: list[Episode] = []

    def reset(self, seed: int) -> Any:
        self.labels = [self.conditions] * self.tally.worlds
        return self.envs.reset(seed=seed)[0]

    def step(self, actions: np.ndarray, episodes: list[Episode]) -> tuple[Any, np.ndarray, np.ndarray, list]:
        observations, reward, terminated, truncated, info = self.envs.step(actions)
        done = terminated | truncated
        for world, episode in self.tally.add(reward, done, info).items():
            episodes.append(episode | self.labels[world])
            self.labels[world] = self.conditions
        infos: list[dict[str, Any]] = [{} for _ in range(len(done))]
        for row in np.flatnonzero(done):
            infos[row] = {
                "terminal_observation": info["final_obs"][row],
                "TimeLimit.truncated": not terminated[row],
            }
        return observations, reward, done, infos


class Worlds(VecEnv):
    """The rows of some arenas, one after another. Finished episodes gather in `episodes`."""

    def __init__(self, arenas: Sequence[Arena]) -> None:
        self.arenas, envs = arenas, arenas[0].envs
        self.episodes: list[Episode] = []
        self.sensor_specs = {name: sensor.spec for name, sensor in envs.sensors.items()}
        self._splits = np.cumsum([arena.envs.num_envs for arena in arenas])
        kept: dict[str, spaces.Space] = {
            key: space for key, space in envs.single_observation_space.items() if isinstance(space, LEARNABLE)
        }
        self.left_out = [key for key in envs.single_observation_space if key not in kept]
        self.own_actions = envs.single_action_space
        super().__init__(int(self._splits[-1]), spaces.Dict(kept), from_zero(_learnable(self.own_actions)))

    def reset(self) -> VecEnvObs:
        starts = [self._seeds[0] + int(offset) for offset in (0, *self._splits[:-1])]  # type: ignore[operator]
        return self._joined([arena.reset(seed) for arena, seed in zip(self.arenas, starts, strict=True)])

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = (actions + getattr(self.own_actions, "start", 0)).astype(self.own_actions.dtype)

    def step_wait(self) -> VecEnvStepReturn:
        shares = zip(self.arenas, np.split(self._actions, self._splits[:-1]), strict=True)
        seen, rewards, dones, infos = zip(
            *(arena.step(each, self.episodes) for arena, each in shares), strict=True
        )
        rows = [info for each in infos for info in each]
        for info in rows if self.left_out else ():
            if info:
                info["terminal_observation"] = self._joined([info["terminal_observation"]])
        return self._joined(seen), np.concatenate(rewards, dtype=np.float32), np.concatenate(dones), rows

    def _joined(self, parts: Sequence[Any]) -> Any:
        parts = [{key: part[key] for key in self.observation_space} for part in parts]  # type: ignore[attr-defined]
        return parts[0] if len(parts) == 1 else joined(parts)

    def action_masks(self) -> np.ndarray:
        return np.concatenate([arena.envs.action_masks() for arena in self.arenas])

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list:
        return list(getattr(self, method_name)(*args, **kwargs))

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value = None if attr_name == "render_mode" else getattr(self, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"{attr_name!r} cannot be set while training")

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """Whoever opened the batches closes them."""


def _learnable(space: Any) -> spaces.Space:
    if not isinstance(space, LEARNABLE) or (not isinstance(space, spaces.Box) and len(space.shape or ()) > 1):
        raise ValueError(
            f"stable-baselines3 cannot take the actions {space}. It takes a Box, a Discrete, or a flat "
            "MultiDiscrete or MultiBinary. Map one of those to yours with gymnasium.wrappers.TransformAction."
        )
    if isinstance(space, spaces.Box) and not space.is_bounded():
        raise ValueError(f"stable-baselines3 needs finite bounds on the actions, not {space}")
    return space


class ChannelsFirst(VecTransposeImage):
    """Gives a model the spaces that stable-baselines3 would, by views. Our observations are always fresh."""

    def transpose_observations(self, observations: Any) -> Any:
        moved = () if self.skip else self.image_space_keys
        return observations | {key: self.transpose_image(observations[key]) for key in moved}


class ScaledRewards(VecNormalize):
    """Lets one set of settings serve every task, and leaves no trace in the saved policy."""

    def __init__(self, venv: VecEnv, gamma: float) -> None:
        super().__init__(venv, norm_obs=False, gamma=gamma)

    def normalize_obs(self, obs: Any) -> Any:
        return obs  # the base class would copy it


def with_channels_first(worlds: Worlds) -> VecEnv:
    space: Any = worlds.observation_space
    if any(is_image_space(each) and not is_image_space_channels_first(each) for each in space.values()):
        return ChannelsFirst(worlds, skip=mixes_channel_orders(space))
    return worlds
