"""RLlib: the native batch on every env runner, and a module built from the sensors' specs."""

import functools
import os
import sys
from collections.abc import Mapping
from typing import Any, TypeVar

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from gridworld_sensors import registration, validation

validation.require_extra("rllib", "ray", "torch")

import torch  # noqa: E402
from ray import cloudpickle  # noqa: E402
from ray.rllib.algorithms import AlgorithmConfig  # noqa: E402
from ray.rllib.core import Columns  # noqa: E402
from ray.rllib.core.rl_module.apis import ValueFunctionAPI  # noqa: E402
from ray.rllib.core.rl_module.rl_module import RLModuleSpec  # noqa: E402
from ray.rllib.core.rl_module.torch import TorchRLModule  # noqa: E402
from ray.tune.registry import register_env  # noqa: E402
from torch import nn  # noqa: E402

from gridworld_sensors.networks import SensorEncoder, describe  # noqa: E402

__all__ = ["SensorModule", "configure"]

Config = TypeVar("Config", bound=AlgorithmConfig)


def configure(config: Config, env_id: str | os.PathLike, **keywords: Any) -> Config:
    """Register an environment with RLlib, and set `config` to train a `SensorModule` on it.

    `keywords` are those of `gym.make`. A task runs as one native batch in each env runner.
    """
    env_id, located = registration.resolve(env_id)
    keywords = located | keywords
    with gym.make(env_id, **keywords) as probe:
        sensors = describe({name: each.spec for name, each in probe.get_wrapper_attr("sensors").items()})
        probe.reset()
        probe.step(probe.action_space.sample())  # compiles once, here, where no sampling timeout runs
        assert probe.spec
        spec = gym.spec(probe.spec.id)
    script = sys.modules.get(getattr(spec.kwargs.get("task", spec.entry_point), "__module__", ""))
    if hasattr(script, "_from_path"):  # a runner cannot import a task script, so it gets the code
        cloudpickle.register_pickle_by_value(script)
    register_env(spec.id, functools.partial(_make, spec))
    config.environment(spec.id, env_config=keywords)
    config.env_runners(gym_env_vectorize_mode="vector_entry_point" if spec.vector_entry_point else "sync")
    config.rl_module(
        rl_module_spec=RLModuleSpec(module_class=SensorModule, model_config={"sensors": sensors})
    )
    return config


def _make(spec: EnvSpec, settings: Mapping[str, Any]) -> Any:
    """RLlib adds `num_envs` to the settings when it wants a whole batch."""
    return gym.make_vec(spec, **settings) if "num_envs" in settings else gym.make(spec, **settings)


class SensorModule(TorchRLModule, ValueFunctionAPI):
    """A `SensorEncoder` that a policy head and a value head share, for PPO, APPO and IMPALA.

    Its `model_config` holds `sensors`, from `networks.describe`. Checkpoints store its path and its layers.
    """

    HIDDEN = 64

    def setup(self) -> None:
        self.encoder = SensorEncoder(self.model_config["sensors"])
        discrete = isinstance(self.action_space, gym.spaces.Discrete)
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
        return self._decide(self.encoder(batch[Columns.OBS]))

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        features = self.encoder(batch[Columns.OBS])
        return self._decide(features) | {Columns.EMBEDDINGS: features}

    def _decide(self, features: torch.Tensor) -> dict[str, Any]:
        inputs = self.policy(features)
        if self.log_std is not None:
            inputs = torch.cat([inputs, self.log_std.expand_as(inputs)], dim=-1)
        return {Columns.ACTION_DIST_INPUTS: inputs}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.value(self.encoder(batch[Columns.OBS]) if embeddings is None else embeddings).squeeze(-1)
