"""The walls of a map as boxes, and the slots that a scene keeps for those of `set_map`."""

from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.world.placement.tiles import (
    BLOCKED,
    UNSEEN,
    TileGrid,
    cell_of,
    centre_of,
    number_areas,
)

_BITS = 16  # of each of the four numbers in a rectangle's key
_MASK = 2**_BITS - 1
LONGEST_SIDE = _MASK  # in tiles, of a map that `rectangles` can take


class MapSlots(NamedTuple):
    """A world's map is kept as boxes in `slots`, and as the numbered areas of a bordered `floor`.

    Where an agent can walk round the map, the floor has one more tile on each side, for all that space.
    """

    grid: TileGrid
    floor: TileGrid
    slots: slice

    @classmethod
    def of(cls, grid: TileGrid, slots: slice, arena: tuple[float, float]) -> "MapSlots":
        wider, taller = (outer - inner >= grid.side for outer, inner in zip(arena, grid.size, strict=True))
        return cls(grid, TileGrid(grid.rows + 2 * taller, grid.columns + 2 * wider, grid.side), slots)

    def checked(self, walls: Any, worlds: int) -> np.ndarray:
        """A user's walls as bools of shape (worlds, rows, columns)."""
        walls, shape = np.asarray(walls), self.grid[:2]
        if walls.shape not in (shape, (worlds, *shape)):
            raise ValueError(
                f"the map has shape {walls.shape}, not the scene's tiles, (rows, columns) = {shape}"
            )
        if walls.dtype != bool and (walls.dtype.kind not in "iuf" or ((walls != 0) & (walls != 1)).any()):
            raise TypeError(
                f"a map must hold True at walls and False elsewhere, not other {walls.dtype} values"
            )
        maps = np.empty((worlds, *shape), bool)
        maps[...] = walls
        return maps

    def build(
        self, walls: np.ndarray, bodies: np.ndarray, hulls: np.ndarray, corners: np.ndarray, areas: np.ndarray
    ) -> None:
        """Write one world's boxes and areas. Each of the map's slots must have four corners of its own."""
        boxes, capacity = rectangles(walls), self.slots.stop - self.slots.start
        if len(boxes) > capacity:
            raise ValueError(f"the map takes {len(boxes)} boxes, and the scene's max_walls is {capacity}")
        _build(boxes, self.grid[:], bodies[self.slots], hulls[self.slots], corners)
        areas[1:-1, 1:-1] = UNSEEN
        np.copyto(self._on_map(areas), BLOCKED, where=walls)
        number_areas(areas, np.empty(areas.size, np.int32))

    def walls(self, areas: np.ndarray) -> np.ndarray:
        """The maps that some worlds' areas were built from: (worlds, rows, columns)."""
        return self._on_map(areas) == BLOCKED

    def buried(self, worlds: np.ndarray, slots: np.ndarray, areas: np.ndarray) -> tuple[int, int] | None:
        """The world and the slot of a living body among `slots` that is on a wall, if any is."""
        return _find_buried(worlds, slots, areas, self.floor[:])

    def _on_map(self, areas: np.ndarray) -> np.ndarray:
        top, left = 1 + (self.floor.rows > self.grid.rows), 1 + (self.floor.columns > self.grid.columns)
        return areas[..., top:-top, left:-left]


def most_boxes(rows: int, columns: int) -> int:
    """No map takes more: each box is a lone tile or comes from a run of two, and a gap follows either."""
    return (rows * (columns + 1) + columns * (rows + 1)) // 3


def rectangles(walls: np.ndarray) -> np.ndarray:
    """Boxes that cover a map's walls, in order: (boxes, 4) of top, bottom, left and right, ends excluded.

    Each straight face is the side of one box, so that it has no seam.
    """
    walls = np.ascontiguousarray(walls, bool)
    keys = np.empty(walls.size + sum(walls.shape), np.int64)
    keys = keys[: _list_rectangles(walls, keys)]
    keys.sort()
    boxes = np.empty((len(keys), 4), np.int64)
    return boxes[: _unpack_distinct(keys, boxes)]


@helper
def _is_solid(walls: np.ndarray, line: int, start: int, stop: int, turned: bool) -> bool:
    """Whether a stretch of one row, or of one column if `turned`, is all on the map and all wall."""
    for along in range(start, stop):
        row, column = (along, line) if turned else (line, along)
        if not (0 <= row < walls.shape[0] and 0 <= column < walls.shape[1] and walls[row, column]):
            return False
    return True


