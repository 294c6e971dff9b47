"""The sensors of one environment, with the working state that they keep for each observer."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.teams import split_tag
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.builtin import BuiltInSensor
from gridworld_sensors.sensors.delay import delay, empty_queue
from gridworld_sensors.sensors.in_place import guarded
from gridworld_sensors.sensors.memory import FIELD
from gridworld_sensors.sensors.naming import check_names
from gridworld_sensors.sensors.painting import bounds_of, check_bounds
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.spec import DimensionProperty, ObservationSpec, dict_space
from gridworld_sensors.sensors.stacking import stacked
from gridworld_sensors.sensors.view import View

Rows = slice | np.ndarray
ALL = slice(None)
_OUR_UPDATES = Sensor.update, BufferSensor.update  # these do nothing but what a `writer` does too


class Observed(NamedTuple):
    observations: dict[str, np.ndarray]  # by sensor, with one row for each observer
    info: dict[str, np.ndarray]


class Plan(NamedTuple):
    """What a look must know of one sensor."""

    name: str
    sensor: Sensor
    frame_shape: tuple[int, ...]
    dtype: np.dtype
    fills: bool  # whether it sets every value
    updates: bool  # whether it has an `update` of its own
    queue: str | None  # where in the suite's memory its delayed frames are
    write: Callable[[View, np.ndarray], Any]  # for a user's sensor, it holds that to the contract


class SensorSuite:
    """`tags`, if given, are all that the world can hold, and the sensors' own are checked against them."""

    def __init__(
        self, sensors: Iterable[Sensor], observers: int, tags: Collection[str] | None = None
    ) -> None:
        sensors = list(sensors)
        for sensor in sensors:
            _check(sensor, tags)
        validation.names("the sensors", [sensor.name for sensor in sensors])
        size = sum(sensor.spec.size * sensor.spec.dtype.itemsize for sensor in sensors)
        validation.affordable("one batch of observations", max(observers, 1) * size)
        self.sensors = {sensor.name: sensor.bind() for sensor in sorted(sensors, key=lambda s: s.name)}
        self.specs = {name: sensor.spec for name, sensor in self.sensors.items()}
        self.memory = {
            name: _memory(name, sensor.reset(), observers) for name, sensor in self.sensors.items()
        }
        self.stacks = {
            name: np.zeros((observers, *sensor.spec.shape), sensor.spec.dtype)
            for name, sensor in self.sensors.items()
            if sensor.spec.stack > 1
        }
        self.plans = [_plan(name, sensor) for name, sensor in self.sensors.items()]
        for plan in self.plans:
            if plan.queue:
                queue = empty_queue(plan.sensor.spec, plan.sensor.delay)  # type: ignore[attr-defined]
                self.memory[plan.queue] = _memory(plan.name, queue, observers)
        self.trackers = {n: s for n, s in self.sensors.items() if isinstance(s, BufferSensor) and s.memory}

    def remember_fields(self, fields: Mapping[str, np.ndarray]) -> None:
        """Have buffers with a memory and an encoder keep these fields, each (worlds, bodies, ...)."""
        for name, sensor in self.trackers.items():
            memory = self.memory[name]
            for field, values in fields.items() if sensor.encode else ():
                if (kept := memory.get(FIELD + field)) is None:
                    start = {FIELD + field: np.zeros((sensor.capacity, *values.shape[2:]), values.dtype)}
                    memory |= _memory(name, start, len(memory["traces"]))
                else:  # in a wrapped game, a field of whole numbers may come to hold others
                    memory[FIELD + field] = kept.astype(np.result_type(kept, values), copy=False)

    @functools.cached_property
    def space(self) -> spaces.Dict:
        return dict_space(self.specs)

    def reset(self, rows: Rows = ALL) -> None:
        for stack in self.stacks.values():
            stack[rows] = 0
        for name, memory in self.memory.items():
            start = self.sensors[name].reset() if name in self.sensors else {}
            for key, values in memory.items():
                values[rows] = start.get(key, 0)

    def lend(self, view: View, row: int) -> View:
        """A view of the observer in one `row`, now with what its buffers remember."""
        for name in self.trackers:
            view.memories[name] = {key: values[row : row + 1] for key, values in self.memory[name].items()}
        return view

    def blank(self, observers: int) -> dict[str, np.ndarray]:
        """Fresh arrays for `look` to fill."""
        return {name: np.empty((observers, *s.spec.shape), s.spec.dtype) for name, s in self.sensors.items()}

    def look(
        self, view: View, rows: Rows = ALL, out: dict[str, np.ndarray] | None = None, *, peek: bool = False
    ) -> Observed:
        """Update the sensors of the observers in `rows`, which `view` shows, and read them.

        A `peek` reads them again, in place of the newest frame, and advances nothing.
        """
        observations, info = {}, {}
        for plan in self.plans:
            observations[plan.name], dropped = self.read(plan, view, rows, out and out[plan.name], peek)
            if dropped is not None:
                info["dropped/" + plan.name] = dropped
        return Observed(observations, info)

    def read(self, plan: Plan, view: View, rows: Rows, out: Any, peek: bool) -> tuple[np.ndarray, Any]:
        """One sensor's part of a look, and what it dropped."""
        name, sensor, frame_shape, dtype, fills, updates, queue, write = plan
        stack, view.memory, view.reader = self.stacks.get(name), self.memory[name], name
        if view.memory:
            _recall(sensor, view, rows, peek)
        elif updates and not peek:
            sensor.update(view)
        if out is None or stack is not None:
            frame = (np.empty if fills else np.zeros)((len(view.records), *frame_shape), dtype)
        else:
            frame = out
            if not fills:
                frame.fill(0)
        dropped = write(view, frame)
        if queue:
            dropped = delay(self.memory[queue], rows, peek, frame, dropped)
        return frame if stack is None else stacked(frame, stack, rows, peek, out), dropped

    def close(self) -> None:
        for sensor in self.sensors.values():
            sensor.close()


