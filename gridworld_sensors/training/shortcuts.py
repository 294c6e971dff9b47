"""Quicker forms of two parts of stable-baselines3. The numbers are the same, and no model names them."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBuffer
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.buffers import DictRolloutBuffer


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


def process_sequence(features: torch.Tensor, states: Any, starts: torch.Tensor, lstm: torch.nn.LSTM) -> Any:
    """Run an LSTM over whole sequences in one call.

    sb3-contrib goes step by step if an episode starts anywhere, although it cuts sequences at those starts.
    """
    starts = starts.reshape(states[0].shape[1], -1)  # (sequences, steps)
    if not starts[:, 1:].any():
        kept = 1 - starts[None, :, :1]
        states, starts = (states[0] * kept, states[1] * kept), torch.zeros_like(starts)
    return RecurrentActorCriticPolicy._process_sequence(features, states, starts, lstm)
