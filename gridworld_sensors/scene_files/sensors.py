"""Reading a scene file's `sensors`."""

import dataclasses
from typing import Any

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.teams import split_tag
from gridworld_sensors.scene_files.source import Source
from gridworld_sensors.scene_files.tables import entries_of, known_table
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.sensor_list import KINDS, choose
from gridworld_sensors.sensors.suite import SensorSuite
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent

_NEED_CODE = ("fill", "read", "source")  # settings of sensors


def load_sensors(source: Source, scene: Scene) -> tuple[list[Sensor], list[Sensor]]:
    """The scene's default sensors, and the extra ones that may be picked by name."""
    layout = scene.layout
    unseen = {
        *(layout.behaviours if layout.agents.stop == 1 else ()),
        *(body.tag for body in scene.bodies if body.kind == "decor"),
    }
    unseen -= {body.tag for body in scene.bodies if body.kind != "decor" and not isinstance(body, Agent)}
    tags = [tag for tag in layout.tags if tag not in unseen]
    things = [tag for tag in tags if tag != "wall"]
    tags_for = {"grid": tags, "ray": tags, "buffer": things}  # where a sensor names none
    usual = [{"kind": kind} for kind in ("render", "buffer", "grid", "vector") if tags_for.get(kind, True)]

    def complete(entry: Any) -> Any:
        if isinstance(entry, dict) and tags_for.get(str(entry.get("kind"))):
            return {"tags": tags_for[entry["kind"]]} | entry
        return entry

    offered, extra = choose(map(complete, usual)), choose([complete({"kind": "ray"})])
    sensors: list[Sensor] = []
    size = 0
    for index, entry in enumerate(entries_of(source, "sensors", offered)):
        with source.at("sensors", index):
            if isinstance(entry, dict):
                _check_sensor(source, index, entry, scene)
            [sensor] = choose([complete(entry)], [*offered, *extra])
            size += sensor.spec.size * sensor.spec.dtype.itemsize
            validation.affordable("one observation of these sensors", size)
            validation.whole("the number of sensors", index + 1, limits.SCENE_FILE_SENSORS)
            if any(sensor.name == earlier.name for earlier in sensors):
                raise ValueError(f"two sensors are called {sensor.name!r}. Give this one another `name`.")
            sensors.append(sensor)
    for index, sensor in enumerate(sensors):
        with source.at("sensors", index):
            SensorSuite([sensor], 0, layout.tags).close()
    return sensors, extra


def _check_sensor(source: Source, index: int, entry: dict[str, Any], scene: Scene) -> None:
    tags = dict.fromkeys(scene.layout.tags)
    kinds = [KINDS[validation.one_of("kind", entry["kind"], KINDS)]] if "kind" in entry else KINDS.values()
    known = {field.name: None for kind in kinds for field in dataclasses.fields(kind)}
    known_table(source, ("sensors", index), entry, "setting of this sensor:", known)
    for key in _NEED_CODE:
        if key in entry:
            raise ValueError(f"`{key}` needs code, which a scene file cannot hold. Write a task script.")
    with source.at("sensors", index, "fields"):
        for name in validation.names("fields", entry.get("fields", ())):
            validation.one_of("field, which no body gives:", name, scene.body_fields)
    for key in ("tags", "occluders", "ignore", "within"):
        with source.at("sensors", index, key):
            for tag in validation.names(key, entry.get(key, ())):
                validation.one_of("tag", split_tag(tag, tags)[0], tags)
