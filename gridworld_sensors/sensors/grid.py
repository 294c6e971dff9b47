"""A map of cells round the observer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.cells import Lattice, detect_cells
from gridworld_sensors.sensors.encoding import Encoder, as_encoder, grid_encoder
from gridworld_sensors.sensors.painting import Fold, bounds_of, paint
from gridworld_sensors.sensors.sensor import Sensor, observation_type, settle_spec, settle_tags
from gridworld_sensors.sensors.spec import ObservationSpec
from gridworld_sensors.sensors.view import Seen, View, roles


@dataclass(frozen=True, kw_only=True)
class GridSensor(Sensor):
    """Cells of shape (rows, columns) that hold the bodies which overlap them. Row 0 is ahead, column 0 left.

    `encode` is "one_hot", "tag_index", "count" or an encoder. `combine` settles a cell with several bodies:
    "closest", "sum", "max", or a function of the cell's running values and one body's, which returns the
    new ones or changes them in place. It defaults to "sum" for "count", and otherwise to "closest".
    """

    kind: str = field(default="grid", init=False, repr=False)
    name: str = "grid"
    shape: Sequence[int] = (20, 20)
    cell_size: float | Sequence[float] = 1.0  # or (width, height)
    tags: Sequence[str] = ()
    rotate: bool = True
    offset: Sequence[float] = (0.0, 0.0)  # of the grid's centre from the observer, in the grid's frame
    encode: str | Encoder = "one_hot"
    combine: str | Fold | None = None
    occluders: Sequence[str] = ()
    stack: int = 1
    compression: str = "none"
    goal: bool = False

    _keeps_bounds = True
    if TYPE_CHECKING:  # derived from the settings, and so no part of the dict form
        _lattice: Lattice = field(init=False)
        _combine: str | Fold = field(init=False)

    def __post_init__(self) -> None:
        settle_tags(self)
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
            observation_type=observation_type(self.goal),
            low=encoder.low,
            high=encoder.high,
            channels=encoder.channels,
        )
        lattice = Lattice(
            rows,
            columns,
            complex(*cell),
            complex(*offset),
            rotate,
            combine == "closest",
            bool(self.occluders),
        )
        validation.settle(self, shape=(rows, columns), cell_size=cell, offset=offset, rotate=rotate)
        validation.settle(
            self, _encoder=encoder, _combine=combine, _lattice=lattice, _bounds=bounds_of(declared)
        )
        settle_spec(self, declared.with_zero())

    def detect(self, view: View) -> tuple[Seen, np.ndarray]:
        """The bodies in view, and their marks: records of a row of those (`sighting`) and a flat `cell`."""
        world, lattice, eyes = view.world, self._lattice, view.records
        parts = roles(world.tags, self.tags, self.occluders)
        cells = lattice.rows * lattice.columns
        scratch = np.empty(cells + world.records.shape[1], np.int32), np.empty((lattice.rows, 2))
        room = 256 + 24 * len(eyes)
        while True:
            finds = view.room(room, 4 * room + cells)
            count, marks = detect_cells(
                world.records, world.shapes[:], eyes, parts, lattice[:], finds[:], *scratch
            )
            if count >= 0:
                return Seen(view, finds.sightings[:count], self.tags, self.rotate), finds.marks[:marks]
            room *= 4

    def write(self, view: View, out: np.ndarray) -> None:
        seen, marks = self.detect(view)
        paint(self, seen, marks, self._combine, out.reshape(len(out), -1, out.shape[-1]))
