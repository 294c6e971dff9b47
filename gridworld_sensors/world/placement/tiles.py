"""Square tiles, centred on the origin, with row 0 at the top.

A tile is a (row, column) of a map. A cell is the same place in a `bordered` array, so it is (1, 1) further.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.vectors import clamp

BLOCKED, UNSEEN = -2, -1  # in an array that is being flooded


class TileGrid(NamedTuple):
    rows: int
    columns: int
    side: float

    @property
    def size(self) -> tuple[float, float]:
        return self.columns * self.side, self.rows * self.side

    def centres(self, tiles: Any) -> np.ndarray:
        return tile_centres(tiles, self[:2], self.side)

    def tiles(self, points: Any) -> np.ndarray:
        return tiles_at(points, self[:2], self.side)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which points are on the grid."""
        return (np.abs(points) <= np.divide(self.size, 2)).all(axis=-1)


def tile_centres(tiles: Any, shape: Sequence[int], tile_size: float) -> np.ndarray:
    """The (x, y) of the middle of some `tiles`, each a (row, column): (..., 2).

    The map is centred on the origin, has `shape` (rows, columns), and its tiles are `tile_size` across.
    """
    return (np.asarray(tiles)[..., ::-1] + 0.5 - np.divide(shape[::-1], 2)) * (tile_size, -tile_size)


def tiles_at(positions: Any, shape: Sequence[int], tile_size: float) -> np.ndarray:
    """The (row, column) under some `positions`, each an (x, y): (..., 2).

    `shape` and `tile_size` are as for `tile_centres`. A position off the map gets the nearest tile.
    """
    tiles = np.asarray(positions)[..., ::-1] / (-tile_size, tile_size) + np.divide(shape, 2)
    return tiles.clip(0, np.subtract(shape, 1)).astype(int)


@helper
def centre_of(row: float, column: float, grid: TileGrid) -> complex:
    """The middle of a cell: `tile_centres` for compiled code."""
    return complex((column - 0.5 - grid.columns / 2) * grid.side, (grid.rows / 2 + 0.5 - row) * grid.side)


@helper
def cell_of(point: complex, grid: TileGrid) -> tuple[int, int]:
    """The cell under a point, or the nearest inside the border: `tiles_at` for compiled code."""
    row = clamp(grid.rows / 2 - point.imag / grid.side, 0.0, grid.rows - 1.0)
    column = clamp(grid.columns / 2 + point.real / grid.side, 0.0, grid.columns - 1.0)
    return int(row) + 1, int(column) + 1


@helper
def cells_under(low: complex, high: complex, grid: TileGrid) -> tuple[int, int, int, int]:
    """The top, left, bottom and right cells of a box."""
    return cell_of(complex(low.real, high.imag), grid) + cell_of(complex(high.real, low.imag), grid)


def bordered(walls: np.ndarray) -> np.ndarray:
    """A map to flood: BLOCKED or UNSEEN, with a BLOCKED ring round it, so that no step leaves the array."""
    values = np.full((walls.shape[0] + 2, walls.shape[1] + 2), BLOCKED, np.int32)
    np.subtract(UNSEEN, walls, out=values[1:-1, 1:-1])
    return values


@helper
def spread(values: np.ndarray, width: int, cell: int, value: int, queue: np.ndarray, tail: int) -> int:
    """Give `value` to the UNSEEN cells beside one of a flattened map, and queue them. Returns the tail."""
    for beside in (cell - width, cell + width, cell - 1, cell + 1):
        if values[beside] == UNSEEN:
            values[beside] = value
            queue[tail] = beside
            tail += 1
    return tail


@kernel
def number_areas(cells: np.ndarray, queue: np.ndarray) -> None:
    """Give each stretch of UNSEEN cells of a bordered map a number, from 0. `queue` has room for all."""
    flat, width, area = cells.reshape(cells.size), cells.shape[1], 0
    for first in range(len(flat)):
        if flat[first] == UNSEEN:
            flat[first], queue[0] = area, first
            head, tail = 0, 1
            while head < tail:
                tail = spread(flat, width, queue[head], area, queue, tail)
                head += 1
            area += 1
