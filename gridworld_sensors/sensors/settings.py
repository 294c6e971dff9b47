"""A sensor's settings as plain data, and the sensor again from those.

They are its dict form, in which a function is `{"code": NAME}`. NAME is "module:name" where that imports the
function, and otherwise its bare name. For this package's own functions, which are not public, it is empty.
"""

import contextlib
import dataclasses
import pkgutil
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gridworld_sensors.sensors.encoding import Encoder
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.sensor_list import KINDS, from_dict

Settings = dict[str, Any]

_WITH_CODE = ("kind", "size", "row_size", "channels", "low", "high")  # these describe what a function gives


def settings_of(sensor: Any) -> Settings:
    """For a sensor of the user's own class, they are that class and its plain public attributes."""
    if type(sensor) in KINDS.values():
        return {field.name: _plain(getattr(sensor, field.name)) for field in dataclasses.fields(sensor)}
    own = {key: _plain(value) for key, value in vars(sensor).items() if _is_plain(value) and key[0] != "_"}
    return own | {"name": sensor.name, "kind": _plain(type(sensor))}


def sensor_from(settings: Settings, candidates: Iterable[Any] = ()) -> Any:
    """An item for a `sensors` keyword.

    Where its code cannot be imported, that is one of some `candidates`, or else the task's of its name.
    """
    if not is_code(settings["kind"]):
        with contextlib.suppress(ImportError, AttributeError):
            return from_dict({key: _imported(value) for key, value in settings.items()})
    for each in candidates:
        if isinstance(each, Sensor) and not differences(settings, each):
            return each
    if is_code(settings["kind"]):
        return settings["name"]
    return {key: value for key, value in settings.items() if not is_code(value) and key not in _WITH_CODE}


def differences(settings: Settings, sensor: Sensor) -> dict[str, tuple[Any, Any]]:
    """The settings in which a sensor differs: for each, the stored value and the sensor's."""
    found = settings_of(sensor)
    pairs = {key: (_bare(value), _bare(found.get(key))) for key, value in settings.items()}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1] and key != "compression"}


def is_code(value: Any) -> bool:
    return isinstance(value, Mapping) and "code" in value


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | np.number | np.bool_ | None)


def _bare(value: Any) -> Any:
    """Without its code's module, which for a script depends on how it is run."""
    return {**value, "code": value["code"].rpartition(":")[2]} if is_code(value) else value


def _plain(value: Any) -> Any:
    if isinstance(value, Encoder):
        return {name: _plain(getattr(value, name)) for name in ("low", "high", "channels")} | _plain(
            value.function
        )
    if callable(value):
        return {"code": _name_of(value)}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_plain(each) for each in value] if isinstance(value, list | tuple | range) else value


def _name_of(code: Any) -> str:
    module = getattr(code, "__module__", None) or ""
    name = getattr(code, "__qualname__", type(code).__qualname__).removesuffix(".function")  # see Encoder
    if module.startswith("gridworld_sensors."):
        return ""
    try:
        is_script = module.startswith("gridworld_sensors_script_")
        return f"{module}:{name}" if not is_script and _function(f"{module}:{name}") is code else name
    except (ImportError, AttributeError):
        return name


def _function(name: str) -> Any:
    if ":" not in name or "<" in name or name.startswith(":"):
        raise ImportError(f"{name!r} names no function of a module")
    found = pkgutil.resolve_name(name)
    return found.function if isinstance(found, Encoder) else found


def _imported(value: Any) -> Any:
    if not is_code(value):
        return value
    function = _function(value["code"])
    if "channels" not in value:
        return function
    low, high = (tuple(end) if isinstance(end, list) else end for end in (value["low"], value["high"]))
    return Encoder(function, low, high, tuple(value["channels"]))
