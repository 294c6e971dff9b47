"""One array of an observation, with what is known about it."""

import functools
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld_sensors.policies.observations import parts_of
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.memory import Tracker
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.spec import ObservationSpec
from gridworld_sensors.sensors.view import Seen, View

CODES = 32  # a "picture" whose sides and values are all below this, as MiniGrid's are, is a grid of codes
_NUMBERS = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary


@dataclass(eq=False)
class Reading:
    name: str
    spec: ObservationSpec
    values: np.ndarray  # as `step` returned them
    sensor: Sensor | None = None  # None for an environment's own observation
    view: View | None = None
    dropped: int = 0

    @functools.cached_property
    def detected(self) -> tuple[Seen, np.ndarray] | None:
        """The bodies behind the values, and their marks. None where nobody can tell."""
        sensor, view = self.sensor, self.view
        if view is None or not isinstance(sensor, GridSensor | BufferSensor | RaySensor):
            return None
        if sensor.delay or not sensor.tags:
            return None
        if isinstance(sensor, BufferSensor) and (memory := view.memories.get(sensor.name)):
            return Tracker(sensor.name, view, memory, sensor.memory, sensor.range, 0j).recalled(sensor.tags)
        return sensor.detect(view)[:2]

    @functools.cached_property
    def marks(self) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a flat cell, row or ray, and the slot of a body in it."""
        if self.detected is None:
            return np.empty(0, int), np.empty(0, int)
        seen, marks = self.detected
        slots = seen.slots[marks["sighting"]]
        return marks["cell"][slots >= 0], slots[slots >= 0]  # a wrapped game may have lost a remembered body

    def slots_in(self, cell: int) -> list[int]:
        cells, slots = self.marks
        return slots[cells == cell].tolist()

    def cells_of(self, wanted: list[int]) -> list[int]:
        if not wanted:
            return []
        cells, slots = self.marks
        return cells[np.isin(slots, wanted)].tolist()

    @property
    def newest(self) -> np.ndarray:
        """The latest frame of a stack."""
        return self.values[..., -self.spec.frame_shape[-1] :]

    @functools.cached_property
    def shares(self) -> np.ndarray:
        """The values on a scale from -1 to 1: over their channel's bound, or the largest if it has none."""
        values = np.nan_to_num(self.values.astype(np.float32, copy=False))
        bound = np.maximum(np.abs(self.spec.low), np.abs(self.spec.high))
        loose = bound > 1e30  # some spaces write "unbounded" as the largest float
        if loose.any():
            bound[loose] = max(np.abs(values[..., loose]).max(), 1.0)
        bound = np.where(bound > 0, bound, 1).astype(np.float32)
        return values.clip(-bound, bound) / bound


def read(
    observation: Any,
    space: spaces.Space,
    sensors: Mapping[str, Sensor],
    view: View | None,
    info: Mapping[str, Any],
) -> tuple[list[Reading], str | None]:
    """A reading for each array of numbers in an observation, whoever wrote it, and its text if it has any."""
    found, texts = [], []
    for keys, part in parts_of(space):
        name = "/".join(map(str, keys)) or "observation"
        sensor, values = sensors.get(name), functools.reduce(operator.getitem, keys, observation)
        if isinstance(values, str):
            texts.append(values)
        elif sensor is not None and np.shape(values) == sensor.spec.shape:
            dropped = int(info.get(f"dropped/{name}", 0))
            found.append(Reading(name, sensor.spec, np.asarray(values), sensor, view, dropped))
        elif isinstance(part, _NUMBERS) and np.size(values):
            values = np.atleast_1d(values)
            found.append(Reading(name, _spec_of(part, values), values))
    return found, "; ".join(texts) if texts else None


def _spec_of(space: Any, values: np.ndarray) -> ObservationSpec:
    if isinstance(space, spaces.Box):
        bounds = space.low, space.high
    elif isinstance(space, spaces.MultiBinary):
        bounds = np.zeros(space.shape), np.ones(space.shape)
    else:
        bounds = space.start, space.start + (space.nvec if space.shape else space.n) - 1
    if values.dtype == np.uint8 and values.ndim == 3 and max(*values.shape[:2], values.max()) < CODES:
        return ObservationSpec(values.shape)
    low, high = (np.reshape(bound, (-1, values.shape[-1])) for bound in bounds)
    dtype = np.uint8 if space.dtype == np.uint8 else np.float32
    return ObservationSpec(
        values.shape, dtype=dtype, low=low.min(axis=0).tolist(), high=high.max(axis=0).tolist()
    )
