"""Where an agent can get to.

The arena is cut into square cells. A cell is open if an agent can stand at about its centre, clear of every
barrier, and open cells that join up form an area. On a map whose barriers all fill their tiles the cells are
the tiles, and the areas are exact. Elsewhere they are an eighth of the agent's width, and gaps are measured.
"""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.broad_phase import bounds
from gridworld_sensors.geometry.distance import from_body
from gridworld_sensors.geometry.vectors import clamp, dot, length, scaled
from gridworld_sensors.scene_files.tilemap import TileMap
from gridworld_sensors.world.levels import BLOCKED, UNSEEN, bordered, spread
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.world import World

CELLS = 1 << 20  # about the most, where they are not tiles
CHANGING_CELLS = 1 << 16  # the same, where barriers are placed at random and each episode needs its own areas
SQUEEZE = 0.999  # of its width, the narrowest gap that an agent passes
NOWHERE = -1


class Raster(NamedTuple):
    """Cells centred on the origin, with row 0 at the top. The outermost ring is never open."""

    rows: int
    columns: int
    side: float


class Reach:
    """`barriers` is a mask of slots, and those that are also `random` are placed anew in each episode.

    Areas are numbered from 0, in arrays of shape (rows, columns) that are negative at shut cells.
    `fine` asks for cells smaller than the agent, even where tiles would tell which areas join up.
    """

    def __init__(
        self, scene: Scene, tilemap: TileMap | None, barriers: np.ndarray, random: np.ndarray, fine: bool
    ) -> None:
        layout = scene.layout
        radius = float(layout.model.hulls["radius"][layout.agents].min())
        self.changing = np.flatnonzero(barriers & random)
        self.by_tile = bool(tilemap and not fine and _fills_tiles(scene, tilemap, barriers, radius))
        budget = CHANGING_CELLS if len(self.changing) else CELLS
        side = max(radius / 4, math.sqrt(math.prod(scene.size) / budget), max(scene.size) / 4096)
        if tilemap and (self.by_tile or radius < 4 * tilemap.tile_size):
            side = tilemap.tile_size / (1 if self.by_tile else max(round(tilemap.tile_size / side), 1))
        closed = scene.walls or (tilemap and tilemap.enclosed)
        margin = 0 if closed else math.ceil(2 * radius / side) + 1  # room to walk round the outside
        columns, rows = (max(round(extent / side), 1) + 2 * margin for extent in scene.size)
        self.raster = Raster(rows + 2, columns + 2, side)
        # Half a cell at least, so that no barrier is thin enough to slip between two open cells.
        self.berth = max(radius - side / 2, 0.499 * side)
        # An open cell this near a body lets an agent touch it, and is not on the far side of something else.
        self.touch = np.where(barriers, radius + 0.501 * side, radius - side / 2)
        self.shut = bordered(np.zeros((rows, columns), bool))
        self.shapes = layout.model.hulls, layout.model.corners
        self.width = 2 * radius * SQUEEZE
        self.away = np.zeros(self.shut.shape if self.berth < radius and not self.by_tile else (0, 0), complex)
        self._shut_round(layout.start.records[0], np.flatnonzero(barriers & ~random), self.shut, self.away)
        self.fixed = _numbered(self.shut.copy())

    def areas(self, world: World) -> np.ndarray:
        """The areas of a batch of one world, with the barriers of its episode."""
        if not len(self.changing):
            return self.fixed
        cells = self.shut.copy()
        self._shut_round(world.records[0], self.changing, cells, self.away.copy())
        return _numbered(cells)

    def _shut_round(self, bodies: np.ndarray, slots: np.ndarray, cells: np.ndarray, away: np.ndarray) -> None:
        _shut(bodies, self.shapes, slots, self.berth, self.width, self.raster[:], cells, away)

    def locate(self, world: World, areas: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """The area from which each of some bodies can be touched, or NOWHERE: (worlds, slots)."""
        found = np.empty((len(world.records), len(slots)), np.int32)
        _locate(world.records, *self.shapes, slots, self.touch, self.raster[:], areas, found)
        return found

    def cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and the columns of some points, which are (x, y) on the last axis."""
        rows, columns, side = self.raster
        row, column = rows / 2 - points[..., 1] / side, columns / 2 + points[..., 0] / side
        return row.clip(1, rows - 2).astype(int), column.clip(1, columns - 2).astype(int)

    def window(self, low: complex, high: complex) -> tuple[slice, slice]:
        """The cells of a region."""
        (top, bottom), (left, right) = self.cells(np.array([[low.real, high.imag], [high.real, low.imag]]))
        return slice(top, bottom + 1), slice(left, right + 1)

    def centre(self, row: int, column: int) -> complex:
        rows, columns, side = self.raster
        return complex(column + 0.5 - columns / 2, rows / 2 - row - 0.5) * side


def _fills_tiles(scene: Scene, tilemap: TileMap, barriers: np.ndarray, radius: float) -> bool:
    """Whether an agent fits in a tile, and every barrier on the map is made of whole tiles."""
    layout, side = scene.layout, tilemap.tile_size
    slots = np.flatnonzero(barriers)
    bodies, hulls = layout.start.records[0, slots], layout.model.hulls[slots]
    corner = bodies["position"] + layout.model.corners["point"][hulls["first"]] + complex(*tilemap.size) / 2
    opposite = 2 * (bodies["position"] + complex(*tilemap.size) / 2) - corner
    lines = np.stack([corner.real, corner.imag, opposite.real, opposite.imag]) / side
    on_lines = (np.abs(lines - np.rint(lines)) < 1e-6).all(axis=0)
    is_box = np.isclose(hulls["area"], np.abs((lines[2] - lines[0]) * (lines[3] - lines[1])) * side**2)
    upright = (bodies["angle"] == 0) & ~layout.model.traits["any_angle"][slots] & (hulls["area"] > 0)
    outside = ~tilemap.holds(layout.start.position[0, slots]) & scene.walls
    whole = (on_lines & is_box & upright & ~np.isin(slots, layout.scattered)) | outside
    return bool(2 * radius <= 1.01 * side and whole.all())


def _numbered(cells: np.ndarray) -> np.ndarray:
    _number_areas(cells.ravel(), cells.shape[1], np.empty(cells.size, np.int32))
    return cells


@helper
def cell_of(point: complex, raster: Raster) -> tuple[int, int]:
    """A point outside gets the nearest cell that is not in the ring."""
    row = clamp(-point.imag / raster.side + (raster.rows - 2) / 2, 0.0, raster.rows - 3.0)
    column = clamp(point.real / raster.side + (raster.columns - 2) / 2, 0.0, raster.columns - 3.0)
    return int(row) + 1, int(column) + 1


@helper
def centre_of(row: int, column: int, raster: Raster) -> complex:
    return complex(
        (column + 0.5 - raster.columns / 2) * raster.side, -(row + 0.5 - raster.rows / 2) * raster.side
    )


@helper
def _cells_round(
    body: Record, hull: Record, corners: np.ndarray, margin: float, raster: Raster
) -> tuple[int, int, int, int]:
    """The top, left, bottom and right cells of a box round a body and a margin."""
    low, high = bounds(body, hull, corners, margin)
    return cell_of(complex(low.real, high.imag), raster) + cell_of(complex(high.real, low.imag), raster)


@helper
def shut_near(
    body: Record, hull: Record, corners: np.ndarray, berth: float, raster: Raster, cells: np.ndarray
) -> None:
    """Shut the UNSEEN cells whose centres are less than `berth` from a body."""
    top, left, bottom, right = _cells_round(body, hull, corners, berth, raster)
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            centre = centre_of(row, column, raster)
            if cells[row, column] == UNSEEN and from_body(centre, body, hull, corners)[1] < berth:
                cells[row, column] = BLOCKED


@helper
def _shut_gaps(
    body: Record,
    hull: Record,
    corners: np.ndarray,
    width: float,
    raster: Raster,
    cells: np.ndarray,
    away: np.ndarray,
) -> None:
    """Shut the cells that lie between a body and an earlier one, where those are less than `width` apart.

    `away` keeps each cell's offset from the nearest of the earlier bodies, or 0 if none is near.
    """
    top, left, bottom, right = _cells_round(body, hull, corners, (width + raster.side) / 2, raster)
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            if cells[row, column] == UNSEEN:
                normal, distance = from_body(centre_of(row, column, raster), body, hull, corners)
                other = length(away[row, column])
                if distance + other < width and dot(normal, away[row, column]) < -other / 2:
                    cells[row, column] = BLOCKED
                elif distance < other or not other:
                    away[row, column] = scaled(normal, distance)


@kernel
def _shut(
    bodies: np.ndarray,
    shapes: tuple,
    slots: np.ndarray,
    berth: float,
    width: float,
    raster: Raster,
    cells: np.ndarray,
    away: np.ndarray,
) -> None:
    (hulls, corners), raster = shapes, Raster(*raster)
    for slot in slots:
        shut_near(bodies[slot], hulls[slot], corners, berth, raster, cells)
        if len(away):
            _shut_gaps(bodies[slot], hulls[slot], corners, width, raster, cells, away)


@kernel
def _number_areas(cells: np.ndarray, width: int, queue: np.ndarray) -> None:
    area = 0
    for first in range(len(cells)):
        if cells[first] == UNSEEN:
            cells[first], queue[0] = area, first
            head, tail = 0, 1
            while head < tail:
                tail = spread(cells, width, queue[head], area, queue, tail)
                head += 1
            area += 1


@helper
def _area_of(
    body: Record, hull: Record, corners: np.ndarray, touch: float, raster: Raster, areas: np.ndarray
) -> int:
    row, column = cell_of(body.position, raster)
    if areas[row, column] >= 0:
        return areas[row, column]
    area, least = NOWHERE, touch
    top, left, bottom, right = _cells_round(body, hull, corners, max(touch, 0.0), raster)
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            if areas[row, column] >= 0:
                distance = from_body(centre_of(row, column, raster), body, hull, corners)[1]
                if distance < least:
                    area, least = areas[row, column], distance
    return area


@kernel
def _locate(
    worlds: np.ndarray,
    hulls: np.ndarray,
    corners: np.ndarray,
    slots: np.ndarray,
    touch: np.ndarray,
    raster: Raster,
    areas: np.ndarray,
    found: np.ndarray,
) -> None:
    raster = Raster(*raster)
    for world in range(len(worlds)):
        for k in range(len(slots)):
            body, hull = worlds[world, slots[k]], hulls[slots[k]]
            found[world, k] = (
                _area_of(body, hull, corners, touch[slots[k]], raster, areas) if body.alive else NOWHERE
            )
