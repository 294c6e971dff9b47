"""A suite of sensors, bound to observers that stay the same from step to step."""

import functools
from typing import Any

import numpy as np

from gridworld_sensors.geometry.arrays import OBSERVER, read_only
from gridworld_sensors.sensors.builtin import BuiltInSensor
from gridworld_sensors.sensors.suite import Rows, SensorSuite
from gridworld_sensors.sensors.view import PLACE_OBSERVERS, View
from gridworld_sensors.world.bodies import Bodies


class Lookout:
    """The `slots` of every world of a batch, which are the `rows` of a suite.

    A built-in sensor's kernel gets its arguments once, so that a look is one call for each.
    """

    def __init__(self, suite: SensorSuite, world: Bodies, slots: np.ndarray, rows: Rows) -> None:
        observers = np.zeros(len(world.records) * len(slots), OBSERVER)
        self.world, self.shapes = world, world.shapes
        self._place = PLACE_OBSERVERS.bind((world.records, np.array(slots, np.int64), observers))
        self._place()
        self._readers: list[tuple[str, Any, Any, Any]] = []
        for plan in suite.plans:
            sensor, key = plan.sensor, "dropped/" + plan.name
            view = View(world, read_only(observers), reader=plan.name)
            view.memory = suite.memory[plan.name]
            is_plain = sensor._keeps_bounds and not plan.updates
            write = sensor.writer(view) if is_plain and isinstance(sensor, BuiltInSensor) else None
            if write and sensor.spec.stack == 1 and not (view.memory or plan.queue):
                shape = len(view), *plan.frame_shape
                blank = functools.partial(np.empty if plan.fills else np.zeros, shape, plan.dtype)
                self._readers.append((plan.name, key, blank, write))
            else:
                read = functools.partial(suite.read, plan, view, rows, None, write)
                self._readers.append((plan.name, key, None, read))

    def look(self, peek: bool = False, row: Any = Ellipsis) -> tuple[dict[str, Any], dict[str, Any]]:
        """As `SensorSuite.look`, for all observers or for one `row`."""
        self._place()
        observations, info = {}, {}
        for name, key, blank, write in self._readers:
            if blank:
                dropped = write(frame := blank())
            else:
                frame, dropped = write(peek)
            observations[name] = frame[row]
            if dropped is not None:
                info[key] = dropped.copy() if row is Ellipsis else dropped[row]
        return observations, info
