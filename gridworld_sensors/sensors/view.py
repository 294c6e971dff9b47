"""What sensors are given: the observers, and the bodies that they detected."""

import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.geometry.arrays import EYE
from gridworld_sensors.geometry.eyes import MARK, ROLE, SIGHTING, Finds, open_eyes
from gridworld_sensors.world.bodies import Bodies, Column


class View:
    """Some observers at one moment. Every array has one row for each, and is in the world's frame.

    `view["name"]` is a task's field, of the observer or of its world. `world` holds all bodies, `env` is the
    wrapped environment if there is one, and `memory` is what the sensor in hand keeps for each observer.
    """

    position = Column()
    velocity = Column()
    angle = Column()
    spin = Column()

    def __init__(self, world: Bodies, eyes: np.ndarray, env: Any = None) -> None:
        self.world = world
        self.records = eyes
        self.env = env
        self.memory: dict[str, np.ndarray] = {}

    @classmethod
    def of(cls, world: Bodies, slots: slice | np.ndarray, env: Any = None) -> Self:
        """The view from some slots of every world: a slice, or an array of their numbers."""
        worlds, count = world.records.shape
        if isinstance(slots, slice):
            slots = np.arange(*slots.indices(count))
        eyes = np.empty(worlds * len(slots), EYE)
        if not open_eyes(world.records, np.ascontiguousarray(slots, np.int64), eyes):
            raise IndexError(f"slots {slots} are not all among the world's {count}")
        return cls(world, eyes, env)

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, field: str) -> np.ndarray:
        return self.world.read(field, self.worlds, self.slots)

    @property
    def worlds(self) -> np.ndarray:
        """Each observer's index on the first axis of the arrays of `world`."""
        return self.records["world"]

    @property
    def slots(self) -> np.ndarray:
        """Each observer's index on their second axis."""
        return self.records["slot"]

    def each(self) -> list["View"]:
        """A view for each observer alone."""
        return [View(self.world, self.records[row : row + 1], self.env) for row in range(len(self))]

    def room(self, sightings: int, marks: int) -> Finds:
        """Space for a detection kernel."""
        return Finds(
            np.empty(sightings, SIGHTING),
            np.empty(marks, MARK),
            np.empty(self.world.records.shape[1], np.int32),
        )


@functools.lru_cache(maxsize=1024)
def roles(tags: tuple[str, ...], listed: tuple[str, ...], occluders: tuple[str, ...] = ()) -> np.ndarray:
    """What a sensor makes of each of a world's tags."""
    return np.array([(listed.index(tag) if tag in listed else -1, tag in occluders) for tag in tags], ROLE)


class Seen:
    """The bodies that a sensor detected, one row each, for all of its observers together.

    Positions, velocities and angles are in the sensor's frame: x is right and y is ahead. A velocity is the
    body's own, not its difference from the observer's. `seen["name"]` is a task's field.
    """

    position = Column()
    velocity = Column()

    def __init__(self, view: View, sightings: np.ndarray, tags: Sequence[str], turned: bool = True) -> None:
        self.view = view
        self.records = sightings
        self.tags = tags
        self._turned = turned

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, field: str) -> np.ndarray:
        return self.view.world.read(field, self.records["world"], self.slots)

    @property
    def tag(self) -> np.ndarray:
        """The index of each body's tag in the sensor's `tags`."""
        return self.records["tag"]

    def has_tag(self, tag: str) -> np.ndarray:
        return self.tag == self.tags.index(validation.one_of("tag of this sensor", tag, self.tags))

    @property
    def observer(self) -> np.ndarray:
        """The row of `view` that saw each body."""
        return self.records["eye"]

    @property
    def slots(self) -> np.ndarray:
        return self.records["slot"]

    @property
    def distance(self) -> np.ndarray:
        return np.hypot(*self.position.T)

    @property
    def angle(self) -> np.ndarray:
        """From -pi to pi."""
        angle = self._column("angle") - self._turned * self.view.angle[self.observer]
        return (angle + np.pi) % (2 * np.pi) - np.pi

    @property
    def spin(self) -> np.ndarray:
        return self._column("spin")

    @property
    def color(self) -> np.ndarray:
        """(rows, 3), from 0 to 255."""
        return self._column("color")

    @property
    def area(self) -> np.ndarray:
        world = self.view.world
        return world.shapes.forms["area"][world.rows(world.shapes.forms, self.records["world"]), self.slots]

    def _column(self, name: str) -> np.ndarray:
        return self.view.world.records[name][self.records["world"], self.slots]
