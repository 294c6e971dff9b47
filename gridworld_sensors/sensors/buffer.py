"""A list of entities, whose length varies."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from threading import get_ident
from typing import TYPE_CHECKING, Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling import Entries
from gridworld_sensors.compiling.chains import Call, Link
from gridworld_sensors.sensors.builtin import BuiltInSensor, Writer, takes_view
from gridworld_sensors.sensors.detect.nearby import scratch_for
from gridworld_sensors.sensors.detect.nearest import detect_nearest
from gridworld_sensors.sensors.detect.observers import MARK, NO_DETECTIONS, SIGHTING, roles_of
from gridworld_sensors.sensors.detect.occlusion import shadows_for
from gridworld_sensors.sensors.encoding import Encoder, as_encoder
from gridworld_sensors.sensors.memory import Memory, Tracker, empty_memory
from gridworld_sensors.sensors.noise import Noise
from gridworld_sensors.sensors.painting import bounds_of, check_bounds, paint, painting
from gridworld_sensors.sensors.spec import Bound, ObservationSpec
from gridworld_sensors.sensors.view import Seen, View

_DETECT = Entries(detect_nearest)
_NO_ROWS = np.empty((0, 0, 0), np.float32)
_MOTION = ("x", "y", "vx", "vy")


class Buffer:
    """One observer's rows, which are empty when a BufferSensor's `fill` is handed them."""

    def __init__(self, sensor: str, rows: np.ndarray) -> None:
        self._sensor, self._rows, self.appended = sensor, rows, 0

    def append(self, row: Sequence[float]) -> None:
        """Add a `row` of `row_size` numbers. Another length raises. Rows past the capacity are dropped."""
        if np.shape(row) != self._rows.shape[1:]:
            raise ValueError(
                f"sensor {self._sensor!r} takes rows of {self._rows.shape[1]} values, not one of shape "
                f"{np.shape(row)}"
            )
        if self.appended < len(self._rows):
            self._rows[self.appended] = row
        self.appended += 1


@dataclass(frozen=True, kw_only=True)
class BufferSensor(BuiltInSensor):
    """A list of rows, padded with zeros: float32, (capacity, row size). Give either `tags` or `fill`.

    With `tags`, a row is a body, nearest first. Column 0 is 1. Then comes what `encode` gives, or else a flag
    for each tag, the position over `range`, and the squashed velocity. `info["dropped/NAME"]` counts the rows
    that did not fit.

    Args:
        name: Its key in the observation.
        capacity: The number of rows.
        tags: What it detects.
        range: The farthest that a body's position may be from the observer's.
        encode: An `encoder`, for the columns after the first.
        occluders: Tags that hide what is behind them.
        fov: Its field of view: the whole angle in radians, centred ahead. A body whose position is outside it
            takes no row, and is not counted as dropped. By default it sees all round.
        memory: For so many steps, a body that is no longer seen keeps a row, as it was last seen, while that
            place is in range. Such rows follow the others, latest first. A last column, `age`, holds the
            steps since then over `memory`.
        fill: `fill(buffer)` or `fill(buffer, view)`, which is called for each observer. The rows are exactly
            what it appends to that `Buffer`.
        row_size: With `fill`, the length of a row.
        channels: With `fill`, the columns' names, which also give `row_size`.
        low: With `fill`, the lower bound: one number, or one for each column.
        high: The upper bound, likewise.
        noise: The standard deviation of Gaussian noise: one number, or one for each column. Flags, padding
            and an encoder's bools stay exact, and values stay within the bounds.
        dropout: The chance that a body is missed in one look. An occluder that is missed still hides.
        delay: It shows what it saw so many steps ago, and zeros before that.
        stack: Only 1, since a row holds different bodies from one step to the next.
        goal: Whether a network should take it for a goal.
    """

    kind: str = field(default="buffer", init=False, repr=False)
    name: str = "entities"
    capacity: int = 8
    tags: Sequence[str] = ()
    range: float = 20.0
    encode: Encoder | None = None
    occluders: Sequence[str] = ()
    fov: float | None = None
    memory: int = 0
    fill: Callable[..., Any] | None = None
    row_size: int | None = None
    channels: Sequence[str] = ()
    low: Bound | None = None
    high: Bound | None = None
    noise: Bound = 0.0
    dropout: float = 0.0
    delay: int = 0
    stack: int = 1
    goal: bool = False

    _keeps_bounds = True
    _warned = False

    if TYPE_CHECKING:  # derived from the settings, and so no part of the dict form
        _bounds: np.ndarray = field(init=False)
        _cone: complex = field(init=False)
        _wants_view: bool = field(init=False)

    def __post_init__(self) -> None:
        capacity = validation.whole(
            f"the capacity of sensor {self.name!r}", self.capacity, limits.BUFFER_ROWS
        )
        memory = validation.whole(f"the memory of sensor {self.name!r}", self.memory, limits.MEMORY, low=0)
        validation.store(self, capacity=capacity, memory=memory)
        rows = self._rows_from_world() if self.fill is None else self._rows_by_hand(self.fill)
        spec = replace(rows, observation_type=self._observation_type)
        validation.store(self, _bounds=bounds_of(spec))
        flags = [] if self.fill else [*range(1 if self.encode else 1 + len(self.tags)), *[-1] * bool(memory)]
        self._check_noise(self._bounds, flags, padded=True)
        self._finish(spec.with_zero())

    def _rows_from_world(self) -> ObservationSpec:
        if self.channels or (self.row_size, self.low, self.high) != (None, None, None):
            raise ValueError(
                f"sensor {self.name!r} has no `fill`, so its encoder settles row_size, channels, low and high"
            )
        self._check_detected()
        reach = validation.positive(f"the range of sensor {self.name!r}", self.range)
        validation.store(self, range=reach, channels=(), _cone=self._check_fov(self.fov))
        age = ["age"] * bool(self.memory)
        if self.encode:
            encoder = as_encoder(self.name, self.encode, tuple(self.tags))
            validation.store(self, _encoder=encoder)
            channels, low, high = encoder.channels, encoder.low, encoder.high
        else:
            flags = [f"is_{tag}" if tag in ("present", *_MOTION, *age) else tag for tag in self.tags]
            channels, low, high = (*flags, *_MOTION), [0] * len(flags) + [-1] * len(_MOTION), 1
        own = ObservationSpec.vector(len(channels), low=low, high=high)
        return ObservationSpec.variable_length(
            capacity=self.capacity,
            row_size=1 + own.size + len(age),
            channels=validation.names(f"the columns of sensor {self.name!r}", ("present", *channels, *age)),
            low=np.concatenate([[0], own.low, [0] * len(age)]),
            high=np.concatenate([[1], own.high, [1] * len(age)]),
            reach=None if self.encode else reach,
        )

    def _rows_by_hand(self, fill: Callable[..., Any]) -> ObservationSpec:
        if self.tags or self.encode or self.occluders or self.fov is not None:
            raise ValueError(
                f"sensor {self.name!r} has a `fill`, so it cannot have tags, encode, occluders or fov"
            )
        for setting in ("dropout", "memory"):
            self._refuse(setting, "its rows come from `fill`, and not from bodies that it detects")
        size = len(self.channels) if self.row_size is None and self.channels else self.row_size
        validation.store(self, _wants_view=takes_view(f"`fill` of sensor {self.name!r}", fill, others=1))
        return ObservationSpec.variable_length(
            capacity=self.capacity,
            row_size=validation.whole(f"the row_size of sensor {self.name!r}", size, limits.CHANNELS),
            channels=self.channels,
            low=-math.inf if self.low is None else self.low,
            high=math.inf if self.high is None else self.high,
        )

    def detect(self, view: View) -> tuple[Seen, np.ndarray, np.ndarray]:
        """The bodies in the rows, their marks (`cell` is the row), and how many each observer dropped."""
        sightings, marks = self._lists(view)
        count, dropped = self._detect(view, (sightings, marks), _NO_ROWS)
        return Seen(view, sightings[:count], self.tags), marks[:count], dropped

    def _lists(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        length = len(view.records) * min(self.capacity, view.world.records.shape[1])
        return np.empty(length, SIGHTING), np.empty(length, MARK)

    def write(self, view: View, out: np.ndarray) -> np.ndarray:
        if not self._suits(view, out):
            return self._write_aside(BufferSensor.write, view, out)
        if self.memory:
            kept = {key: values.copy() for key, values in view.memory.items()}
            memory = kept if "traces" in kept else empty_memory(self.capacity, (len(view),))
            return self._remembering(view, memory, get_ident(), passed=0)(out)
        dropped = self._measure(view, out)
        if self.noise:
            self._add_noise(view, out)
        return dropped

    def reset(self) -> Memory:
        return empty_memory(self.capacity) if self.memory else {}

    def update(self, view: View) -> None:
        if self.memory:
            self._remembering(view, view.memory, get_ident(), passed=1)(None)

    def _remembering(
        self, view: View, memory: Memory, owner: Any, passed: int
    ) -> Callable[[Any], np.ndarray]:
        """A function that brings `memory` up to date, and then writes its rows, if it is given a frame."""
        noise, deviation = self._noise, 0j
        if not self.encode:  # a position's noise is in the memory already
            deviation = self.range * complex(*noise.deviations[-5:-3])
            noise = noise.sparing([True, True], 1 + len(self.tags))
        tracker = Tracker(self.name, view, memory, self.memory, self.range, deviation)
        fixed, dropped = (
            (*self._arguments(view, owner), tracker.found, _NO_ROWS),
            np.empty(len(view), np.int64),
        )
        detect = _DETECT.bind(fixed, dropped, variant=bool(self.occluders))

        def write(out: np.ndarray | None) -> np.ndarray:
            tracker.take_in(detect(dropped), passed)
            if out is not None and self.encode:
                self._write_recalled(tracker, out)
            elif out is not None:
                tracker.describe(self.tags, out)
                check_bounds(self, out, self._bounds)
                if self.noise:
                    noise.add(self.name, view, out, tracker.keys)
            return dropped

        return write

    def _write_recalled(self, tracker: Tracker, out: np.ndarray) -> None:
        seen, marks = tracker.recalled(self.tags)
        values = np.empty((len(seen), out.shape[-1] - 1), np.float32)
        values[:, :-1], values[:, -1] = seen.encoded(self.name, self._encoder), seen.age / self.memory
        paint(self, seen, marks, "closest", out, values)
        if self.noise:
            self._learn_flags(seen.view, seen)
            self._noise.add(self.name, seen.view, out, tracker.keys)

    def _measure(self, view: View, out: np.ndarray) -> np.ndarray:
        if self.fill is not None:
            return self._write_by_hand(self.fill, view, out)
        if self.encode:
            seen, marks, dropped = self.detect(view)
            paint(self, seen, marks, "closest", out)
            return dropped
        count, dropped = self._detect(view, NO_DETECTIONS, out)
        if count < 0:
            check_bounds(self, out, self._bounds)
        return dropped

    def writer(self, view: View, out: np.ndarray) -> Writer | None:
        dropped, variant = np.empty(len(view), np.int64), bool(self.occluders)
        if self.memory:
            write = self._remembering(view, view.memory, object(), passed=1)
            return Writer([Link(lambda: np.copyto(dropped, write(out)))], dropped)
        if self.fill is not None or (self.encode and self.noise):
            return None
        if self.encode:
            found = self._lists(view)
            detect = Call(
                _DETECT, (*self._arguments(view, object()), found, _NO_ROWS, dropped), variant=variant
            )
            counts = detect.results, detect.results
            return Writer([detect, *painting(self, view, lambda: found, counts, out)], dropped)
        arguments = *self._arguments(view, object()), NO_DETECTIONS, out, dropped
        detect = Call(_DETECT, arguments, lambda: check_bounds(self, out, self._bounds), variant=variant)
        return self._noisy(view, out, detect, dropped=dropped)

    def _sparing_flags(self, view: View, seen: Seen | None = None) -> Noise | None:
        if not self.encode:
            return self._noise
        seen = self.detect(view)[0] if seen is None else seen
        return self._noise.sparing(self._encoder.flags(seen), 1) if len(seen) else None

    def _detect(self, view: View, found: tuple[np.ndarray, ...], out: np.ndarray) -> tuple[int, np.ndarray]:
        dropped = np.empty(len(view.records), np.int64)
        return _DETECT[bool(self.occluders)](
            *self._arguments(view, get_ident()), found, out, dropped
        ), dropped

    def _arguments(self, view: View, owner: Any) -> tuple[Any, ...]:
        """The kernel's first, with the scratch space of an `owner`."""
        world = view.world
        bits = world.records.shape[1].bit_length()
        return (
            world.records,
            world.shapes[:],
            view.records,
            roles_of(world.tags, self.tags, self.occluders),
            self._dropout(view),
            (self.capacity, self.range, self._cone, bool(world.sided)),
            scratch_for(owner, bits),
            shadows_for(owner, bits) if self.occluders else None,
        )

    def _write_by_hand(self, fill: Callable[..., Any], view: View, out: np.ndarray) -> np.ndarray:
        appended = np.zeros(len(out), np.int64)
        for row, observer in enumerate(view.each()):
            buffer = Buffer(self.name, out[row])
            returned = fill(buffer, observer) if self._wants_view else fill(buffer)
            if not buffer.appended and _is_rows(returned):
                raise TypeError(
                    f"`fill` of sensor {self.name!r} returned rows, which nobody will see. Give each to "
                    "`buffer.append(row)`."
                )
            appended[row] = buffer.appended
            check_bounds(self, out[row, : buffer.appended], self._bounds)
        kept = np.minimum(appended, self.capacity)
        if not self._warned and np.count_nonzero(out.any(axis=-1)) < kept.sum():
            validation.store(self, _warned=True)
            warnings.warn(
                f"a row of zeros was appended to sensor {self.name!r}, and networks take such a row for "
                "padding. Give each row a column that is always 1.",
                stacklevel=2,
            )
        return appended - kept


def _is_rows(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 2 and value.size > 0
    return isinstance(value, list | tuple) and any(
        isinstance(row, list | tuple | np.ndarray) for row in value
    )
