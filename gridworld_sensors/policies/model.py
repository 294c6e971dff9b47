"""A model of stable-baselines3, saved or still learning, as a Policy."""

import copy
import os
import re
import uuid
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from gymnasium import spaces

from gridworld_sensors import signatures, validation
from gridworld_sensors.policies.observations import flattened
from gridworld_sensors.policies.policy import Policy, Request

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

# The attribute in which `gridworld-sensors train` notes, inside a model, what it was trained on.
ORIGIN = "gridworld_sensors"
MODEL_FILE = "model.zip"  # in the folder of a run
_STATE = ("path", "sensors", "_origin", "_normalizer", "_key")


class ModelPolicy(Policy):
    """Takes the likeliest action of a model from any algorithm of stable-baselines3 or sb3-contrib.

    `path` is a saved model, or a model in memory, which then plays as it stands at each decision.
    It asks for the task's sensors by the names that the model knows. Give `sensors` if the model was saved
    with sensors of your own. Loading a model runs code from its file, so load only models that you trust.
    """

    _deterministic = True

    def __init__(
        self, path: "str | os.PathLike | BaseAlgorithm", *, sensors: Sequence[Any] | None = None
    ) -> None:
        self.path = _find(Path(path)) if isinstance(path, str | os.PathLike) else None
        self.network, self._origin, self._normalizer = _load(self.path) if self.path else _borrow(path)
        if not isinstance(self._space, spaces.Dict):
            raise ValueError(f"{self} was not trained on sensors: its observations are {self._space}")
        known = self._origin.get("keywords", {}).get("sensors") or list(self._space)
        self.sensors = known if sensors is None else sensors
        self._key = uuid.uuid4()  # of an LSTM's state, in the memory of each batch that this plays
        self._derive()

    def _derive(self) -> None:
        self.continuous = isinstance(self.network.action_space, spaces.Box)
        self.skips_frames = self._origin.get("keywords", {}).get("frameskip", 1) != 1
        self.takes_masks = "action_masks" in signatures.signature(self.network.predict).parameters

    @property
    def _space(self) -> Any:
        return self.network.observation_space

    def __str__(self) -> str:
        return str(self.path or "the model")

    def __getstate__(self) -> dict[str, Any]:
        # The weights go too: the file may be gone or rewritten by the time that this is opened.
        return {name: getattr(self, name) for name in _STATE} | {"_network": self.network}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state.get(name) for name in _STATE}, network=state["_network"])
        self._derive()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy shares the network, so that a copied environment still sees a live model learn."""
        return copy.copy(self)

    def trained_with(self, env_id: str) -> dict[str, Any]:
        """The keywords with which `train` made the environment `env_id`, if the model was trained on it."""
        return dict(self._origin["keywords"]) if self._origin.get("env") == env_id else {}

    def decide(self, request: Request) -> np.ndarray:
        observations = flattened(request.observations, self._space, self._origin.get("first_values", {}))
        if self._key not in request.memory:
            self._check(request, observations)
            request.memory[self._key] = None
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        options: dict[str, Any] = {"deterministic": self._deterministic}
        if self.takes_masks:
            options["action_masks"] = request.action_mask
        if not hasattr(self.network, "lstm_actor"):
            actions, _ = self.network.predict(observations, **options)
        else:
            states, agents = self._states(request), request.agents
            actions, states[:, :, agents] = self.network.predict(
                observations, tuple(states[:, :, agents]), request.steps == 0, **options
            )
        return (actions + self._origin.get("first_action", 0)).astype(request.action_space.dtype)

    def _states(self, request: Request) -> np.ndarray:
        """The LSTM's hidden and cell states by agent id, as rows come and go: (2, layers, ids, size)."""
        layers, _, size = self.network.lstm_hidden_state_shape
        states = kept = request.memory[self._key]
        if not isinstance(kept, np.ndarray) or kept.shape[2] <= request.agents.max():
            states = np.zeros((2, layers, request.agents.max() + 1, size), np.float32)
            if isinstance(kept, tuple):  # from a pickle of 1.0.0, whose rows never varied
                states[:, :, request.agents] = kept
            elif kept is not None:
                states[:, :, : kept.shape[2]] = kept
            request.memory[self._key] = states
        return states

    def _check(self, request: Request, observations: Mapping[str, np.ndarray]) -> None:
        for name, space in self._space.items():
            if name not in observations:
                self._refuse(f"sensors {', '.join(self._space)}", ", ".join(request.observations))
            shape = observations[name].shape[1:]
            transposed = space.dtype == np.uint8 and space.shape == (*shape[-1:], *shape[:-1])
            if space.shape != shape and not transposed:
                self._refuse(f"sensor {name!r} of shape {channels_last(space)}", shape)
        for name, channels in self._origin.get("channels", {}).items():
            if name in request.sensors and channels != (found := list(request.sensors[name].spec.channels)):
                self._refuse(f"sensor {name!r} with channels {channels}", found)
        actions = from_zero(request.action_space) if "first_action" in self._origin else request.action_space
        if self.network.action_space != actions:
            self._refuse(f"actions {self.network.action_space}", request.action_space)
        player = self._origin.get("keywords", {}).get("player", request.behaviour)
        if request.behaviour not in (player, re.sub(r"/\d+$", "", player)):  # either team may be played
            warnings.warn(f"{self} was trained as {player!r}, but plays {request.behaviour!r}", stacklevel=2)

    def _refuse(self, trained: str, found: object) -> None:
        origin = f". The model is from {self._origin['env']}." if "env" in self._origin else ""
        raise ValueError(f"{self} was trained on {trained}, but this environment has {found}{origin}")


