"""A map of square tiles, centred on the origin with row 0 at the top, as boxes and as areas of floor."""

from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.vectors import clamp

# In a map's areas, floor has the number of its connected area, from 1. A ring of tiles stands for all that
# is off the map: it is floor where there is room to walk round, and else SHUT.
WALL, SHUT, _UNSEEN = 0, -1, -2
_BITS = 16  # of each of the four numbers in a rectangle's key
_MASK = 2**_BITS - 1


class TileGrid(NamedTuple):
    rows: int
    columns: int
    side: float
    slots: slice  # of the boxes
    ringed: np.ndarray  # (rows + 2, columns + 2) the areas before any is numbered

    @classmethod
    def of(
        cls, shape: tuple[int, int], side: float, slots: slice, margins: tuple[float, float]
    ) -> "TileGrid":
        """`margins` is the room beside the map, and above it."""
        ringed = np.full((shape[0] + 2, shape[1] + 2), _UNSEEN, np.int32)
        if margins[0] < side / 2:
            ringed[:, [0, -1]] = SHUT
        if margins[1] < side / 2:
            ringed[[0, -1]] = SHUT
        return cls(*shape, side, slots, ringed)

    def checked(self, walls: Any, worlds: int) -> np.ndarray:
        """A user's walls as bools of shape (worlds, rows, columns)."""
        walls, shape = np.asarray(walls), (self.rows, self.columns)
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

    def centres(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The complex position of each of some tiles, by its row and column in a map's areas."""
        return ((columns - 0.5 - self.columns / 2) + 1j * (self.rows / 2 + 0.5 - rows)) * self.side

    def build(
        self, walls: np.ndarray, bodies: np.ndarray, hulls: np.ndarray, corners: np.ndarray, areas: np.ndarray
    ) -> None:
        """Write one world's boxes and areas. Each of the map's slots must have four corners of its own."""
        boxes, room = rectangles(walls), self.slots.stop - self.slots.start
        if len(boxes) > room:
            raise ValueError(f"the map takes {len(boxes)} boxes, and the scene's max_walls is {room}")
        _build(boxes, self.rows, self.columns, self.side, bodies[self.slots], hulls[self.slots], corners)
        areas[...] = self.ringed
        _number_areas(walls, areas, np.empty(areas.size, np.int64))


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
    boxes: np.ndarray,
    rows: int,
    columns: int,
    side: float,
    bodies: np.ndarray,
    hulls: np.ndarray,
    corners: np.ndarray,
) -> None:
    for k in range(len(bodies)):
        bodies[k].alive = k < len(boxes)
        if k < len(boxes):
            top, bottom, left, right = boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3]
            bodies[k].position = complex(
                (left + right - columns) / 2 * side, (rows - top - bottom) / 2 * side
            )
            _resize_box(hulls[k], corners, (right - left) * side, (bottom - top) * side)
        else:
            bodies[k].position = 0j
            _resize_box(hulls[k], corners, side, side)


@kernel
def look_up_areas(
    worlds: np.ndarray, slots: np.ndarray, areas: np.ndarray, rows: np.ndarray, side: float, out: np.ndarray
) -> None:
    """Fill `out`, (worlds, slots), with the area that each body is in. `rows` is each world's of `areas`."""
    height, width = areas.shape[1:]
    for world in range(len(worlds)):
        for k in range(len(slots)):
            position = worlds[world, slots[k]].position
            row = int(clamp(height / 2 - position.imag / side, 0.0, height - 1.0))
            column = int(clamp(width / 2 + position.real / side, 0.0, width - 1.0))
            out[world, k] = areas[rows[world], row, column]


@kernel
def _number_areas(walls: np.ndarray, areas: np.ndarray, stack: np.ndarray) -> None:
    height, width = areas.shape
    for row in range(height - 2):
        for column in range(width - 2):
            if walls[row, column]:
                areas[row + 1, column + 1] = WALL
    number = 0
    for top in range(height):
        for left in range(width):
            if areas[top, left] != _UNSEEN:
                continue
            number += 1
            areas[top, left], stack[0], size = number, top << _BITS | left, 1
            while size:
                size -= 1
                y, x = stack[size] >> _BITS, stack[size] & _MASK
                for row, column in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                    if 0 <= row < height and 0 <= column < width and areas[row, column] == _UNSEEN:
                        areas[row, column], stack[size] = number, row << _BITS | column
                        size += 1
