"""A learner's arenas as stable-baselines3 steps them, with no Python for a row whose episode goes on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecNormalize, VecTransposeImage

from gridworld_sensors.adapters.sb3.extractor import mixes_channel_orders
from gridworld_sensors.adapters.sb3.vec_env import BatchVecEnv
from gridworld_sensors.networks.polar import PolarEncoder
from gridworld_sensors.training.arenas import Arenas

LAST, TIMED_OUT = "terminal_observation", "TimeLimit.truncated"  # stable-baselines3's keys of `info`


def vec_env(worlds: Arenas) -> VecEnv:
    venv = _Worlds(worlds)
    space: Any = venv.observation_space
    if any(is_image_space(each) and not is_image_space_channels_first(each) for each in space.values()):
        return _ChannelsFirst(venv, skip=mixes_channel_orders(space))
    return venv


class _Worlds(BatchVecEnv):
    signals = 0  # the steps that could teach something: rewards differed, or an episode ended before its time
    _usual: Any = None  # the reward of a step ago

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self.batch.step(self._actions)
        usual, self._usual = rewards[0] if self._usual is None else self._usual, rewards[0]
        self.signals += bool(terminated.any() or (rewards != usual).any())
        infos: list[dict[str, Any]] = [{}] * self.num_envs  # nobody writes to them
        for row, last in info["final_obs"].items():
            infos[row] = {LAST: last, TIMED_OUT: not terminated[row]}
        return observations, rewards.astype(np.float32), terminated | truncated, infos


class _ChannelsFirst(VecTransposeImage):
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


class Prepared(VecEnvWrapper):
    """For PPO: gives what `encoders` prepare in place of rows, and values all timeouts at once."""

    def __init__(self, venv: VecEnv, model: Any, encoders: Mapping[str, PolarEncoder]) -> None:
        super().__init__(venv)
        self.policy, self.gamma, self.encoders = model.policy, model.gamma, encoders

    def reset(self) -> Any:
        return self._prepared(self.venv.reset())

    def step_wait(self) -> Any:
        observations, rewards, done, infos = self.venv.step_wait()
        rows = [row for row in done.nonzero()[0].tolist() if infos[row][TIMED_OUT]]
        if rows and not hasattr(self.policy, "lstm_critic"):  # whose state only sb3-contrib has
            last = {key: np.stack([infos[row][LAST][key] for row in rows]) for key in observations}
            with torch.no_grad():
                values = self.policy.predict_values(self.policy.obs_to_tensor(last)[0])
            rewards[rows] += self.gamma * values.cpu().numpy()[:, 0]
            infos = [{}] * self.num_envs
        return self._prepared(observations), rewards, done, infos

    def _prepared(self, observations: Any) -> Any:
        return observations | {
            name: encoder.prepare(torch.as_tensor(observations[name])).numpy()
            for name, encoder in self.encoders.items()
        }