def from_zero(space: spaces.Space) -> spaces.Space:
    """The space with its choices counted from 0, as stable-baselines3 counts them whatever their `start`."""
    if isinstance(space, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(space.nvec)
    return spaces.Discrete(space.n) if isinstance(space, spaces.Discrete) else space


def channels_last(space: spaces.Space) -> tuple[int, ...]:
    """A sensor's own shape, where stable-baselines3 has moved a picture's channels to the front."""
    shape = space.shape or ()
    moved = space.dtype == np.uint8 and len(shape) == 3 and shape[0] == min(shape)
    return (*shape[1:], shape[0]) if moved else shape


def _find(path: Path) -> Path:
    """A model's file, which may be given by its folder or, as to stable-baselines3, without its suffix."""
    for file in (path, path / MODEL_FILE, Path(f"{path}.zip")):
        if file.is_file():
            return file
    raise FileNotFoundError(f"there is no model file {path}. A policy is scripted, random or a model.zip.")


def _borrow(model: Any) -> tuple[Any, Mapping[str, Any], Any]:
    """A live model's network, what it is trained on, and the VecNormalize that its observations pass."""
    if not hasattr(model, "get_vec_normalize_env"):
        raise TypeError(f"ModelPolicy takes a stable-baselines3 model or the path of one, not {model!r}")
    normalizer = model.get_vec_normalize_env()
    origin = getattr(model, ORIGIN, None) or {"keywords": _keywords_of(model.get_env())}
    return model.policy, origin, normalizer if normalizer and normalizer.norm_obs else None


def _keywords_of(venv: Any) -> dict[str, Any]:
    """The sensors and the frameskip of the environment that a model learns in, where it tells them."""
    from stable_baselines3.common.vec_env import SubprocVecEnv

    if venv is None or not venv.has_attr("sensor_specs"):
        return {}
    keywords = {"frameskip": venv.get_attr("frameskip", 0)[0]} if venv.has_attr("frameskip") else {}
    if not isinstance(venv.unwrapped, SubprocVecEnv):  # a sensor's functions may not pickle
        sensors = venv.get_attr("sensors", 0)[0]
        keywords["sensors"] = [sensors.get(name, name) for name in venv.observation_space]
    return keywords


def _load(path: Path) -> tuple[Any, Mapping[str, Any], Any]:
    """The policy network alone, which needs neither the algorithm's class nor its buffers."""
    validation.require_extra("train", "stable_baselines3")
    import torch
    from stable_baselines3.common.save_util import load_from_zip_file

    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        if data is None:
            raise ValueError("it holds no settings")
        noise = {"use_sde": True} if data.get("use_sde") else {}
        with torch.random.fork_rng(devices=[]):  # new layers draw weights, which would move the user's seed
            network = data["policy_class"](
                data["observation_space"],
                data["action_space"],
                lambda _: 0.0,
                **data["policy_kwargs"] | noise,
            )
        network.load_state_dict(weights["policy"])
    except Exception as error:  # unpickling a damaged file can raise anything
        cause = str(error).partition("\n")[0]
        raise ValueError(f"cannot open {path} as a stable-baselines3 model: {cause}") from error
    return network, data.get(ORIGIN, {}), None