def _plan(name: str, sensor: Sensor) -> Plan:
    updates, spec = getattr(sensor.update, "__func__", None) not in _OUR_UPDATES, sensor.spec
    write: Callable = sensor.write
    if not sensor._keeps_bounds:
        write = guarded(f"`write` of sensor {name!r}", write, 1)
        write = functools.partial(_checked, sensor, write, bounds_of(spec))
    fills = sensor._fills_out and sensor._keeps_bounds
    queue = f"{name}.delay" if isinstance(sensor, BuiltInSensor) and sensor.delay else None
    return Plan(name, sensor, spec.frame_shape, spec.dtype, fills, updates, queue, write)


def _memory(sensor: str, start: Mapping[str, Any], observers: int) -> dict[str, np.ndarray]:
    start = {key: np.asarray(value) for key, value in start.items()}
    size = observers * sum(value.nbytes for value in start.values())
    validation.affordable(f"the memory of sensor {sensor!r}", size)
    return {key: np.full((observers, *value.shape), value) for key, value in start.items()}


def _recall(sensor: Sensor, view: View, rows: Rows, peek: bool) -> None:
    """Narrow `view.memory` to its observers' rows, and let the sensor update those."""
    whole = view.memory
    view.memory = {key: values[rows] for key, values in whole.items()}
    if not peek:
        sensor.update(view)
        for key, values in whole.items():
            values[rows] = view.memory[key]


def _check(sensor: Sensor, tags: Collection[str] | None) -> None:
    name = validation.text(f"the name of a {type(sensor).__name__}", getattr(sensor, "name", None))
    check_names([name])
    if not isinstance(getattr(sensor, "spec", None), ObservationSpec):
        raise TypeError(f"sensor {name!r} needs a `spec`, which is an ObservationSpec")
    *sides, channels = sensor.spec.frame_shape
    validation.whole(f"the last axis of sensor {name!r}", channels, limits.CHANNELS)
    if DimensionProperty.VARIABLE_SIZE in sensor.spec.dimension_properties[:1] and sides:
        validation.whole(f"the capacity of sensor {name!r}", sides[0], limits.BUFFER_ROWS)
    elif len(sides) == 2:
        validation.whole(f"each side of sensor {name!r}", max(sides), limits.PICTURE_SIDE)
    if tags is not None:
        for named in sensor.named_tags:
            validation.one_of(
                f"tag, which sensor {name!r} reads but the scene lacks:", split_tag(named, tags)[0], tags
            )


def _checked(
    sensor: Sensor, write: Callable, bounds: np.ndarray, view: View, frame: np.ndarray
) -> np.ndarray | None:
    """Have a user's sensor write, and hold it to the contract."""
    dropped = write(view, frame)
    if dropped is not None and (
        np.shape(dropped) != frame.shape[:1] or np.asarray(dropped).dtype.kind not in "iu"
    ):
        raise TypeError(
            f"`write` of sensor {sensor.name!r} must fill `out` in place. It may return only a count of "
            f"dropped rows for each observer, not an array of shape {np.shape(dropped)}."
        )
    check_bounds(sensor, frame, bounds)
    return dropped
