"""A list of entities, whose length varies."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling import kernel
from gridworld_sensors.geometry.nearest import detect_nearest
from gridworld_sensors.geometry.vectors import clamp, squash
from gridworld_sensors.sensors.encoding import Encoder, as_encoder
from gridworld_sensors.sensors.painting import bounds_of, check_bounds, paint
from gridworld_sensors.sensors.sensor import Sensor, observation_type, settle_spec, settle_tags, takes_view
from gridworld_sensors.sensors.spec import Bound, ObservationSpec
from gridworld_sensors.sensors.view import Seen, View, roles


class Buffer:
    """One observer's rows, empty when `fill` gets them. Rows past the capacity are counted and dropped."""

    def __init__(self, sensor: str, rows: np.ndarray) -> None:
        self._sensor, self._rows, self.appended = sensor, rows, 0

    def append(self, row: Sequence[float]) -> None:
        if np.shape(row) != self._rows.shape[1:]:
            raise ValueError(
                f"sensor {self._sensor!r} takes rows of {self._rows.shape[1]} values, not one of shape "
                f"{np.shape(row)}"
            )
        if self.appended < len(self._rows):
            self._rows[self.appended] = row
        self.appended += 1


@dataclass(frozen=True, kw_only=True)
class BufferSensor(Sensor):
    """Up to `capacity` rows, the rest zeros. Give either `tags` or `fill`.

    With `tags`, a row is a body whose position is within `range`, nearest first. Column 0 is 1. Then comes
    what `encode` gives, or else a flag for each tag, the position over `range`, and the squashed velocity.

    With `fill`, rows of `row_size` values are exactly what `fill(buffer)` or `fill(buffer, view)` appends.
    `channels`, `low` and `high` describe them.
    """

    kind: str = field(default="buffer", init=False, repr=False)
    name: str = "entities"
    capacity: int = 8
    tags: Sequence[str] = ()
    range: float = 20.0
    encode: Encoder | None = None
    occluders: Sequence[str] = ()
    fill: Callable[..., Any] | None = None
    row_size: int | None = None
    channels: Sequence[str] = ()
    low: Bound | None = None
    high: Bound | None = None
    stack: int = 1
    goal: bool = False

    _keeps_bounds = True

    if TYPE_CHECKING:  # derived from the settings, and so no part of the dict form
        _bounds: np.ndarray = field(init=False)
        _wants_view: bool = field(init=False)

    def __post_init__(self) -> None:
        capacity = validation.whole(
            f"the capacity of sensor {self.name!r}", self.capacity, limits.BUFFER_ROWS
        )
        validation.settle(self, capacity=capacity)
        rows = self._rows_from_world() if self.fill is None else self._rows_by_hand(self.fill)
        spec = replace(rows, observation_type=observation_type(self.goal))
        validation.settle(self, _bounds=bounds_of(spec))
        settle_spec(self, spec.with_zero())

    def _rows_from_world(self) -> ObservationSpec:
        if self.channels or (self.row_size, self.low, self.high) != (None, None, None):
            raise ValueError(
                f"sensor {self.name!r} has no `fill`, so its encoder settles row_size, channels, low and high"
            )
        settle_tags(self)
        reach = validation.positive(f"the range of sensor {self.name!r}", self.range)
        tags = tuple(self.tags)
        encoder = as_encoder(self.name, self.encode or _default_encoder(tags, reach), tags)
        own = ObservationSpec.vector(len(encoder.channels), low=encoder.low, high=encoder.high)
        validation.settle(self, range=reach, channels=(), _encoder=encoder)
        return ObservationSpec.variable_length(
            capacity=self.capacity,
            row_size=1 + own.size,
            channels=("present", *encoder.channels),
            low=np.append(0, own.low),
            high=np.append(1, own.high),
        )

    def _rows_by_hand(self, fill: Callable[..., Any]) -> ObservationSpec:
        if self.tags or self.encode or self.occluders:
            raise ValueError(
                f"sensor {self.name!r} has a `fill`, so it cannot have tags, encode or occluders"
            )
        size = len(self.channels) if self.row_size is None and self.channels else self.row_size
        validation.settle(self, _wants_view=takes_view(f"`fill` of sensor {self.name!r}", fill, others=1))
        return ObservationSpec.variable_length(
            capacity=self.capacity,
            row_size=validation.whole(f"the row_size of sensor {self.name!r}", size, limits.CHANNELS),
            channels=self.channels,
            low=-math.inf if self.low is None else self.low,
            high=math.inf if self.high is None else self.high,
        )

    def detect(self, view: View) -> tuple[Seen, np.ndarray, np.ndarray]:
        """The bodies in the rows, their marks (`cell` is the row), and how many each observer dropped."""
        world, observers = view.world, len(view.records)
        room = observers * min(self.capacity, world.records.shape[1])
        finds, dropped = view.room(room, room), np.empty(observers, np.int64)
        parts, best = roles(world.tags, self.tags, self.occluders), np.empty((self.capacity + 1, 2))
        count = detect_nearest(
            world.records,
            world.shapes[:],
            view.records,
            parts,
            self.range,
            bool(self.occluders),
            finds[:],
            best,
            dropped,
        )
        return Seen(view, finds.sightings[:count], self.tags), finds.marks[:count], dropped

    def write(self, view: View, out: np.ndarray) -> np.ndarray:
        if self.fill is None:
            seen, marks, dropped = self.detect(view)
            paint(self, seen, marks, "closest", out)
            return dropped
        appended = []
        for rows, observer in zip(out, view.each(), strict=True):
            buffer = Buffer(self.name, rows)
            self.fill(*(buffer, observer)[: 1 + self._wants_view])
            check_bounds(self, rows[: buffer.appended], self._bounds)
            appended.append(buffer.appended)
        return np.maximum(np.array(appended, np.int64) - self.capacity, 0)


def _default_encoder(tags: tuple[str, ...], reach: float) -> Encoder:
    motion = ("x", "y", "vx", "vy")
    flags = [f"is_{tag}" if tag in ("present", *motion) else tag for tag in tags]
    return Encoder(
        functools.partial(_tag_and_motion, reach), [0] * len(tags) + [-1] * 4, 1, (*flags, *motion)
    )


def _tag_and_motion(reach: float, seen: Seen) -> np.ndarray:
    rows = np.zeros((len(seen.records), len(seen.tags) + 4), np.float32)
    _describe(seen.records, reach, rows)
    return rows


@kernel
def _describe(sightings: np.ndarray, reach: float, rows: np.ndarray) -> None:
    for k in range(len(rows)):
        sighting, row = sightings[k], rows[k]
        row[sighting.tag] = 1
        row[-4] = clamp(sighting.position.real / reach, -1.0, 1.0)  # only rounding can pass the bounds
        row[-3] = clamp(sighting.position.imag / reach, -1.0, 1.0)
        row[-2], row[-1] = squash(sighting.velocity.real), squash(sighting.velocity.imag)
