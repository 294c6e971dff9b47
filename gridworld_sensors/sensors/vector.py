"""A flat list of numbers."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling import Entries, kernel
from gridworld_sensors.compiling.chains import Call, Link
from gridworld_sensors.geometry.vectors import squash
from gridworld_sensors.sensors.builtin import BuiltInSensor, Writer, takes_view
from gridworld_sensors.sensors.encoding import BodyFunction
from gridworld_sensors.sensors.noise import Noise
from gridworld_sensors.sensors.painting import bounds_of, check_bounds, checking_bounds
from gridworld_sensors.sensors.spec import Bound, ObservationSpec
from gridworld_sensors.sensors.view import View


@dataclass(frozen=True, kw_only=True)
class VectorSensor(BuiltInSensor):
    """A flat list of numbers: float32, (size,).

    By default it is the observer's own motion, in its frame and squashed by x / (1 + |x|): vx, vy and spin.

    Args:
        name: Its key in the observation.
        read: `read(view)` or `read()`, which returns the numbers instead: (observers, size), or (size,) for
            all of them. A size of 1 may be left out of either shape. Or a `per_body` function.
        fields: Names of a task's fields, which it holds instead, side by side.
        size: The length. Any other raises.
        channels: A name for each number, which also gives `size`.
        low: The lower bound: one number, or one for each channel. A value out of bounds raises.
        high: The upper bound, likewise.
        noise: The standard deviation of Gaussian noise: one number, or one for each channel. Bools stay
            exact, and values stay within the bounds.
        dropout: Only 0, since it detects no bodies.
        delay: It shows what it saw so many steps ago, and zeros before that.
        stack: How many frames it joins, oldest first.
        goal: Whether a network should take it for a goal.
    """

    kind: str = field(default="vector", init=False, repr=False)
    name: str = "state"
    read: Callable[..., Any] | None = None
    fields: Sequence[str] = ()
    size: int | None = None
    channels: Sequence[str] = ()
    low: Bound | None = None
    high: Bound | None = None
    noise: Bound = 0.0
    dropout: float = 0.0
    delay: int = 0
    stack: int = 1
    goal: bool = False

    _keeps_bounds = True

    if TYPE_CHECKING:  # derived from the settings, and so no part of the dict form
        _bounds: np.ndarray = field(init=False)
        _wants_view: bool = field(init=False)

    def __post_init__(self) -> None:
        of = f"of sensor {self.name!r}"
        fields, channels = (
            validation.names(f"fields {of}", self.fields),
            validation.names("channels", self.channels),
        )
        validation.store(self, fields=fields, channels=channels)
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        if self.read is not None:
            if fields:
                raise ValueError(f"sensor {self.name!r} takes `read` or `fields`, not both")
            if self.size is None and not channels:
                raise ValueError(f"sensor {self.name!r} needs `size` or `channels`, to go with its `read`")
            validation.store(self, _wants_view=takes_view(f"`read` {of}", self.read))
        elif fields:
            channels = channels or (fields if self.size in (None, len(fields)) else ())
        elif channels or (self.size, self.low, self.high) != (None, None, None):
            raise ValueError(f"sensor {self.name!r} needs `read` or `fields`, to go with its size and bounds")
        else:
            channels, low, high = ("vx", "vy", "spin"), -1, 1
        size = validation.whole(
            f"the size {of}", len(channels) if self.size is None else self.size, limits.CHANNELS
        )
        spec = ObservationSpec.vector(
            size, observation_type=self._observation_type, low=low, high=high, channels=channels
        )
        validation.store(self, _bounds=bounds_of(spec))
        self._check_noise(self._bounds)
        self._finish(spec)
        self._refuse("dropout", "it detects no bodies that it could miss")

    @property
    def needs_bodies(self) -> bool:
        return self.read is None

    def write(self, view: View, out: np.ndarray) -> None:
        if not self._suits(view, out):
            return self._write_aside(VectorSensor.write, view, out)
        self._measure(view, out)
        if self.noise:
            self._add_noise(view, out)

    def _measure(self, view: View, out: np.ndarray) -> None:
        if self.read is None and not self.fields:
            return _OWN_MOTION[False](view.records, out)
        if isinstance(self.read, BodyFunction):
            self.read.fill(view.world, (view.records, out))
            return check_bounds(self, out, self._bounds)
        parts = self._parts(view)
        values = np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
        if values.dtype.kind not in "biuf":
            raise TypeError(f"sensor {self.name!r} must read numbers, not {values.tolist()!r}")
        out[...] = values if values.shape == out.shape else self._spread(values, out)
        check_bounds(self, out, self._bounds)

    def _parts(self, view: View) -> list[np.ndarray]:
        if self.read is None:
            return [view[name].reshape(len(view), -1) for name in self.fields]
        return [np.asarray(self.read(view) if self._wants_view else self.read())]

    def _sparing_flags(self, view: View) -> Noise:
        if isinstance(self.read, BodyFunction):
            return self._noise.sparing(self.read.flags(view.world, (view.records,)))
        parts = self._parts(view)
        widths = [part.shape[1] for part in parts] if self.fields else [self._frame_shape[0]] * len(parts)
        return self._noise.sparing(
            [p.dtype == bool for p, n in zip(parts, widths, strict=True) for _ in range(n)]
        )

    def writer(self, view: View, out: np.ndarray) -> Writer:
        if self.read is None and not self.fields:
            return self._noisy(view, out, Call(_OWN_MOTION, (view.records, out)))
        if self.read is None:
            return self._noisy(view, out, *self._taking_fields(view, out), checking_bounds(self, out))
        if not isinstance(self.read, BodyFunction):
            return Writer([Link(functools.partial(self.write, view, out))])
        read = self.read.link(view.world, lambda: (view.records, out))
        return self._noisy(view, out, read, checking_bounds(self, out))

    def _taking_fields(self, view: View, out: np.ndarray) -> Iterator[Link]:
        self.write(view, out)  # it refuses a misfit
        start = 0
        for name in self.fields:
            values = view.world[name]
            elements = np.arange(values.size).reshape(values.shape)
            own = view[name].ndim < elements.ndim  # of each body, and not of its world
            index = (elements[view.worlds, view.slots] if own else elements[view.worlds]).reshape(
                len(view), -1
            )
            yield Call(_TAKE, (values.reshape(-1), index, start, out), variant=values.dtype)
            start += index.shape[1]

    def _spread(self, values: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Values that lack an axis, in a shape that broadcasts to `out`'s."""
        if out.shape[1] == 1 and values.shape in ((), out.shape[:1]):
            values = values.reshape(-1, 1) if values.shape else values[None]
        if values.shape not in (out.shape, out.shape[1:]):
            raise ValueError(
                f"sensor {self.name!r} holds {out.shape[1]} values for each of {len(out)} observers, but got "
                f"shape {values.shape}. Its `size` must count each number of an array."
            )
        return values


@kernel
def _own_motion(observers: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(observers)):
        velocity = observers[row].velocity * observers[row].axes.conjugate()
        out[row, 0], out[row, 1], out[row, 2] = (
            squash(velocity.real),
            squash(velocity.imag),
            squash(observers[row].spin),
        )


@kernel
def _take(values: np.ndarray, index: np.ndarray, start: int, out: np.ndarray) -> None:
    for row in range(len(index)):
        for k in range(index.shape[1]):
            out[row, start + k] = values[index[row, k]]


_OWN_MOTION, _TAKE = Entries(_own_motion), Entries(_take)
