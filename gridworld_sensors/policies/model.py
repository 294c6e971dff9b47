"""A model of stable-baselines3, saved or still learning, as a Policy."""

import functools
import os
import uuid
import warnings
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from gridworld_sensors import signatures, validation
from gridworld_sensors.policies import model_files
from gridworld_sensors.policies.observations import flattened, from_zero
from gridworld_sensors.policies.policy import Policy, Request
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.settings import differences, is_code, sensor_from
from gridworld_sensors.world.sides import Side

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

SCENE_KEYWORDS = "path", "text", "map_text"  # a scene file's; another game may have its own of these names


class ModelPolicy(Policy):
    """Takes the likeliest action of a model from any algorithm of stable-baselines3 or sb3-contrib.

    `path` is a saved model, or a model in memory, which then plays as it stands at each decision. A model
    from `train`, or one made with `policy_kwargs`, has the sensors and the frameskip that it was trained
    with. Any other asks for the task's sensors by name. `sensors` replaces either. With `sample`, it draws
    each action from the model's distribution, which DQN lacks, and the worlds' seeds repeat the draws.
    Loading a model runs code from its file, so load only models that you trust.
    """

    sample = False  # which earlier releases' pickles lack

    def __init__(
        self,
        path: "str | os.PathLike | BaseAlgorithm",
        *,
        sensors: Sequence[Any] | None = None,
        sample: bool = False,
    ) -> None:
        self.path: Path | None = None
        self.content: bytes | None = None  # of its file, if that says all about this policy
        self._normalizer = None
        at_hand: list[Sensor] = []
        if isinstance(path, str | os.PathLike):
            self.path, self.content = model_files.read(Path(path))
            self.network, self.record = model_files.load(self.path, self.content)
        else:
            self.network, self.record, self._normalizer, at_hand = _borrow(path)
        if not isinstance(self.observation_space, spaces.Dict):
            raise ValueError(
                f"{self} was not trained on sensors: its observations are {self.observation_space}"
            )
        if sensors is not None:
            self.record, self.content = self.record | {"sensors": []}, None
        if validation.flag("sample", sample):
            self.sample, self.content = True, None
        self.sensors = self._own_sensors(at_hand) if sensors is None else sensors
        self._key = uuid.uuid4()  # of an LSTM's state, in the memory of each batch that this plays
        self._derive()

    def _own_sensors(self, at_hand: Sequence[Sensor]) -> list[Any]:
        spec = gym.registry.get(self.record.get("env", ""))
        registered = (spec and spec.kwargs.get("sensors")) or []
        if "sensors" not in self.record:  # it says no more than what was asked for
            asked = self.record.get("keywords", {}).get("sensors") or registered
            return list(asked if isinstance(asked, Sequence) and asked else self.observation_space)
        if isinstance(registered, Mapping):
            registered = [sensor for own in registered.values() for sensor in own]
        return [
            sensor_from(self._settings[name], [*at_hand, *registered]) if name in self._settings else name
            for name in self.observation_space
        ]

    def _derive(self) -> None:
        self.continuous = isinstance(self.network.action_space, spaces.Box)
        frames = self.record.get("keywords", {}).get("frameskip", 1)
        self.skips_frames, self.frameskip = frames != 1, frames if frames != 1 else None
        self.takes_masks = "action_masks" in signatures.signature(self.network.predict).parameters

    @functools.cached_property
    def observation_space(self) -> Any:
        """What it acts on: the network's, without the sensors that only its value function reads."""
        space = self.network.observation_space
        if unread := self.network.features_extractor_kwargs.get("critic_sensors"):
            return spaces.Dict({name: each for name, each in space.items() if name not in unread})
        return space

    @property
    def _settings(self) -> dict[str, dict[str, Any]]:
        """Those of the sensors that it was trained on, by name."""
        return {
            each["name"]: each
            for each in self.record.get("sensors", ())
            if each["name"] in self.observation_space.spaces
        }

    @property
    def behaviour(self) -> str | None:
        """The one that it was trained as, if that is known."""
        player = self.record.get("keywords", {}).get("player")
        return self.record.get("behaviour") or (player and Side.parse(player).behaviour)

    def __str__(self) -> str:
        return str(self.path or "the model")

    def __getstate__(self) -> dict[str, Any]:
        # The weights go too: the file may be gone or rewritten by the time that this is opened.
        names = "sensors", "sample", "skips_frames", "_normalizer", "_key"
        kept = {name: getattr(self, name) for name in names}
        return kept | {"path": self.path and str(self.path), "_network": self.network, "_origin": self.record}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.path, self.content = state["path"] and Path(state["path"]), None
        self.network, self.record, self._normalizer = state["_network"], state["_origin"], None
        self._derive()
        vars(self).update({key: state[key] for key in state.keys() - {"path", "_network", "_origin"}})

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy shares the network, so that a copied environment still sees a live model learn."""
        return self.__copy__()

    def trained_with(self, env_id: str) -> dict[str, Any]:
        """The keywords that the model was trained with, if that was on `env_id`, for `gym.make`.

        They leave out the id's own, `team`, who played the other agents, and a scene file's path.
        """
        if self.record.get("env") != env_id:
            return {}
        registered = gym.registry[env_id].kwargs if env_id in gym.registry else {}
        recorded = self.record["keywords"]
        left_out = "policies", "team", *(SCENE_KEYWORDS if "map_text" in recorded else ())
        keywords = {
            key: value
            for key, value in recorded.items()
            if key not in left_out and not (key in registered and np.array_equal(value, registered[key]))
        }
        return keywords | ({"sensors": self.sensors} if "behaviour" in self.record else {})

    def knows(self, sensor: Sensor) -> bool:
        """Whether it was trained on this very sensor."""
        return sensor.name in self._settings and not differences(self._settings[sensor.name], sensor)

    def decide(self, request: Request) -> np.ndarray:
        observations = flattened(
            request.observations, self.observation_space, self.record.get("first_values", {})
        )
        if self._key not in request.memory:
            self._check(request, observations)
            request.memory[self._key] = None
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        if not self.sample:
            return self._predict(request, observations)
        import torch

        with torch.random.fork_rng(devices=[]):  # the draws follow from the worlds, and move no other seed
            torch.default_generator.manual_seed(zlib.crc32(request.random(1).tobytes()))
            if self.path and any(getattr(part, "use_sde", False) for part in self.network.modules()):
                self.network.reset_noise(len(request.agents))  # a live model's learner does so itself
            return self._predict(request, observations)

    def _predict(self, request: Request, observations: Mapping[str, np.ndarray]) -> np.ndarray:
        options: dict[str, Any] = {"deterministic": not self.sample}
        if self.takes_masks:
            options["action_masks"] = request.action_mask
        if not hasattr(self.network, "lstm_actor"):
            actions, _ = self.network.predict(observations, **options)
        else:
            states, agents = self._states(request), request.agents
            actions, states[:, :, agents] = self.network.predict(
                observations, tuple(states[:, :, agents]), request.steps == 0, **options
            )
        return (actions + self.record.get("first_action", 0)).astype(request.action_space.dtype)

    def _states(self, request: Request) -> np.ndarray:
        """The LSTM's hidden and cell states by agent id, as rows come and go: (2, layers, ids, size)."""
        layers, _, size = self.network.lstm_hidden_state_shape
        states = kept = request.memory[self._key]
        if kept is None or kept.shape[2] <= request.agents.max():
            states = np.zeros((2, layers, request.agents.max() + 1, size), np.float32)
            if kept is not None:
                states[:, :, : kept.shape[2]] = kept
            request.memory[self._key] = states
        return states

    def _check(self, request: Request, observations: Mapping[str, np.ndarray]) -> None:
        for name, space in self.observation_space.items():
            if name not in observations:
                self._refuse(f"sensors {', '.join(self.observation_space)}", ", ".join(request.observations))
            shape = observations[name].shape[1:]
            transposed = space.dtype == np.uint8 and space.shape == (*shape[-1:], *shape[:-1])
            if space.shape != shape and not transposed:
                self._refuse(f"sensor {name!r} of shape {channels_last(space)}", shape)
        for name, channels in self.record.get("channels", {}).items():
            if name in request.sensors and channels != (found := list(request.sensors[name].spec.channels)):
                self._refuse(f"sensor {name!r} with channels {channels}", found)
        actions = from_zero(request.action_space) if "first_action" in self.record else request.action_space
        if self.network.action_space != actions:
            self._refuse(f"actions {self.network.action_space}", request.action_space)
        for name in self._settings.keys() & request.sensors.keys():
            settings = self._settings[name]
            for key, (trained, found) in differences(settings, request.sensors[name]).items():
                other_code = is_code(trained) and not (is_code(found) and trained["code"] == found["code"])
                if other_code or is_code(settings["kind"]):
                    self._refuse(
                        f"a sensor {name!r} that cannot be made from data",
                        "another of that name. Give it, as in ModelPolicy(path, sensors=[...])",
                    )
                warnings.warn(
                    f"{self} was trained on sensor {name!r} with {key}={trained}, but is shown {key}={found}",
                    stacklevel=2,
                )
        if self.behaviour not in (None, request.behaviour):  # either team may be played
            player = self.record["keywords"].get("player", self.behaviour)
            warnings.warn(f"{self} was trained as {player!r}, but plays {request.behaviour!r}", stacklevel=2)

    def _refuse(self, trained: str, found: object) -> None:
        origin = f". The model is from {self.record['env']}." if "env" in self.record else ""
        raise ValueError(f"{self} was trained on {trained}, but this environment has {found}{origin}")


