"""The sensors' encoders as a features extractor."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import (
    get_flattened_obs_dim,
    is_image_space,
    is_image_space_channels_first,
)
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecEnv,
    VecNormalize,
    VecTransposeImage,
    unwrap_vec_wrapper,
)
from torch import Tensor

from gridworld_sensors.adapters.introspection import sensors_of, simulation_of
from gridworld_sensors.adapters.parallel_games import is_parallel_env, sensors_of_agent
from gridworld_sensors.networks import SensorEncoder, describe
from gridworld_sensors.networks.encoder import Description
from gridworld_sensors.policies.model import channels_last
from gridworld_sensors.policies.observations import readable
from gridworld_sensors.sensors.naming import check_names
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.spec import ObservationSpec
from gridworld_sensors.storage.records import Record, record_of


class SensorExtractor(BaseFeaturesExtractor):
    """The `features_extractor_class` that `policy_kwargs` gives, and that saved models name.

    `is_critic` is true in the copy that serves the value function.
    """

    is_critic: Tensor

    def __init__(
        self,
        observation_space: spaces.Dict,
        description: Description,
        record: Any = None,
        critic_sensors: Sequence[str] = (),
    ) -> None:
        """A saved model keeps these keywords, and so the `record` of the environment that it was made for.

        The features of `critic_sensors` are zeros, and those sensors are not read, unless `is_critic` is set.
        That is saved with the weights, as stable-baselines3 makes an actor's and a critic's extractor alike.
        """
        encoder = SensorEncoder({n: d for n, d in description.items() if n not in critic_sensors})
        critic = SensorEncoder({n: description[n] for n in critic_sensors}) if critic_sensors else None
        super().__init__(observation_space, encoder.size + (critic.size if critic else 0))
        self.encoder = encoder
        if critic:
            self.critic = critic
            self.register_buffer("is_critic", torch.tensor(False))
        # stable-baselines3 moves the channels of most pictures to the front, but not of all.
        self.transposed = [
            name
            for name, space in observation_space.items()
            if is_image_space(space) and space.shape != tuple(description[name]["shape"])
        ]

    def forward(self, observations: Mapping[str, Tensor]) -> Tensor:
        seen = {
            name: values.permute(0, 2, 3, 1) if name in self.transposed else values
            for name, values in observations.items()
        }
        features = self.encoder(seen)
        if self.features_dim == self.encoder.size:
            return features
        if self.is_critic:
            return torch.cat([features, self.critic(seen)], dim=1)
        return torch.nn.functional.pad(features, (0, self.critic.size))


def policy_kwargs(env: Any) -> dict[str, Any]:
    """The `policy_kwargs` that give each of `env`'s sensors an encoder of its kind.

    `env` is a Gymnasium environment, a VecEnv, or a PettingZoo parallel environment whose agents see alike.
    The result suits the "MultiInputPolicy" of any algorithm. Add your own keywords to it, such as `net_arch`.
    It also records `env`'s id, keywords and sensors, so that the saved model plays with them again.
    """
    whole = _shared_space(env) if is_parallel_env(env) else env.observation_space
    if not isinstance(whole, spaces.Dict):
        raise TypeError(f"policy_kwargs needs a Dict observation space, not {whole}")
    check_names(whole)
    flat, starts = readable(whole)
    for name, space in whole.items():
        if name in starts or name not in flat.spaces or space.shape != flat[name].shape:
            raise ValueError(
                f"stable-baselines3 cannot read observation {name!r}, which is {space}. Use our "
                "make_vec_env, or wrap the game in gymnasium.wrappers.FlattenObservation first."
            )
    known = specs_of(env)
    specs = {
        name: _checked(name, known[name], space) if name in known else _guessed(space)
        for name, space in whole.items()
    }
    description = describe(specs)
    _check_normalisation(env, description)
    if mixes_channel_orders(whole) and not _wrapper(env, VecTransposeImage):
        raise ValueError(
            "stable-baselines3 takes a picture whose rows are its smallest axis for channels-first, and "
            "crashes on one beside other pictures. Use VecTransposeImage(venv, skip=True)."
        )
    return {
        "features_extractor_class": SensorExtractor,
        "features_extractor_kwargs": {"description": description, "record": _record(env)},
        "normalize_images": False,  # the encoders scale every channel themselves
    }


def mixes_channel_orders(space: spaces.Dict) -> bool:
    """Whether stable-baselines3 would guess channels-first for one picture and channels-last for another."""
    pictures = [box for box in space.values() if isinstance(box, spaces.Box) and is_image_space(box)]
    return len(set(map(is_image_space_channels_first, pictures))) > 1


def specs_of(env: Any) -> Mapping[str, ObservationSpec]:
    """Its sensors' specs, if it has sensors."""
    if is_parallel_env(env):
        return {name: sensor.spec for name, sensor in _shared_sensors(env).items()}
    if isinstance(env, VecEnv):
        if not isinstance(inner := getattr(env.unwrapped, "venv", env.unwrapped), VecEnv):
            raise TypeError(
                f"policy_kwargs cannot find the sensors inside a {type(inner).__name__}. "
                "Give it the PettingZoo environment itself, from before it was made a vector environment."
            )
        return env.get_attr("sensor_specs", indices=0)[0] if env.has_attr("sensor_specs") else {}
    return env.get_wrapper_attr("sensor_specs") if env.has_wrapper_attr("sensor_specs") else {}


