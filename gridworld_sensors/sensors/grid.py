"""A map of cells round the observer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from threading import get_ident
from typing import TYPE_CHECKING, Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling import Entries
from gridworld_sensors.compiling.chains import AGAIN, Call
from gridworld_sensors.sensors.builtin import BuiltInSensor, Writer
from gridworld_sensors.sensors.detect.cells import GridLayout, cells_for, detect_cells
from gridworld_sensors.sensors.detect.nearby import scratch_for
from gridworld_sensors.sensors.detect.observers import MARK, NO_DETECTIONS, SIGHTING, roles_of
from gridworld_sensors.sensors.detect.shade import occlusion_for
from gridworld_sensors.sensors.encoding import Encoder, as_encoder, grid_encoder
from gridworld_sensors.sensors.noise import Noise
from gridworld_sensors.sensors.painting import Fold, bounds_of, paint, painting
from gridworld_sensors.sensors.spec import Bound, ObservationSpec
from gridworld_sensors.sensors.view import Seen, View

_DETECT = Entries(detect_cells)
_NO_CELLS = np.empty((0, 0, 0, 0), np.float32)
_WRITTEN_BY_KERNEL = (("one_hot", "closest"), ("tag_index", "closest"), ("count", "sum"))


@dataclass(frozen=True, kw_only=True)
class GridSensor(BuiltInSensor):
    """A map of the bodies round the observer: float32, (rows, columns, channels).

    Row 0 is ahead, and column 0 is left. A cell holds the bodies that overlap it, and an empty one is zeros.

    Args:
        name: Its key in the observation.
        shape: (rows, columns). With an even count, the observer is on a border between cells.
        cell_size: One number, or (width, height).
        tags: What it detects. It needs at least one, and other bodies are not there for it.
        rotate: Whether it turns with the observer.
        offset: Of its centre from the observer, in its own frame.
        encode: "one_hot" or "count", with a channel for each tag; "tag_index", with one channel, the index
            plus 1; or an `encoder`.
        combine: What a cell with several bodies holds: "closest", "sum", "max", or `function(cell, values)`,
            which returns the cell's new values or changes them in place. By default it is "sum" for "count",
            and otherwise "closest".
        occluders: Tags that hide what is behind them.
        fov: Its field of view: the whole angle in radians, centred on the observer's heading. A cell whose
            centre is outside it is empty, and a body wholly outside it is in no cell. By default it sees all
            round.
        noise: With an `encoder`, the standard deviation of Gaussian noise: one number, or one for each
            channel. Bools and empty cells stay exact, and values stay within the bounds.
        dropout: The chance that a body is missed in one look. An occluder that is missed still hides.
        delay: It shows what it saw so many steps ago, and zeros before that.
        stack: How many frames it joins on the last axis, oldest first.
        compression: "none", or "png" for transports that take it.
        goal: Whether a network should take it for a goal.
    """

    kind: str = field(default="grid", init=False, repr=False)
    name: str = "grid"
    shape: Sequence[int] = (20, 20)
    cell_size: float | Sequence[float] = 1.0
    tags: Sequence[str] = ()
    rotate: bool = True
    offset: Sequence[float] = (0.0, 0.0)
    encode: str | Encoder = "one_hot"
    combine: str | Fold | None = None
    occluders: Sequence[str] = ()
    fov: float | None = None
    noise: Bound = 0.0
    dropout: float = 0.0
    delay: int = 0
    stack: int = 1
    compression: str = "none"
    goal: bool = False

    _keeps_bounds = True
    if TYPE_CHECKING:  # derived from the settings, and so no part of the dict form
        _bounds: np.ndarray = field(init=False)
        _layout: tuple = field(init=False)
        _combine: str | Fold | None = field(init=False)  # None where the kernel does it

    def __post_init__(self) -> None:
        self._check_detected()
        of = f"of sensor {self.name!r}"
        sides = validation.pair(f"the shape {of}", self.shape)
        rows, columns = (validation.whole(f"each side {of}", side, limits.GRID_SIDE) for side in sides)
        cell = validation.size(f"the cell_size {of}", self.cell_size)
        offset = validation.point(f"the offset {of}", self.offset)
        rotate = validation.flag(f"rotate {of}", self.rotate)
        tags = tuple(self.tags)
        encoder = grid_encoder(self.encode, tags) if isinstance(self.encode, str) else self.encode
        encoder = as_encoder(self.name, encoder, tags)
        combine = self.combine or ("sum" if self.encode == "count" else "closest")
        if not callable(combine):
            validation.one_of("way to combine", combine, ("closest", "sum", "max"))
        declared = ObservationSpec.visual(
            shape=(rows, columns, len(encoder.channels)),
            observation_type=self._observation_type,
            low=encoder.low,
            high=encoder.high,
            channels=encoder.channels,
        )
        closest, indexed = combine == "closest", self.encode == "tag_index"
        cone = self._check_fov(self.fov)
        layout = GridLayout(rows, columns, complex(*cell), complex(*offset), rotate, closest, indexed, cone)
        validation.store(self, shape=(rows, columns), cell_size=cell, offset=offset, rotate=rotate)
        validation.store(self, _encoder=encoder, _layout=layout[:], _bounds=bounds_of(declared))
        validation.store(self, _combine=None if (self.encode, combine) in _WRITTEN_BY_KERNEL else combine)
        validation.store(self, _fills_out=self._combine is None and type(self).write is GridSensor.write)
        self._check_noise(self._bounds, padded=True)
        if isinstance(self.encode, str):
            self._refuse("noise", f"its encoding, {self.encode!r}, holds no measured values. Try `dropout`.")
        self._finish(declared.with_zero())

    def detect(self, view: View) -> tuple[Seen, np.ndarray]:
        """The bodies in view, and their marks: records of a row of those (`sighting`) and a flat `cell`."""
        for sightings, marks in self._lists(view):
            sighted, marked = self._detect(view, (sightings, marks), _NO_CELLS)
            if sighted >= 0:
                break
        return Seen(view, sightings[:sighted], self.tags, self.rotate), marks[:marked]

    def _lists(self, view: View) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Ever longer arrays for sightings and their marks."""
        length, cells = 256 + 24 * len(view.records), self.shape[0] * self.shape[1]
        while True:
            yield np.empty(length, SIGHTING), np.empty(4 * length + cells, MARK)
            length *= 4
            size = length * (SIGHTING.itemsize + 4 * MARK.itemsize)
            validation.affordable(f"the list of what sensor {self.name!r} detects", size)

    def write(self, view: View, out: np.ndarray) -> None:
        if not self._suits(view, out):
            return self._write_aside(GridSensor.write, view, out)
        if self._combine is None:
            self._detect(view, NO_DETECTIONS, out)
        else:
            observers, rows, columns, channels = out.shape
            paint(self, *self.detect(view), self._combine, out.reshape(observers, rows * columns, channels))
            if self.noise:
                self._add_noise(view, out)

    def _sparing_flags(self, view: View) -> Noise | None:
        seen, _ = self.detect(view)
        return self._noise.sparing(self._encoder.flags(seen)) if len(seen) else None

    def writer(self, view: View, out: np.ndarray) -> Writer | None:
        if self._combine == "closest" and not self.noise:
            return self._encoding_writer(view, out.reshape(len(view), -1, self._frame_shape[-1]))
        if self._combine is not None:
            return None
        arguments = *self._arguments(view, object()), NO_DETECTIONS, out
        return Writer([Call(_DETECT, arguments, variant=bool(self.occluders))])

    def _encoding_writer(self, view: View, out: np.ndarray) -> Writer:
        arguments, ever_longer = self._arguments(view, object()), self._lists(view)
        found = next(ever_longer)

        def grow() -> Any:
            nonlocal found
            found = next(ever_longer)
            return AGAIN

        detect = Call(_DETECT, lambda: (*arguments, found, _NO_CELLS), grow, variant=bool(self.occluders))
        counts = detect.results, detect.results[1:]
        return Writer([detect, *painting(self, view, lambda: found, counts, out, self.rotate)])

    def _detect(self, view: View, found: tuple[np.ndarray, ...], out: np.ndarray) -> tuple[int, int]:
        return _DETECT[bool(self.occluders)](*self._arguments(view, get_ident()), found, out)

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
            self._layout,
            bool(world.sided),
            scratch_for(owner, bits),
            cells_for(owner, bits, *self.shape),
            occlusion_for(owner, bits, self.shape[0]) if self.occluders else None,
        )