def channels_last(space: spaces.Space) -> tuple[int, ...]:
    """A sensor's own shape, where stable-baselines3 has moved a picture's channels to the front."""
    shape = space.shape or ()
    moved = space.dtype == np.uint8 and len(shape) == 3 and shape[0] == min(shape)
    return (*shape[1:], shape[0]) if moved else shape


def model_for(path: str | os.PathLike, behaviour: str | None) -> ModelPolicy:
    """The model at a path. Of the two in the folder of a run with unlike teams, it is the behaviour's."""
    model, rival = ModelPolicy(path), Path(path, model_files.RIVAL)
    if behaviour not in (None, model.behaviour) and rival.is_file():
        names = behaviour, str(behaviour).rpartition("_")[0]  # it may name one agent
        return other if (other := ModelPolicy(rival)).behaviour in names else model
    return model


def _borrow(model: Any) -> tuple[Any, dict[str, Any], Any, list[Sensor]]:
    """A live model's network and record, the VecNormalize that its observations pass, and its sensors."""
    if not hasattr(model, "get_vec_normalize_env"):
        raise TypeError(f"ModelPolicy takes a stable-baselines3 model or the path of one, not {model!r}")
    from stable_baselines3.common.vec_env import SubprocVecEnv

    venv, normalizer, sensors = model.get_env(), model.get_vec_normalize_env(), []
    record = model_files.record_in(vars(model), model.policy)
    if venv is not None and venv.has_attr("environment_record"):
        record = record | venv.get_attr("environment_record", 0)[0]
        if not isinstance(venv.unwrapped, SubprocVecEnv):  # a sensor's functions may not pickle
            sensors = list(venv.get_attr("sensors", 0)[0].values())
    return model.policy, record, normalizer if normalizer and normalizer.norm_obs else None, sensors
