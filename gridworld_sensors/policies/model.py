"""A model that stable-baselines3 saved, as a Policy."""

import inspect
import os
import uuid
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld_sensors import validation
from gridworld_sensors.policies.policy import Policy, Request

# The attribute in which `gridworld-sensors train` notes, inside a model, what it was trained on.
ORIGIN = "gridworld_sensors"
MODEL_FILE = "model.zip"  # in the folder of a run


class ModelPolicy(Policy):
    """Takes the likeliest action of a model from any algorithm of stable-baselines3 or sb3-contrib.

    It asks for the task's sensors by the names that the model knows. Give `sensors` if the model was trained
    with sensors of your own. Loading a model runs code from its file, so load only models that you trust.
    """

    def __init__(self, path: str | os.PathLike, *, sensors: Sequence[Any] | None = None) -> None:
        self.path = _find(Path(path))
        self._network, self._origin = _load(self.path)
        self._space = self._network.observation_space
        if not isinstance(self._space, spaces.Dict):
            raise ValueError(f"{path} was not trained on sensors: its observations are {self._space}")
        known = self._origin.get("keywords", {}).get("sensors") or list(self._space)
        self.sensors = known if sensors is None else sensors
        self.continuous = isinstance(self._network.action_space, spaces.Box)
        self._key = uuid.uuid4()  # of an LSTM's state, in the memory of each batch that this plays

    def trained_with(self, env_id: str) -> dict[str, Any]:
        """The keywords with which `train` made this environment, if it was this one."""
        return self._origin["keywords"] if self._origin.get("env") == env_id else {}

    def decide(self, request: Request) -> np.ndarray:
        memory = request._memory
        if self._key not in memory:
            self._check(request)
        masks = {"action_masks": request.action_mask} if _takes_masks(self._network) else {}
        observations = {name: request.observations[name] for name in self._space}
        actions, memory[self._key] = self._network.predict(
            observations, memory.get(self._key), request.steps == 0, deterministic=True, **masks
        )
        return actions

    def _check(self, request: Request) -> None:
        for name, space in self._space.items():
            if name not in request.observations:
                self._refuse(f"sensors {', '.join(self._space)}", ", ".join(request.observations))
            shape = request.observations[name].shape[1:]
            transposed = space.dtype == np.uint8 and space.shape == (*shape[-1:], *shape[:-1])
            if space.shape != shape and not transposed:
                self._refuse(f"sensor {name!r} of shape {_channels_last(space)}", shape)
        for name, channels in self._origin.get("channels", {}).items():
            if name in request.sensors and channels != (found := list(request.sensors[name].spec.channels)):
                self._refuse(f"sensor {name!r} with channels {channels}", found)
        if self._network.action_space != request.action_space:
            self._refuse(f"actions {self._network.action_space}", request.action_space)
        player = self._origin.get("keywords", {}).get("player", request.behaviour)
        if player != request.behaviour:
            warnings.warn(
                f"{self.path} was trained as {player!r}, but plays {request.behaviour!r}", stacklevel=2
            )

    def _refuse(self, trained: str, found: object) -> None:
        origin = f". The model is from {self._origin['env']}." if self._origin else ""
        raise ValueError(f"{self.path} was trained on {trained}, but this environment has {found}{origin}")


def _channels_last(space: spaces.Space) -> tuple[int, ...]:
    """A sensor's own shape, where stable-baselines3 has moved a picture's channels to the front."""
    shape = space.shape or ()
    moved = space.dtype == np.uint8 and len(shape) == 3 and shape[0] == min(shape)
    return (*shape[1:], shape[0]) if moved else shape


def _takes_masks(network: Any) -> bool:
    return "action_masks" in inspect.signature(network.predict).parameters


def _find(path: Path) -> Path:
    """A model's file, which may be given by its folder or, as to stable-baselines3, without its suffix."""
    for file in (path, path / MODEL_FILE, Path(f"{path}.zip")):
        if file.is_file():
            return file
    raise FileNotFoundError(f"there is no model file {path}. A policy is scripted, random or a model.zip.")


def _load(path: Path) -> tuple[Any, Mapping[str, Any]]:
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
    return network, data.get(ORIGIN, {})