@helper
def _is_wall(walls: np.ndarray, row: int, column: int) -> bool:
    return 0 <= row < walls.shape[0] and 0 <= column < walls.shape[1] and walls[row, column]


@helper
def _repeats(walls: np.ndarray, line: int, start: int, stop: int, turned: bool) -> bool:
    """Whether the line before has the very same run, and so has given its rectangle."""
    return _is_solid(walls, line - 1, start, stop, turned) and not (
        _is_solid(walls, line - 1, start - 1, start, turned)
        or _is_solid(walls, line - 1, stop, stop + 1, turned)
    )


@helper
def _trimmed_key(walls: np.ndarray, top: int, bottom: int, left: int, right: int) -> int:
    """A rectangle without the ends that lie inside a crossing wall, whose face its corners would roughen."""
    key = top + int(_is_wall(walls, top, left - 1) and _is_wall(walls, top, right))
    key = key << _BITS | bottom - int(
        _is_wall(walls, bottom - 1, left - 1) and _is_wall(walls, bottom - 1, right)
    )
    key = key << _BITS | left + int(_is_wall(walls, top - 1, left) and _is_wall(walls, bottom, left))
    return key << _BITS | right - int(
        _is_wall(walls, top - 1, right - 1) and _is_wall(walls, bottom, right - 1)
    )


@kernel
def _list_rectangles(walls: np.ndarray, keys: np.ndarray) -> int:
    """Grow each run of walls in a row or a column sideways, as far as it stays solid. Returns how many."""
    count = 0
    for axis in range(2):
        turned, length = axis == 1, walls.shape[1 - axis]
        for line in range(walls.shape[axis]):
            start = 0
            for stop in range(length + 1):
                if stop < length and (walls[stop, line] if turned else walls[line, stop]):
                    continue
                if stop > start and not _repeats(walls, line, start, stop, turned):
                    low, high = line, line + 1
                    while _is_solid(walls, low - 1, start, stop, turned):
                        low -= 1
                    while _is_solid(walls, high, start, stop, turned):
                        high += 1
                    top, bottom, left, right = (
                        (start, stop, low, high) if turned else (low, high, start, stop)
                    )
                    keys[count] = _trimmed_key(walls, top, bottom, left, right)
                    count += 1
                start = stop + 1
    return count


@kernel
def _unpack_distinct(keys: np.ndarray, boxes: np.ndarray) -> int:
    count = 0
    for k in range(len(keys)):
        if k == 0 or keys[k] != keys[k - 1]:
            for side in range(4):
                boxes[count, side] = keys[k] >> _BITS * (3 - side) & _MASK
            count += 1
    return count


@helper
def _resize_box(hull: Record, corners: np.ndarray, width: float, height: float) -> None:
    """To the last bit, this gives what `outline.measure` does for a Box."""
    corner = complex(width / 2, height / 2)
    quarter = corner.real * corner.imag
    hull.reach, hull.area = abs(corner), quarter + quarter + quarter + quarter
    for k, point in enumerate((-corner, corner.conjugate(), corner, -corner.conjugate())):
        corners[hull.first + k].point, corners[hull.first + k].length = point, height if k % 2 else width


@kernel
def _build(
    boxes: np.ndarray, grid: TileGrid, bodies: np.ndarray, hulls: np.ndarray, corners: np.ndarray
) -> None:
    grid = TileGrid(*grid)
    for k in range(len(bodies)):
        bodies[k].alive = k < len(boxes)
        if k < len(boxes):
            top, bottom, left, right = boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3]
            bodies[k].position = centre_of((top + bottom + 1) / 2, (left + right + 1) / 2, grid)
            _resize_box(hulls[k], corners, (right - left) * grid.side, (bottom - top) * grid.side)
        else:
            bodies[k].position = 0j
            _resize_box(hulls[k], corners, grid.side, grid.side)


@kernel
def _find_buried(
    worlds: np.ndarray, slots: np.ndarray, areas: np.ndarray, floor: TileGrid
) -> tuple[int, int] | None:
    floor = TileGrid(*floor)
    for world in range(len(worlds)):
        for slot in slots:
            body = worlds[world, slot]
            x, y = 2 * body.position.real / floor.side, 2 * body.position.imag / floor.side
            inside = abs(x) <= floor.columns and abs(y) <= floor.rows
            if body.alive and inside and areas[world][cell_of(body.position, floor)] == BLOCKED:
                return world, slot
    return None
