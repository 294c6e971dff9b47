"""What sensors are given: the observers, and the bodies that they detected."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import Entries, kernel
from gridworld_sensors.geometry.arrays import OBSERVER
from gridworld_sensors.geometry.teams import ALLY, ENEMY, NEITHER, match_tags, split_tag
from gridworld_sensors.geometry.vectors import rotation
from gridworld_sensors.sensors.detect.draws import Stream, fill_draws
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.randomness import EPISODE, stream_number


@kernel
def place_observers(worlds: np.ndarray, slots: np.ndarray, observers: np.ndarray) -> bool:
    """Fill `observers`, of shape (worlds * slots,), from `slots` of each world. False if one is no slot."""
    for world in range(len(worlds)):
        for k in range(len(slots)):
            if not 0 <= slots[k] < worlds.shape[1]:
                return False
            observer, body = observers[world * len(slots) + k], worlds[world, slots[k]]
            observer.world, observer.slot = world, slots[k]
            observer.position, observer.velocity, observer.spin = body.position, body.velocity, body.spin
            observer.angle, observer.axes = body.angle, rotation(body.angle)
    return True


PLACE_OBSERVERS, _DRAW = Entries(place_observers), Entries(fill_draws)


@functools.lru_cache(maxsize=256)
def _slots_in(start: int | None, stop: int | None, step: int | None, count: int) -> np.ndarray:
    return np.arange(*slice(start, stop, step).indices(count))


def _vectors(column: np.ndarray) -> np.ndarray:
    """A copy of some complex numbers, as (x, y)."""
    return column.copy()[:, None].view(float)


class View:
    """Some observers at one moment, as a sensor is handed them. `len(view)` is their number.

    Every array has one row for each, and is in the world's frame. `view["name"]` is a task's field, of the
    observer or of its world. All sensors share a view, so its arrays are copies, or are read-only.

    Attributes:
        world: All bodies, as a `Group` whose arrays are (worlds, bodies, ...).
        env: Under a wrapper, the `unwrapped` environment.
        memory: What the sensor in hand keeps, by name: arrays of (observers, ...).
    """

    def __init__(self, world: Bodies, observers: np.ndarray, env: Any = None, reader: str = "") -> None:
        if not (world.records.flags.c_contiguous and observers.flags.c_contiguous):
            raise ValueError("a view's worlds and observers must be contiguous")
        observers.setflags(write=False)  # kernels index with them
        self.world = world
        self.records = observers
        self.env = env
        self.memory: dict[str, np.ndarray] = {}
        self.memories: dict[str, dict[str, np.ndarray]] = {}  # for a viewer: each sensor's `memory`
        self.reader = reader  # the name of the sensor in hand

    @classmethod
    def of(cls, world: Bodies, slots: slice | np.ndarray, env: Any = None) -> Self:
        """The view from some slots of every world: a slice, or an array of their numbers."""
        worlds, count = world.records.shape
        if isinstance(slots, slice):
            slots = _slots_in(slots.start, slots.stop, slots.step, count)
        else:
            slots = np.array(slots, np.int64).ravel()
        observers = np.empty(worlds * len(slots), OBSERVER)
        if world.records.flags.c_contiguous and not PLACE_OBSERVERS[False](world.records, slots, observers):
            raise IndexError(f"slots {slots} are not all among the world's {count}")
        return cls(world, observers, env)

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, field: str) -> np.ndarray:
        return self.world.read(field, self.records["world"], self.records["slot"])

    @property
    def position(self) -> np.ndarray:
        """Where each observer is: (observers, 2)."""
        return _vectors(self.records["position"])

    @property
    def velocity(self) -> np.ndarray:
        """In units a second: (observers, 2)."""
        return _vectors(self.records["velocity"])

    @property
    def angle(self) -> np.ndarray:
        """In radians counter-clockwise: (observers,)."""
        return self.records["angle"].copy()

    @property
    def spin(self) -> np.ndarray:
        """In radians a second: (observers,)."""
        return self.records["spin"].copy()

    @property
    def worlds(self) -> np.ndarray:
        """Each observer's index on the first axis of the arrays of `world`: (observers,)."""
        return self.records["world"]

    @property
    def slots(self) -> np.ndarray:
        """Each observer's index on their second axis: (observers,)."""
        return self.records["slot"]

    def random(self, stream: str, shape: int | tuple[int, ...] = ()) -> np.ndarray:
        """Numbers in [0, 1) of shape (observers, *shape), for a `stream` of any name.

        They are fixed by the episode, the step, the observer, the sensor's name and the stream. So they
        repeat with the seed and on a second look, and drawing them changes no other draw.
        """
        out = np.empty((len(self), *np.array(shape, int, ndmin=1)))
        named = self.stream(self.reader, validation.text("a stream's name", stream))
        _DRAW[False](self.records, named, out.reshape(len(self), math.prod(out.shape[1:])))
        return out

    def stream(self, sensor: str, name: str) -> Stream:
        """What a kernel draws a sensor's random numbers from."""
        episodes = getattr(self.world, "episodes", None)
        if episodes is None:
            episodes = np.zeros(len(self.world.records), EPISODE)
        return episodes, stream_number(f"sensor {sensor!r}: {name}")

    def each(self) -> list["View"]:
        """A view for each observer alone."""
        return [
            View(self.world, self.records[row : row + 1], self.env, self.reader) for row in range(len(self))
        ]


