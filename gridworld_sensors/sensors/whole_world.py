"""All of a world as one vector, for critics that may see what agents cannot."""

from typing import Any

import numpy as np

from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.spec import ObservationSpec
from gridworld_sensors.sensors.view import View
from gridworld_sensors.world.scene import Scene

NAME = "world"
_COLUMNS = 9  # of a row, before the body's fields


class WorldSensor(Sensor):
    """Every body and field of a task, whatever hides it: float32, (size,). Each task offers it as "world".

    It holds the observer's own row, then a row for each slot, and then the world's fields, as in PettingZoo's
    `state()`. Every value is squashed by x / (1 + |x|).

    Args:
        scene: The task's, which settles the size.
        name: Its key in the observation.
    """

    def __init__(self, scene: Scene, *, name: str = NAME) -> None:
        row = _COLUMNS + sum(map(np.size, scene.body_fields.values()))
        size = (1 + scene.layout.start.count) * row + sum(map(np.size, scene.world_fields.values()))
        self.name, self.spec = name, ObservationSpec.vector(size, low=-1, high=1)

    def write(self, view: View, out: np.ndarray) -> None:
        if not hasattr(view.world, "scene"):
            raise ValueError(f"sensor {self.name!r} reads a task's world, which a wrapped game does not have")
        rows = _rows(view.world)
        values = np.hstack([rows[view.worlds, view.slots], _joined(view.world, rows)[view.worlds]])
        values = np.nan_to_num(values)  # a field may hold infinity
        out[:] = values / (1 + np.abs(values))


def vector(world: Any) -> np.ndarray:
    """(worlds, values): a row for each slot, zeros while its body is absent, and then the world's fields.

    A row is 1, the position as a share of half the arena, the velocity as a share of `max_speed`, the cosine
    and sine of the angle, the spin, the index of the tag, and the body's fields.
    """
    return _joined(world, _rows(world))


def _rows(world: Any) -> np.ndarray:
    columns = [
        np.ones_like(world.angle),
        world.position / np.divide(world.size, 2),
        world.velocity / world.scene.max_speed,
        np.cos(world.angle),
        np.sin(world.angle),
        world.spin,
        world.records["tag"],
        *(world[name] for name in world.scene.body_fields),
    ]
    parts = [column.reshape(len(world), world.count, -1) for column in columns]
    return np.where(world.alive[..., None], np.concatenate(parts, axis=-1, dtype=np.float32), 0)


def _joined(world: Any, rows: np.ndarray) -> np.ndarray:
    parts = [rows, *(world[name] for name in world.scene.world_fields)]
    return np.concatenate([part.reshape(len(world), -1) for part in parts], axis=-1, dtype=np.float32)
