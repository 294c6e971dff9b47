"""A suite of sensors, bound to observers that stay the same from step to step."""

import functools
import math
from typing import Any

import numpy as np

from gridworld_sensors.compiling.chains import Call, Chain, Link, filling
from gridworld_sensors.geometry.arrays import OBSERVER, read_only
from gridworld_sensors.sensors.builtin import BuiltInSensor
from gridworld_sensors.sensors.delay import delaying
from gridworld_sensors.sensors.stacking import stacking
from gridworld_sensors.sensors.suite import ALL, Plan, SensorSuite
from gridworld_sensors.sensors.view import PLACE_OBSERVERS, View
from gridworld_sensors.world.world import World

_LARGEST_COPY = 200_000  # bytes. A larger frame takes longer to copy than its sensor takes to call


class Lookout:
    """The `slots` of every world of a batch, which are all the rows of a suite.

    One chain has the built-in sensors write into frames that last, and a look copies those. It gives one
    `row` of each, or all of them for an Ellipsis.
    """

    def __init__(self, suite: SensorSuite, world: World, slots: np.ndarray, row: Any) -> None:
        observers = np.zeros(len(world) * len(slots), OBSERVER)
        self.world, self.shapes, self.row = world, world.shapes, row
        placing = world.records, np.array(slots, np.int64), observers
        PLACE_OBSERVERS[False](*placing)
        self._links: list[Link] = [Call(PLACE_OBSERVERS, placing)]
        self._readers: list[tuple[str, str, Any, Any, Any]] = []
        for plan in suite.plans:
            view = View(world, read_only(observers), reader=plan.name)
            view.memory = suite.memory[plan.name]
            read = functools.partial(suite.read, plan, view, ALL, None, False)
            frame, dropped = self._link(suite, plan, view)
            copy = None if frame is None else frame[row].copy
            self._readers.append((plan.name, "dropped/" + plan.name, copy, dropped, read))
        self._chain = Chain(self._links)

    def _link(self, suite: SensorSuite, plan: Plan, view: View) -> tuple[Any, Any]:
        """Add a sensor's links, if it has any. Returns where they leave what it sees, and what it drops."""
        sensor, shape = plan.sensor, (len(view), *plan.frame_shape)
        is_large = math.prod(shape) * plan.dtype.itemsize > _LARGEST_COPY and not view.memory
        if is_large or plan.updates or not (sensor._keeps_bounds and isinstance(sensor, BuiltInSensor)):
            return None, None
        frame = np.zeros(shape, plan.dtype)
        if not (writer := sensor.writer(view, frame)):
            return None, None
        self._links += writer.links if plan.fills else [filling(frame), *writer.links]
        if plan.queue:
            self._links.append(delaying(suite.memory[plan.queue], frame, writer.dropped))
        if plan.name in suite.stacks:
            self._links.append(stacking(frame, suite.stacks[plan.name]))
        return suite.stacks.get(plan.name, frame), writer.dropped

    def look(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """As `SensorSuite.look`."""
        self.world.stage  # noqa: B018  # it takes up the latest contacts
        self._chain.run()
        observations, info, row = {}, {}, self.row
        for name, key, copy, dropped, read in self._readers:
            if copy:
                observations[name] = copy()
            else:
                frame, dropped = read()
                observations[name] = frame[row]
            if dropped is not None:
                info[key] = dropped.copy() if row is Ellipsis else dropped[row]
        return observations, info
