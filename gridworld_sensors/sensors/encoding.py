"""Encoders: what a detected body means, as numbers."""

import functools
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling.chains import Link
from gridworld_sensors.sensors.detect.observers import SIGHTING
from gridworld_sensors.sensors.spec import Bound
from gridworld_sensors.sensors.view import Seen, View
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.shapes import Agent

Encode = Callable[[Seen], Any]


class BodyFunction(ABC):
    """A sensor's function that takes one body at a time. `per_body` makes one."""

    @abstractmethod
    def fill(self, world: Bodies, arrays: tuple[np.ndarray, ...]) -> None:
        """`arrays` are a view's records, perhaps those of what it has seen, and a row to fill for each."""

    @abstractmethod
    def link(self, world: Bodies, arrays: Callable[[], tuple]) -> Link:
        """The same, in a chain that runs once the world's stage has its latest contacts."""

    @abstractmethod
    def flags(self, world: Bodies, arrays: tuple[np.ndarray, ...]) -> list[bool]:
        """Which of its values are bools, for the first row that `fill` would fill. `arrays` lack the rows."""


def make_findable(function: Any) -> None:
    """Pickle finds a function by its name, which a decorator has given to the object that holds it."""
    name = getattr(function, "__qualname__", "")
    holder = getattr(sys.modules.get(function.__module__), name, None)
    while holder is not function and hasattr(holder, "function"):
        holder, name = holder.function, name + ".function"  # type: ignore[union-attr]
    if holder is function:
        function.__qualname__ = name


@dataclass(frozen=True)
class Encoder:
    """A `function` of `Seen`, with the names of its `channels` and their `low` and `high`. See `encoder`."""

    function: Encode
    low: Bound
    high: Bound
    channels: tuple[str, ...] = ()

    def __call__(self, seen: Seen) -> Any:
        return self.function(seen)

    def __getstate__(self) -> dict[str, Any]:
        make_findable(self.function)
        return vars(self)

    @property
    def is_per_body(self) -> bool:
        return isinstance(self.function, BodyFunction)

    def named(self, sensor: str, tags: tuple[str, ...]) -> "Encoder":
        """This encoder with its channels known. If none were declared, it is shown no bodies to find them."""
        if self.channels:
            return self
        if self.is_per_body:
            raise TypeError(
                f"the encoder of sensor {sensor!r} is `per_body`, so it must declare `channels=[...]`"
            )
        seen = Seen(View.of(_Anything.of([Agent()]), slice(0, 1)), np.empty(0, SIGHTING), tags)
        for probe in seen, seen.view:  # no kernel will read these
            probe.records.setflags(write=True)
        try:
            columns = self(seen)
        except Exception as error:
            error.add_note(f"The encoder of sensor {sensor!r} was given no bodies, as it may be at any step.")
            raise
        if not isinstance(columns, Mapping) or not columns:
            raise TypeError(
                f"the encoder of sensor {sensor!r} must return a dict of named columns, or declare "
                "`channels=[...]` and return an array of shape (bodies, channels)"
            )
        return replace(self, channels=validation.names("an encoder's channels", columns))

    def rows(self, sensor: str, seen: Seen) -> np.ndarray:
        """What the function returns, as float32 of shape (bodies, channels)."""
        shape = len(seen.records), len(self.channels)
        if 4 * shape[0] * shape[1] > limits.BATCH_BYTES:
            validation.affordable(f"what the encoder of sensor {sensor!r} returns", 4 * math.prod(shape))
        if isinstance(self.function, BodyFunction):
            rows = np.empty(shape, np.float32)
            self.function.fill(seen.view.world, (seen.view.records, seen.records, rows))
            return rows
        result = self.function(seen)
        if type(result) is dict or (type(result) is not np.ndarray and isinstance(result, Mapping)):
            return self._join(sensor, result, shape)
        rows = np.ascontiguousarray(result, np.float32)
        if rows.shape != shape:
            raise ValueError(
                f"the encoder of sensor {sensor!r} returned shape {np.shape(result)}, not (bodies, channels) "
                f"= {shape}"
            )
        return rows

    def flags(self, seen: Seen) -> list[bool]:
        """Which channels the function gives as bools. `seen` must hold a body."""
        if isinstance(self.function, BodyFunction):
            return self.function.flags(seen.view.world, (seen.view.records, seen.records))
        result = self.function(seen)
        columns = (
            [result[name] for name in self.channels] if isinstance(result, Mapping) else np.transpose(result)
        )
        return [np.asarray(column).dtype == bool for column in columns]

    def _join(self, sensor: str, columns: Mapping[str, Any], shape: tuple[int, int]) -> np.ndarray:
        if tuple(columns) != self.channels and columns.keys() != set(self.channels):
            raise ValueError(
                f"the encoder of sensor {sensor!r} returned channels {list(columns)}, not "
                f"{list(self.channels)}"
            )
        rows = np.empty(shape, np.float32)
        for index, channel in enumerate(self.channels):
            column = np.asarray(columns[channel])
            if column.ndim and column.shape != shape[:1]:
                raise ValueError(
                    f"the encoder of sensor {sensor!r} returned shape {column.shape} for "
                    f"channel {channel!r}, not one value for each of {shape[0]} bodies"
                )
            rows[:, index] = column
        return rows


@overload
def encoder(function: Encode, /) -> Encoder: ...
@overload
def encoder(
    *, low: Bound = ..., high: Bound = ..., channels: Sequence[str] = ...
) -> Callable[[Encode], Encoder]: ...
def encoder(
    function: Encode | None = None,
    /,
    *,
    low: Bound = -math.inf,
    high: Bound = math.inf,
    channels: Sequence[str] = (),
) -> Any:
    """Declare a function of `Seen` as an encoder, for a grid, a buffer or rays.

    It returns a dict of columns, or, if `channels` names them, an array of shape (bodies, channels).
    `low` and `high` are one number, or one for each channel. A value outside them raises.
    """
    declare = functools.partial(Encoder, low=low, high=high, channels=validation.names("channels", channels))
    if function is not None and not callable(function):
        raise TypeError(f"encoder takes its bounds as keywords, as in low=0, high=1, not {function!r}")
    return declare if function is None else declare(function)


class _Anything(Bodies):
    """A world that has every field, for finding out what an encoder's channels are."""

    def read(self, field: str, worlds: np.ndarray, slots: np.ndarray) -> np.ndarray:
        return np.zeros(len(slots), int)


def _one_hot(seen: Seen) -> np.ndarray:
    return seen.records["tag"][:, None] == np.arange(len(seen.tags))


def _tag_index(seen: Seen) -> np.ndarray:
    return seen.records["tag"][:, None] + 1


def grid_encoder(name: str, tags: tuple[str, ...]) -> Encoder:
    """The encoders that have names."""
    if validation.one_of("encoding", name, ("one_hot", "tag_index", "count")) == "tag_index":
        return Encoder(_tag_index, 0, len(tags), ("tag_index",))
    return Encoder(_one_hot, 0, limits.BODIES if name == "count" else 1, tags)


def as_encoder(sensor: str, value: Any, tags: tuple[str, ...]) -> Encoder:
    if not isinstance(value, Encoder):
        raise TypeError(
            f"`encode` of sensor {sensor!r} must be a function decorated with "
            f"@gs.encoder(low=..., high=...), not {value!r}"
        )
    return value.named(sensor, tags)
