"""A sensor that holds a shipped game's `read` function or encoder is pickled by way of that game's id."""

import copyreg
import dataclasses
import functools
from typing import Any

from gridworld_sensors import registration, validation
from gridworld_sensors.rules.factory import callback_of, declared_sensors
from gridworld_sensors.sensors.builtin import BuiltInSensor
from gridworld_sensors.sensors.sensor_list import KINDS


def task_sensor(id: str, name: str, /, **keywords: Any) -> Any:
    """A copy of the sensor of that `name` of the task behind an `id`, made with the task's own `keywords`."""
    task, _ = registration.load_task(id, **keywords)
    sensors: dict[str, Any] = {each.name: each for each in declared_sensors(task)}
    sensor = sensors[validation.one_of("sensor", name, sensors)]
    return dataclasses.replace(sensor) if type(sensor) in KINDS.values() else sensor


def _reduce(sensor: BuiltInSensor) -> Any:
    setting, callback = callback_of(sensor)
    id, keywords, name, kind = getattr(callback, "shipped_in", ("", {}, "", None))
    if kind is not type(sensor):
        return sensor.__reduce_ex__(4)
    settings = {key: value for key, value in sensor.__getstate__().items() if key != setting}
    return functools.partial(task_sensor, id, name, **keywords), (), settings


def install() -> None:
    for kind in KINDS.values():
        copyreg.pickle(kind, _reduce)
