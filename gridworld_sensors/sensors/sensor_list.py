"""Reading a `sensors` keyword: names, sensor objects and their dict forms."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.vector import VectorSensor

KINDS: dict[str, Any] = {
    kind.kind: kind for kind in (BufferSensor, GridSensor, RaySensor, RenderSensor, VectorSensor)
}


def from_dict(settings: Mapping[str, Any]) -> Sensor:
    if "kind" not in settings:
        raise ValueError(f"a sensor's dict needs a `kind`, one of {', '.join(KINDS)}: {dict(settings)}")
    kind = KINDS[validation.one_of("kind of sensor", settings["kind"], KINDS)]
    return kind(**_known(kind, settings))


def name_of(item: Any) -> str:
    """Of an item of a `sensors` list."""
    if isinstance(item, Mapping):
        return item["name"] if "name" in item else from_dict(item).name
    return item if isinstance(item, str) else item.name


def _known(kind: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    known = [field.name for field in dataclasses.fields(kind)]
    for key in settings:
        validation.one_of(f"setting of {kind.kind} sensor {settings.get('name', kind.name)!r}:", key, known)
    return {key: value for key, value in settings.items() if key != "kind"}


def choose(wanted: Any, offered: Iterable[Sensor] = ()) -> list[Sensor]:
    """The sensors that a list asks for. A name picks from those `offered`, as does a dict with no `kind`."""
    if isinstance(wanted, str | Mapping) or not isinstance(wanted, Iterable):
        example = wanted.split(",") if isinstance(wanted, str) else [wanted]
        raise TypeError(f"sensors must be a list, such as {example!r}")
    named = {sensor.name: sensor for sensor in offered}
    chosen = []
    for each in wanted:
        if isinstance(each, Mapping) and "kind" not in each and "name" in each:
            [own] = choose([each["name"]], named.values())
            if not isinstance(own, tuple(KINDS.values())):
                raise ValueError(f"sensor {own.name!r} is not built in, so a dict cannot change its settings")
            each = dataclasses.replace(own, **_known(type(own), each))  # type: ignore[type-var]
        elif isinstance(each, str):
            if not named:
                raise ValueError(
                    f"unknown sensor {each!r}: a name picks one of a task's own, and there are none to pick "
                    "from here. Give the sensor itself, such as gs.GridSensor(tags=[...])."
                )
            each = named[validation.one_of("sensor", each, sorted(named))]
        elif isinstance(each, Mapping):
            each = from_dict(each)
        elif not isinstance(each, Sensor):
            raise TypeError(f"each sensor must be a name, a Sensor or a sensor's dict, not {each!r}")
        chosen.append(each)
    return chosen


def changed(sensors: Iterable[Sensor], changes: Mapping[str, Any]) -> list[Sensor]:
    """The sensors, with those `changes` that name one of them, such as {"entities.noise": 0.1}."""
    result = []
    for sensor in sensors:
        prefix = sensor.name + "."
        own = {key.removeprefix(prefix): value for key, value in changes.items() if key.startswith(prefix)}
        if fixed := own.keys() & {"kind", "name"}:
            raise ValueError(f"the {min(fixed)} of sensor {sensor.name!r} cannot be changed")
        result += choose([own | {"name": sensor.name}], [sensor]) if own else [sensor]
    return result
