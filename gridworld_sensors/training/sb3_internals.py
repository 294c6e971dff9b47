"""Every reach into the insides of stable-baselines3 and sb3-contrib, whose versions are bounded for it.

The quicker forms of their parts give the same numbers, and no saved model names them.
"""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBuffer
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.buffers import DictRolloutBuffer
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.distributions import CategoricalDistribution, MultiCategoricalDistribution

from gridworld_sensors.networks.polar import PolarEncoder
from gridworld_sensors.policies.observations import branch_sizes
from gridworld_sensors.training.branches import Branches
from gridworld_sensors.training.vec_envs import Prepared

# Closures and our own classes, which a saved model must not name; and the last batch.
UNSAVED = (
    *("lr_schedule", "exploration_schedule", "rollout_buffer_class", "rollout_buffer_kwargs"),
    *("_last_obs", "_last_original_obs", "_last_episode_starts", "_update_info_buffer"),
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
    branches = getattr(model.policy, "action_dist", None)
    branches = branches if isinstance(branches, Branches) else None
    worlds = model.env.unwrapped
    signals = worlds.signals

    def on_step(*_: Any) -> bool:
        nonlocal steps
        steps += 1
        if not stepped():
            length[()], model.learning_starts = steps, 0
        if buffer and steps == length:
            _shorten(buffer, steps)
            _avoid_lone_rows(model, steps * model.n_envs)
        elif branches:
            branches.before_step(model.n_envs)
        return True

    def on_rollout_end() -> None:
        """With no reward, advantages are the value function's errors, which must not make a policy sure."""
        is_blank = worlds.signals == signals
        if buffer and is_blank:
            buffer.advantages[:] = 0
        if branches:
            branches.is_searching = is_blank

    callback = ConvertCallback(on_step)
    vars(callback)["on_rollout_end"] = on_rollout_end
    if branches:
        branches.before_step(model.n_envs)
    if buffer:
        model.n_steps = length
    else:
        model.train_freq, model.learning_starts = model.train_freq._replace(frequency=length), warm_up
    try:
        model.learn(1, callback, log_interval=None, reset_num_timesteps=False)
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


class Adam(torch.optim.Adam):
    """Torch's, without its guards for `torch.compile`, whose import takes as long as torch's own."""

    add_param_group = inspect.unwrap(torch.optim.Adam.add_param_group)
    load_state_dict = inspect.unwrap(torch.optim.Adam.load_state_dict)
    state_dict = inspect.unwrap(torch.optim.Adam.state_dict)
    step = torch.no_grad()(inspect.unwrap(torch.optim.Adam.step))
    zero_grad = inspect.unwrap(torch.optim.Adam.zero_grad)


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


def quicken(model: Any) -> None:
    """Spare a PPO model the Python for each row, and the work on what has no weights."""
    policy, buffer = model.policy, model.rollout_buffer
    encoders = {
        name.rpartition(".")[2]: module
        for name, module in policy.named_modules()
        if isinstance(module, PolarEncoder)
    }
    buffer.obs_shape = buffer.obs_shape | {name: (each.prepared_size,) for name, each in encoders.items()}
    buffer._storage = None
    model.env = Prepared(model.env, model, encoders)
    model._update_info_buffer = lambda *_: None  # the arenas keep score
    if isinstance(policy, RecurrentActorCriticPolicy):
        vars(policy)["_process_sequence"] = _process_sequence
    if type(policy.action_dist) in (CategoricalDistribution, MultiCategoricalDistribution):
        policy.action_dist = Branches(branch_sizes(model.action_space), model.device)


def _process_sequence(features: torch.Tensor, states: Any, starts: torch.Tensor, lstm: torch.nn.LSTM) -> Any:
    """sb3-contrib goes step by step if an episode starts anywhere, although it cuts sequences there."""
    starts = starts.reshape(states[0].shape[1], -1)  # (sequences, steps)
    if not starts[:, 1:].any():
        kept = 1 - starts[None, :, :1]
        states, starts = (states[0] * kept, states[1] * kept), torch.zeros_like(starts)
    return RecurrentActorCriticPolicy._process_sequence(features, states, starts, lstm)
