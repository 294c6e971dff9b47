"""Square tiles, centred on the origin, with row 0 at the top."""

import math

import numpy as np

from gridworld_sensors import limits
from gridworld_sensors.world.shapes import Box, Boxes, Shape


class TileMap:
    def __init__(self, walls: np.ndarray, tile_size: float) -> None:
        self.walls = walls
        self.tile_size = tile_size
        self.size = walls.shape[1] * tile_size, walls.shape[0] * tile_size

    @property
    def enclosed(self) -> bool:
        return bool(self.walls[[0, -1]].all() and self.walls[:, [0, -1]].all())

    def centres(self, tiles: np.ndarray) -> np.ndarray:
        """(x, y) from (row, column), on the last axis."""
        return (tiles[..., ::-1] + 0.5 - np.divide(self.walls.shape[::-1], 2)) * (1, -1) * self.tile_size

    def tiles(self, points: np.ndarray) -> np.ndarray:
        """(row, column) from (x, y), on the last axis. A point off the map gets the nearest tile."""
        tiles = points[..., ::-1] * (-1, 1) / self.tile_size + np.divide(self.walls.shape, 2)
        return tiles.clip(0, np.subtract(self.walls.shape, 1)).astype(int)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which points are on the map."""
        return (np.abs(points) <= np.divide(self.size, 2)).all(axis=-1)

    def boxes(self, most: int = limits.BODIES) -> list[Shape]:
        """The walls. Each straight face is the side of one box, so that it has no seam to catch on.

        More than `most` come as one shape that holds them all.
        """
        top, bottom, left, right = _rectangles(self.walls)
        centres = self.centres(np.stack([top + bottom - 1, left + right - 1], axis=-1) / 2)
        sizes = np.stack([right - left, bottom - top], axis=-1) * self.tile_size
        if len(centres) > most:
            return [Boxes(tag="wall", centres=centres, sizes=sizes)]
        return [
            Box(tag="wall", position=centre, size=size)
            for centre, size in zip(centres.tolist(), sizes.tolist(), strict=True)
        ]

    def room_for(self, size: tuple[float, float], walled: bool) -> np.ndarray:
        """The tiles that lie in some clear rectangle of a size. Off the map is clear, unless `walled`."""
        clear = ~self.walls
        # A hundredth of a tile is squeezed in, as physics lets bodies overlap a little.
        spans = [max(math.ceil(side / self.tile_size - 0.01), 1) for side in size[::-1]]
        spans = [min(span, side + 1) for span, side in zip(spans, clear.shape, strict=True)]
        clear = np.pad(clear, [(span - 1, span - 1) for span in spans], constant_values=not walled)
        return _window_sums(_window_sums(clear, *spans) == math.prod(spans), *spans) > 0


def _window_sums(values: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The sum over every window of a shape that lies within an array."""
    sums = np.pad(values, (1, 0)).cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
    return sums[rows:, columns:] - sums[:-rows, columns:] - sums[rows:, :-columns] + sums[:-rows, :-columns]


def _rectangles(solid: np.ndarray) -> tuple[np.ndarray, ...]:
    """The tops, bottoms, lefts and rights of rectangles that cover the solid tiles."""
    top, bottom, left, right = np.hstack([_grown_runs(solid), _grown_runs(solid.T)[[2, 3, 0, 1]]])
    # An end that lies inside a crossing wall is trimmed, as its corners would roughen that wall's face.
    padded = np.pad(solid, 1)
    spans = (
        top + (padded[top + 1, left] & padded[top + 1, right + 1]),
        bottom - (padded[bottom, left] & padded[bottom, right + 1]),
        left + (padded[top, left + 1] & padded[bottom + 1, left + 1]),
        right - (padded[top, right] & padded[bottom + 1, right]),
    )
    bounds = (max(padded.shape),) * 4
    keys = np.sort(np.ravel_multi_index(spans, bounds))
    return np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], bounds)


def _grown_runs(solid: np.ndarray) -> np.ndarray:
    """Each row's runs, grown up and down as far as they stay solid: (4, runs) of top, bottom, left, right."""
    height, width = solid.shape
    rows, edges = np.nonzero(np.diff(solid, prepend=False, append=False))
    left, right = edges[::2], edges[1::2]
    index = np.arange(height)[:, None]
    top = np.maximum.accumulate(np.where(solid, 0, index + 1))  # of the column of walls through each tile
    bottom = np.minimum.accumulate(np.where(solid, height, index)[::-1])[::-1]
    bounds = rows * width + edges
    top = np.maximum.reduceat(np.append(top, 0), bounds)[::2]
    bottom = np.minimum.reduceat(np.append(bottom, 0), bounds)[::2]
    return np.stack([top, bottom, left, right])