def _record(env: Any) -> Record:
    if is_parallel_env(env):
        return record_of(None, _shared_sensors(env), simulation_of(env))
    if isinstance(env, VecEnv):
        if isinstance(env.unwrapped, DummyVecEnv):
            return _record(env.unwrapped.envs[0])
        return env.get_attr("environment_record", 0)[0] if env.has_attr("environment_record") else {}
    spec = env.spec if env.has_wrapper_attr("sensor_specs") else None  # which has the wrappers' time limit
    starts = (
        {"first_values": env.get_wrapper_attr("first_values")} if env.has_wrapper_attr("first_values") else {}
    )
    return record_of(spec, sensors_of(env), simulation_of(env)) | starts


def _shared_space(env: Any) -> spaces.Space:
    first, *others = env.possible_agents
    for agent in others:
        if env.observation_space(agent) != env.observation_space(first):
            raise ValueError(f"one network cannot play {first!r} and {agent!r}, as their observations differ")
    return env.observation_space(first)


def _shared_sensors(env: Any) -> Mapping[str, Sensor]:
    first = env.possible_agents[0]
    while env is not None:
        if own := sensors_of_agent(env, first):
            return own
        env = vars(env).get("env") or vars(env).get("aec_env")  # not every wrapper passes attributes on
    return {}


def _wrapper(env: gym.Env | VecEnv, kind: type) -> Any:
    return unwrap_vec_wrapper(env, kind) if isinstance(env, VecEnv) else None


def _checked(name: str, spec: ObservationSpec, space: spaces.Space) -> ObservationSpec:
    channels_first = (spec.shape[-1], *spec.shape[:-1])
    if space.shape != spec.shape and not (is_image_space(space) and space.shape == channels_first):
        raise ValueError(
            f"sensor {name!r} gives shape {spec.shape}, but a wrapper has changed it to {space.shape}. "
            "Set the sensor's own shape or stack instead."
        )
    return spec


def _guessed(space: spaces.Space) -> ObservationSpec:
    """A spec for a key that has no sensor, such as a wrapped environment's own observation."""
    if not (isinstance(space, spaces.Box) and is_image_space(space)):
        return ObservationSpec.vector(int(get_flattened_obs_dim(space)))
    return ObservationSpec.visual(shape=channels_last(space), dtype=np.uint8)


def _check_normalisation(env: gym.Env | VecEnv, description: Description) -> None:
    normalizer = _wrapper(env, VecNormalize)
    if normalizer is None or not normalizer.norm_obs:
        return
    vectors = [name for name, sensor in description.items() if sensor["kind"] == "vector"]
    if spoilt := [name for name in normalizer.norm_obs_keys if name not in vectors]:
        raise ValueError(
            f"VecNormalize would spoil {', '.join(spoilt)}: it makes a buffer's padding look like entities, "
            f"and shifts each cell of a grid or picture differently. Give it norm_obs_keys={vectors}."
        )
