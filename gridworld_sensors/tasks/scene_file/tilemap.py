"""A map drawn in characters."""

import textwrap
from collections.abc import Iterator

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.tasks.scene_file.flood import FAR, distances
from gridworld_sensors.world.shapes import Box

Span = tuple[int, int]  # (start, stop), of rows or of columns

WALL, FLOOR = "#", ". "
_AROUND = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)])


class TileMap:
    """Square tiles, centred on the origin, with row 0 at the top. Short rows end in floor."""

    def __init__(self, drawing: str, tile_size: float) -> None:
        trimmed = "\n".join(line.rstrip() for line in drawing.split("\n"))
        self.rows = textwrap.dedent(trimmed).strip("\n").split("\n")
        height = validation.whole("the map's height", len(self.rows), limits.MAP_SIDE)
        width = validation.whole("the map's width", max(map(len, self.rows)), limits.MAP_SIDE)
        self.symbols = np.array([list(row.ljust(width)) for row in self.rows])
        self.tile_size = tile_size
        self.size = width * tile_size, height * tile_size
        self.walls = self.symbols == WALL
        marked = ~np.isin(self.symbols, [WALL, *FLOOR])
        if marked.any():  # fill in the floor that is cut off, so that no body is placed out of reach
            self.walls = distances(marked[None], self.walls[None])[0] == FAR

    @property
    def enclosed(self) -> bool:
        return bool(self.walls[[0, -1]].all() and self.walls[:, [0, -1]].all())

    def places(self, symbol: str) -> np.ndarray:
        """The centres of the tiles that show a symbol, in reading order: (tiles, 2)."""
        return self.centres(np.argwhere(self.symbols == symbol))

    def centres(self, tiles: np.ndarray) -> np.ndarray:
        """(x, y) from (row, column), on the last axis."""
        return (tiles[..., ::-1] + 0.5 - np.divide(self.walls.shape[::-1], 2)) * (1, -1) * self.tile_size

    def tiles(self, points: np.ndarray) -> np.ndarray:
        """(row, column) from (x, y), on the last axis. A point off the map gets the nearest tile."""
        tiles = points[..., ::-1] * (-1, 1) / self.tile_size + np.divide(self.walls.shape, 2)
        return tiles.clip(0, np.subtract(self.walls.shape, 1)).astype(int)

    def boxes(self) -> list[Box]:
        """The walls. Each straight face is the side of one box, so that it has no seam to catch on."""
        spans = {*_rectangles(self.walls), *((rows, columns) for columns, rows in _rectangles(self.walls.T))}
        validation.whole("the number of the map's walls", len(spans), limits.BODIES, low=0)
        return [
            Box(
                tag="wall",
                position=self.centres(np.array([top + bottom - 1, left + right - 1]) / 2).tolist(),
                size=((right - left) * self.tile_size, (bottom - top) * self.tile_size),
            )
            for (top, bottom), (left, right) in sorted({_trimmed(self.walls, *span) for span in spans})
        ]

    def next_tiles(self, here: np.ndarray, goals: np.ndarray, blocked: np.ndarray) -> np.ndarray:
        """One tile along the shortest way from each of `here`, (worlds, agents, 2), to any goal.

        `goals` and `blocked` are (worlds, rows, columns). At a goal, or with no way to one, that is `here`.
        """
        steps = np.pad(distances(goals, blocked), ((0, 0), (1, 1), (1, 1)), constant_values=FAR)
        around = here[:, :, None] + _AROUND + 1
        costs = steps[np.arange(len(here))[:, None, None], around[..., 0], around[..., 1]]
        cuts_corner = np.maximum(costs[..., [1, 1, 2, 2]], costs[..., [3, 4, 3, 4]]) == FAR
        costs[..., 5:][cuts_corner] = FAR
        return here + _AROUND[costs.argmin(axis=-1)]


def _trimmed(solid: np.ndarray, rows: Span, columns: Span) -> tuple[Span, Span]:
    """A rectangle without the ends that lie inside a crossing wall, whose face its corners would roughen."""

    def trim(solid: np.ndarray, along: Span, across: Span) -> Span:
        (start, stop), (low, high) = along, across
        if low == 0 or high == solid.shape[1]:
            return along
        first, last = (bool(solid[end, low - 1] and solid[end, high]) for end in (start, stop - 1))
        return start + first, stop - last

    return trim(solid, rows, columns), trim(solid.T, columns, rows)


def _runs(line: np.ndarray) -> list[Span]:
    """Each stretch of True."""
    edges = np.flatnonzero(np.diff(line, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _rectangles(solid: np.ndarray) -> Iterator[tuple[Span, Span]]:
    """Each row's runs, grown up and down as far as they stay solid: (top, bottom), (left, right)."""
    rows_with: dict[Span, set[int]] = {}
    for row, line in enumerate(solid):
        for run in _runs(line):
            rows_with.setdefault(run, set()).add(row)
    for (left, right), rows in rows_with.items():
        for top, bottom in _runs(solid[:, left:right].min(axis=1)):
            if not rows.isdisjoint(range(top, bottom)):
                yield (top, bottom), (left, right)
