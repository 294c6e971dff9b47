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
    given = _pairs("tiles", tiles)
    centres = np.empty(given.shape)
    _fill_centres(given.reshape(-1, 2), (shape[0], shape[1], float(tile_size)), centres.reshape(-1, 2))
    return centres


def tiles_at(positions: Any, shape: Sequence[int], tile_size: float) -> np.ndarray:
    """The (row, column) under some `positions`, each an (x, y): (..., 2).

    `shape` and `tile_size` are as for `tile_centres`. A position off the map gets the nearest tile.
    """
    given = _pairs("positions", positions)
    tiles = np.empty(given.shape, int)
    _fill_tiles(given.reshape(-1, 2), (shape[0], shape[1], float(tile_size)), tiles.reshape(-1, 2))
    return tiles


def _pairs(what: str, values: Any) -> np.ndarray:
    pairs = np.array(values, float, order="C")
    if pairs.shape[-1:] != (2,):
        raise ValueError(f"{what} must have shape (..., 2), not {pairs.shape}")
    return pairs


@helper
def centre_of(row: float, column: float, grid: TileGrid) -> complex:
    """The middle of a cell."""
    return complex((column - 0.5 - grid.columns / 2) * grid.side, (row - 0.5 - grid.rows / 2) * -grid.side)


@helper
def cell_of(point: complex, grid: TileGrid) -> tuple[int, int]:
    """The cell under a point, or the nearest inside the border."""
    row = clamp(grid.rows / 2 - point.imag / grid.side, 0.0, grid.rows - 1.0)
    column = clamp(grid.columns / 2 + point.real / grid.side, 0.0, grid.columns - 1.0)
    return int(row) + 1, int(column) + 1


@helper
def cells_under(low: complex, high: complex, grid: TileGrid) -> tuple[int, int, int, int]:
    """The top, left, bottom and right cells of a box."""
    return cell_of(complex(low.real, high.imag), grid) + cell_of(complex(high.real, low.imag), grid)


@kernel
def _fill_centres(tiles: np.ndarray, grid: TileGrid, centres: np.ndarray) -> None:
    for k in range(len(tiles)):
        centre = centre_of(tiles[k, 0] + 1, tiles[k, 1] + 1, TileGrid(*grid))
        centres[k, 0], centres[k, 1] = centre.real, centre.imag


@kernel
def _fill_tiles(points: np.ndarray, grid: TileGrid, tiles: np.ndarray) -> None:
    for k in range(len(points)):
        row, column = cell_of(complex(points[k, 0], points[k, 1]), TileGrid(*grid))
        tiles[k, 0], tiles[k, 1] = row - 1, column - 1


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
    """Give each stretch of UNSEEN cells of a bordered map a number, from 0. `queue` can hold them all."""
    flat, width, area = cells.reshape(cells.size), cells.shape[1], 0
    for first in range(len(flat)):
        if flat[first] == UNSEEN:
            flat[first], queue[0] = area, first
            head, tail = 0, 1
            while head < tail:
                tail = spread(flat, width, queue[head], area, queue, tail)
                head += 1
            area += 1
