"""What a caller gives in Python, in the form of a --config file."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from gridworld_sensors import registration
from gridworld_sensors.rules.parameters import Uniform
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.settings import is_code, settings_of


def env_name(env: Any) -> str:
    """An id or a path as text. A class of game is registered."""
    return os.fspath(env) if isinstance(env, str | os.PathLike) else registration.id_of(env)


def as_data(value: Any) -> Any:
    """With dicts, lists, text and numbers in place of ranges, sensors, paths, tuples and NumPy's values."""
    if isinstance(value, Uniform):
        return dataclasses.asdict(value)
    if isinstance(value, Sensor):
        settings = settings_of(value)
        if any(map(is_code, settings.values())):
            raise TypeError(
                f"sensor {value.name!r} holds code, which a run's configuration cannot. Declare it among "
                "the game's sensors, and give its name."
            )
        return as_data(settings)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: as_data(each) for key, each in value.items()}
    return [as_data(each) for each in value] if isinstance(value, list | tuple | range) else value


def dotted(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """By dotted keys, such as "algorithm.gamma". A keyword's value, or a parameter's, stays whole."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, Mapping) and value and not prefix.endswith(("keywords.", "parameters.")):
            flat |= dotted(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
