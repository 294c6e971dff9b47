"""The sensors of one environment, with the working state that they keep for each observer."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.sensors.naming import check_names
from gridworld_sensors.sensors.painting import bounds_of, check_bounds
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.spec import ObservationSpec, dict_space
from gridworld_sensors.sensors.view import View

Rows = slice | np.ndarray
ALL = slice(None)


class Look(NamedTuple):
    observations: dict[str, np.ndarray]  # by sensor, with one row for each observer
    info: dict[str, np.ndarray]


class Rig:
    """`tags`, if given, are all that the world can hold, and the sensors' own are checked against them."""

    def __init__(
        self, sensors: Iterable[Sensor], observers: int, tags: Collection[str] | None = None
    ) -> None:
        sensors = list(sensors)
        for sensor in sensors:
            _check(sensor, tags)
        validation.names("the sensors", [sensor.name for sensor in sensors])
        size = sum(sensor.spec.size * sensor.spec.dtype.itemsize for sensor in sensors)
        validation.affordable("one batch of observations", observers * size)
        self.sensors = {sensor.name: sensor.bind() for sensor in sorted(sensors, key=lambda s: s.name)}
        self.specs = {name: sensor.spec for name, sensor in self.sensors.items()}
        self.space = dict_space(self.specs)
        self.memory = {
            name: {
                key: np.full((observers, *np.shape(value)), value) for key, value in sensor.reset().items()
            }
            for name, sensor in self.sensors.items()
        }
        self.stacks = {
            name: np.zeros((observers, *sensor.spec.shape), sensor.spec.dtype)
            for name, sensor in self.sensors.items()
            if sensor.spec.stack > 1
        }
        self._bounds = {name: bounds_of(s.spec) for name, s in self.sensors.items() if not s._keeps_bounds}

    def reset(self, rows: Rows = ALL) -> None:
        for stack in self.stacks.values():
            stack[rows] = 0
        for name, memory in self.memory.items():
            for key, value in self.sensors[name].reset().items():
                memory[key][rows] = value

    def blank(self, observers: int) -> dict[str, np.ndarray]:
        """Fresh arrays for `look` to fill."""
        return {name: np.empty((observers, *s.spec.shape), s.spec.dtype) for name, s in self.sensors.items()}

    def look(
        self, view: View, rows: Rows = ALL, out: dict[str, np.ndarray] | None = None, *, peek: bool = False
    ) -> Look:
        """Update the sensors of the observers in `rows`, which `view` shows, and read them.

        A `peek` reads them again, in place of the newest frame, and advances nothing.
        """
        observations, info, observers = {}, {}, len(view.records)
        for name, sensor in self.sensors.items():
            spec, stack = sensor.spec, self.stacks.get(name)
            view.memory = self.memory[name]
            if view.memory:
                _recall(sensor, view, rows, peek)
            elif not peek:
                sensor.update(view)
            if stack is not None:
                frame = np.zeros((observers, *spec.frame_shape), spec.dtype)
            elif out is None:
                frame = np.zeros((observers, *spec.shape), spec.dtype)
            else:
                frame = out[name]
                frame.fill(0)
            dropped = sensor.write(view, frame)
            if name in self._bounds:
                _check_written(sensor, frame, self._bounds[name], dropped)
            if dropped is not None:
                info["dropped/" + name] = dropped
            observations[name] = (
                frame if stack is None else _stacked(frame, stack, rows, peek, out and out[name])
            )
        return Look(observations, info)

    def close(self) -> None:
        for sensor in self.sensors.values():
            sensor.close()


def _recall(sensor: Sensor, view: View, rows: Rows, peek: bool) -> None:
    """Narrow `view.memory` to its observers' rows, and let the sensor update those."""
    whole = view.memory
    view.memory = {key: values[rows] for key, values in whole.items()}
    if not peek:
        sensor.update(view)
        for key, values in whole.items():
            values[rows] = view.memory[key]


def _stacked(frame: np.ndarray, stack: np.ndarray, rows: Rows, peek: bool, out: Any) -> np.ndarray:
    width = frame.shape[-1]
    older = stack[rows, ..., :-width] if peek else stack[rows, ..., width:]
    joined = np.concatenate([older, frame], axis=-1, out=out)
    if not peek:
        stack[rows] = joined
    return joined


def _check(sensor: Sensor, tags: Collection[str] | None) -> None:
    name = validation.text(f"the name of a {type(sensor).__name__}", getattr(sensor, "name", None))
    check_names([name])
    if not isinstance(getattr(sensor, "spec", None), ObservationSpec):
        raise TypeError(f"sensor {name!r} needs a `spec`, which is an ObservationSpec")
    for tag in (*sensor.tags, *sensor.occluders) if tags is not None else ():
        validation.one_of(f"tag, which sensor {name!r} reads but the scene lacks:", tag, tags or ())


def _check_written(sensor: Sensor, frame: np.ndarray, bounds: np.ndarray, dropped: Any) -> None:
    if dropped is not None and (
        np.shape(dropped) != frame.shape[:1] or np.asarray(dropped).dtype.kind not in "iu"
    ):
        raise TypeError(
            f"`write` of sensor {sensor.name!r} must fill `out` in place. It may return only a count of "
            f"dropped rows for each observer, not an array of shape {np.shape(dropped)}."
        )
    check_bounds(sensor, frame, bounds)
