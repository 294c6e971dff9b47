"""The network that RLlib trains."""

from typing import Any

import gymnasium as gym
import torch
from ray.rllib.core import Columns
from ray.rllib.core.distribution.torch.torch_distribution import TorchMultiCategorical
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import nn

from gridworld_sensors.adapters.rllib.environments import MASK
from gridworld_sensors.networks import SensorEncoder

FORBIDDEN = -1e9  # as a logit; infinity would make the entropy NaN


class SensorModule(TorchRLModule, ValueFunctionAPI):
    """A `SensorEncoder` that a policy head and a value head share, for PPO, APPO and IMPALA.

    Its `model_config` holds `sensors`, from `networks.describe`. Checkpoints store its path and its layers.
    If its observations have an "action_mask", it takes no action that the mask forbids.
    """

    __module__ = "gridworld_sensors.adapters.rllib"
    HIDDEN = 64

    def setup(self) -> None:
        self.encoder = SensorEncoder(self.model_config["sensors"])
        discrete = not isinstance(self.action_space, gym.spaces.Box)
        if isinstance(self.action_space, gym.spaces.MultiDiscrete):
            sizes = self.action_space.nvec.tolist()
            self.action_dist_cls = TorchMultiCategorical.get_partial_dist_cls(input_lens=sizes)
        size = gym.spaces.flatdim(self.action_space)
        self.policy, self.value = self._head(size), self._head(1)
        self.log_std = None if discrete else nn.Parameter(torch.zeros(size))
        # Torch's own start is too faint. A small last layer makes all actions about as likely.
        gains = {self.policy[-1]: 0.01, self.value[-1]: 1.0}
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                nn.init.orthogonal_(layer.weight, gains.get(layer, 2**0.5))
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def _head(self, outputs: int) -> Any:
        return nn.Sequential(
            nn.Linear(self.encoder.size, self.HIDDEN), nn.Tanh(), nn.Linear(self.HIDDEN, outputs)
        )

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return self._decide(self.encoder(batch[Columns.OBS]), batch[Columns.OBS])

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        features = self.encoder(batch[Columns.OBS])
        return self._decide(features, batch[Columns.OBS]) | {Columns.EMBEDDINGS: features}

    def _decide(self, features: torch.Tensor, observations: dict[str, Any]) -> dict[str, Any]:
        inputs = self.policy(features)
        if MASK in observations and MASK not in self.model_config["sensors"]:
            inputs = inputs.masked_fill(observations[MASK] == 0, FORBIDDEN)
        if self.log_std is not None:
            inputs = torch.cat([inputs, self.log_std.expand_as(inputs)], dim=-1)
        return {Columns.ACTION_DIST_INPUTS: inputs}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.value(self.encoder(batch[Columns.OBS]) if embeddings is None else embeddings).squeeze(-1)