class TagIndices(np.ndarray):
    """Numbers that refuse to be compared with names, which NumPy would find unequal without a word."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        _refuse_names(inputs)
        if "out" in options:
            options["out"] = tuple(map(_plain, options["out"]))
        return getattr(ufunc, method)(*map(_plain, inputs), **options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.isin:
            _refuse_names(arguments[:2])
        return super().__array_function__(function, types, arguments, options)


def _plain(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, TagIndices) else value


def _refuse_names(values: Sequence[Any]) -> None:
    for value in values:
        if np.asarray(value).dtype.kind in "SU":
            name = np.ravel(value)[:1].tolist()
            raise TypeError(
                f"`seen.tag` holds numbers, the indices in the sensor's tags, so it never equals {value!r}. "
                f"Use `seen.has_tag({', '.join(map(repr, name))})`."
            )


class _OwnVectors:
    """A column of `records`, copied when first read, which an encoder may then change as it likes."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, seen: Any, owner: type | None = None) -> np.ndarray:
        if seen is None:
            return self  # type: ignore[return-value]
        vectors = seen.__dict__[self.name] = _vectors(seen.records[self.name])
        return vectors


class Seen:
    """The bodies that a sensor detected, one row each, for all of its observers together.

    An encoder is handed it. Positions, velocities and angles are in the sensor's frame: x is right and y is
    ahead. `seen["name"]` is a task's field: (bodies, ...).

    Attributes:
        position: From the observer, as (right, ahead): (bodies, 2).
        velocity: The body's own, not its difference from the observer's: (bodies, 2).
        view: The `View` of the observers, as in `seen.view.velocity[seen.observer]`.
    """

    position = _OwnVectors()
    velocity = _OwnVectors()

    def __init__(self, view: View, sightings: np.ndarray, tags: Sequence[str], turned: bool = True) -> None:
        sightings.setflags(write=False)  # kernels index with them
        self.view = view
        self.records = sightings
        self.tags = tags
        self._turned = turned

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, field: str) -> np.ndarray:
        return self.view.world.read(field, self.records["world"], self.records["slot"])

    @property
    def tag(self) -> np.ndarray:
        """The index of each body's tag in the sensor's `tags`: (bodies,). Compared with a name, it raises."""
        return self.records["tag"].copy().view(TagIndices)

    def has_tag(self, tag: str) -> np.ndarray:
        """Which have a `tag` that the sensor detects, which may be "ally:TAG" or "enemy:TAG": (bodies,)."""
        world = self.view.world
        index = _sole_index(tag, tuple(self.tags), world.tags)
        if index >= 0:
            return self.records["tag"] == index
        ours = world.records["team"][self.records["world"], self.view.slots[self.observer]]
        theirs = self._column("team")
        relations = np.where((ours < 0) | (theirs < 0), NEITHER, np.where(ours == theirs, ALLY, ENEMY))
        return match_tags((tag,), world.tags, strict=False)[self._column("tag"), relations] >= 0

    @property
    def observer(self) -> np.ndarray:
        """The row of `view` that saw each body: (bodies,), read-only."""
        return self.records["observer"]

    @property
    def slots(self) -> np.ndarray:
        """Each body's slot in its world: (bodies,)."""
        return self.records["slot"]

    @property
    def distance(self) -> np.ndarray:
        """From the observer's position to the body's: (bodies,)."""
        return np.hypot(*self.position.T)

    @property
    def angle(self) -> np.ndarray:
        """The body's angle less the sensor's, from -pi to pi: (bodies,)."""
        angle = self._column("angle") - self._turned * self.view.angle[self.observer]
        return (angle + np.pi) % (2 * np.pi) - np.pi

    @property
    def spin(self) -> np.ndarray:
        """In radians a second: (bodies,)."""
        return self._column("spin")

    @property
    def color(self) -> np.ndarray:
        """Red, green and blue, from 0 to 255: (bodies, 3)."""
        return self._column("color")

    @property
    def area(self) -> np.ndarray:
        """Of the body's shape: (bodies,)."""
        world = self.view.world
        return world.shapes.hulls["area"][world.rows(world.shapes.hulls, self.records["world"]), self.slots]

    def _column(self, name: str) -> np.ndarray:
        return self.view.world.records[name][self.records["world"], self.slots]


@functools.lru_cache(maxsize=1024)
def _sole_index(name: str, listed: tuple[str, ...], tags: tuple[str, ...]) -> int:
    """The index of a name among a sensor's, if no other can mean the same bodies; else -1."""
    tag, relations = split_tag(validation.text("a tag", name), tags)
    splits = {each: split_tag(each, tags) for each in listed}
    alike = [each for each, (other, more) in splits.items() if other == tag and {*more} & {*relations}]
    if not alike:
        validation.one_of("tag of this sensor", name, listed)
    return listed.index(name) if alike == [name] else -1
