"""Every reach into the insides of stable-baselines3 and sb3-contrib, whose versions are bounded for it.

The quicker forms of their parts give the same numbers, and no saved model names them.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBuffer
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.buffers import DictRolloutBuffer
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, VecTransposeImage

from gridworld_sensors.adapters.sb3.extractor import mixes_channel_orders

# Closures and our own classes, which a saved model must not name; and the last batch.
UNSAVED = (
    *("lr_schedule", "exploration_schedule", "rollout_buffer_class", "rollout_buffer_kwargs"),
    *("_last_obs", "_last_original_obs", "_last_episode_starts"),
)
UPDATES = "_n_updates"  # the attribute in which a model counts them
_BORROWED = ("n_steps", "train_freq", "batch_size", "normalize_advantage", "learning_starts")


def update(model: Any, stepped: Callable[[], bool], warm_up: int) -> bool:
    """Collect one rollout and learn from it. Returns False if that waits for `warm_up` steps, off-policy.

    `stepped` is asked after each step, and returns False to end the rollout there. A callback that did so
    would have the rollout thrown away. So its length is an array, which can shrink while the library counts.
    """
    buffer = getattr(model, "rollout_buffer", None)
    own = {name: getattr(model, name) for name in _BORROWED if hasattr(model, name)}
    length, steps = np.array(model.n_steps if buffer else model.train_freq.frequency), 0

    def on_step(*_: Any) -> bool:
        nonlocal steps
        steps += 1
        if not stepped():
            length[()], model.learning_starts = steps, 0
        if buffer and steps == length:
            _shorten(buffer, steps)
            _avoid_lone_rows(model, steps * model.n_envs)
        return True

    if buffer:
        model.n_steps = length
    else:
        model.train_freq, model.learning_starts = model.train_freq._replace(frequency=length), warm_up
    try:
        model.learn(1, on_step, log_interval=None, reset_num_timesteps=False)
        return bool(buffer) or model.num_timesteps > model.learning_starts
    finally:
        vars(model).pop("learning_starts", None)
        vars(model).update(own)
        if buffer:
            buffer.buffer_size = model.n_steps


def _shorten(buffer: Any, steps: int) -> None:
    """Until its next reset."""
    buffer.buffer_size = steps
    for arrays in (vars(buffer), buffer.observations):
        arrays |= {name: values[:steps] for name, values in arrays.items() if isinstance(values, np.ndarray)}


def _avoid_lone_rows(model: Any, rows: int) -> None:
    """One row's advantage has no spread to be divided by, which only plain PPO knows."""
    while rows > 1 and rows % model.batch_size == 1:
        model.batch_size += 1
    model.normalize_advantage &= min(rows, model.batch_size) > 1


@contextlib.contextmanager
def quick_torch() -> Iterator[None]:
    threads, distribution = torch.get_num_threads(), torch.distributions.Distribution
    validates = distribution._validate_args
    torch.set_num_threads(1)  # the layers are too small to gain from more
    distribution.set_default_validate_args(False)  # the environment checks every action anyway
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        distribution.set_default_validate_args(validates)


class _ChannelsFirst(VecTransposeImage):
    """Gives a model the spaces that stable-baselines3 would, by views. Our observations are always fresh."""

    def transpose_observations(self, observations: Any) -> Any:
        moved = () if self.skip else self.image_space_keys
        return observations | {key: self.transpose_image(observations[key]) for key in moved}


def with_channels_first(venv: VecEnv) -> VecEnv:
    space: Any = venv.observation_space
    if any(is_image_space(each) and not is_image_space_channels_first(each) for each in space.values()):
        return _ChannelsFirst(venv, skip=mixes_channel_orders(space))
    return venv


class ScaledRewards(VecNormalize):
    """Lets one set of settings serve every task, and leaves no trace in the saved policy."""

    def __init__(self, venv: VecEnv, gamma: float) -> None:
        super().__init__(venv, norm_obs=False, gamma=gamma)

    def normalize_obs(self, obs: Any) -> Any:
        return obs  # the base class would copy it


class _InPlace(DictRolloutBuffer):
    """Keeps observations as the environment laid them out, and so copies each only once."""

    _storage: dict[str, np.ndarray] | None = None

    def __init__(self, *args: Any, pictures: list[str], **keywords: Any) -> None:
        self.pictures = pictures  # the keys that are channels-first views of channels-last arrays
        super().__init__(*args, **keywords)

    def reset(self) -> None:
        super().reset()
        self._storage = self._storage or {key: self._laid_out(key) for key in self.observations}
        self.observations = dict(self._storage)

    def _laid_out(self, key: str) -> np.ndarray:
        """A view of shape (steps, rows, ...) whose memory goes row by row, which is how it is flattened."""
        steps, rows, *shape = self.observations[key].shape
        dtype = self.observations[key].dtype
        if key in self.pictures:
            return np.zeros((rows, steps, *shape[1:], shape[0]), dtype).transpose(1, 0, 4, 2, 3)
        return np.zeros((rows, steps, *shape), dtype).swapaxes(0, 1)

    def to_torch(self, array: np.ndarray, copy: bool = True) -> torch.Tensor:
        if array.dtype == np.uint8 and self.device.type == "cpu":
            array = array.astype(np.float32)  # torch would take three times as long over it
        return torch.as_tensor(array, device=self.device)  # a minibatch is already a copy


class _MaskableInPlace(_InPlace, MaskableDictRolloutBuffer):  # type: ignore[misc]
    pass


BUFFERS = {"PPO": _InPlace, "MaskablePPO": _MaskableInPlace}


def run_whole_sequences(policy: RecurrentActorCriticPolicy) -> None:
    """sb3-contrib goes step by step if an episode starts anywhere, although it cuts sequences there."""
    vars(policy)["_process_sequence"] = _process_sequence


def _process_sequence(features: torch.Tensor, states: Any, starts: torch.Tensor, lstm: torch.nn.LSTM) -> Any:
    starts = starts.reshape(states[0].shape[1], -1)  # (sequences, steps)
    if not starts[:, 1:].any():
        kept = 1 - starts[None, :, :1]
        states, starts = (states[0] * kept, states[1] * kept), torch.zeros_like(starts)
    return RecurrentActorCriticPolicy._process_sequence(features, states, starts, lstm)
