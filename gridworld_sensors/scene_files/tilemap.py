"""A scene file's map: its walls as shapes, and the space that they leave."""

import math

import numpy as np

from gridworld_sensors import limits
from gridworld_sensors.world.placement.tiles import TileGrid
from gridworld_sensors.world.placement.walls import rectangles
from gridworld_sensors.world.shapes import Box, Boxes, Shape


class TileMap:
    def __init__(self, walls: np.ndarray, tile_size: float) -> None:
        self.walls = walls
        self.grid = TileGrid(walls.shape[0], walls.shape[1], tile_size)

    @property
    def enclosed(self) -> bool:
        return bool(self.walls[[0, -1]].all() and self.walls[:, [0, -1]].all())

    def boxes(self, most: int = limits.BODIES) -> list[Shape]:
        """The walls. Each straight face is the side of one box, so that it has no seam to catch on.

        More than `most` come as one shape that holds them all.
        """
        top, bottom, left, right = rectangles(self.walls).T
        centres = self.grid.centres(np.stack([top + bottom - 1, left + right - 1], axis=-1) / 2)
        sizes = np.stack([right - left, bottom - top], axis=-1) * self.grid.side
        if len(centres) > most:
            return [Boxes(tag="wall", centres=centres, sizes=sizes)]
        return [
            Box(tag="wall", position=centre, size=size)
            for centre, size in zip(centres.tolist(), sizes.tolist(), strict=True)
        ]

    def space_for(self, size: tuple[float, float], walled: bool) -> np.ndarray:
        """The tiles that lie in some clear rectangle of a size. Off the map is clear, unless `walled`."""
        clear = ~self.walls
        # A hundredth of a tile is squeezed in, as physics lets bodies overlap a little.
        spans = [max(math.ceil(side / self.grid.side - 0.01), 1) for side in size[::-1]]
        spans = [min(span, side + 1) for span, side in zip(spans, clear.shape, strict=True)]
        clear = np.pad(clear, [(span - 1, span - 1) for span in spans], constant_values=not walled)
        return _window_sums(_window_sums(clear, *spans) == math.prod(spans), *spans) > 0


def _window_sums(values: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The sum over every window of a shape that lies within an array."""
    sums = np.pad(values, (1, 0)).cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
    return sums[rows:, columns:] - sums[:-rows, columns:] - sums[rows:, :-columns] + sums[:-rows, :-columns]
