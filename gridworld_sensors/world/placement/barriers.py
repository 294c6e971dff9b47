"""Shutting the cells on which barriers leave an agent no space to stand."""

from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.broad_phase import bounds
from gridworld_sensors.geometry.distance import from_body
from gridworld_sensors.geometry.vectors import dot, length, scaled
from gridworld_sensors.physics.traits import Model
from gridworld_sensors.world.placement.tiles import BLOCKED, UNSEEN, TileGrid, cells_under, centre_of


class Barriers(NamedTuple):
    """Some bodies that no agent gets past."""

    slots: np.ndarray
    berth: float  # no open cell has its centre nearer to one of them
    width: float  # the narrowest gap that an agent passes


@helper
def cells_round(
    body: Record, hull: Record, corners: np.ndarray, margin: float, grid: TileGrid
) -> tuple[int, int, int, int]:
    """The top, left, bottom and right cells of a box round a body and a margin."""
    low, high = bounds(body, hull, corners, margin)
    return cells_under(low, high, grid)


@helper
def shut_near(
    body: Record, hull: Record, corners: np.ndarray, berth: float, grid: TileGrid, cells: np.ndarray
) -> None:
    """Shut the UNSEEN cells whose centres are less than `berth` from a body."""
    top, left, bottom, right = cells_round(body, hull, corners, berth, grid)
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            centre = centre_of(row, column, grid)
            if cells[row, column] == UNSEEN and from_body(centre, body, hull, corners)[1] < berth:
                cells[row, column] = BLOCKED


@helper
def _shut_gaps(
    body: Record,
    hull: Record,
    corners: np.ndarray,
    width: float,
    grid: TileGrid,
    cells: np.ndarray,
    away: np.ndarray,
) -> None:
    """Shut the cells that lie between a body and an earlier one, where those are less than `width` apart.

    `away` keeps each cell's offset from the nearest of the earlier bodies, or 0 if none is near.
    """
    top, left, bottom, right = cells_round(body, hull, corners, (width + grid.side) / 2, grid)
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            if cells[row, column] == UNSEEN:
                normal, distance = from_body(centre_of(row, column, grid), body, hull, corners)
                other = length(away[row, column])
                if distance + other < width and dot(normal, away[row, column]) < -other / 2:
                    cells[row, column] = BLOCKED
                elif distance < other or not other:
                    away[row, column] = scaled(normal, distance)


@kernel
def shut_cells(
    bodies: np.ndarray, model: Model, barriers: Barriers, grid: TileGrid, cells: np.ndarray, away: np.ndarray
) -> None:
    """`away` is complex and like `cells`, or empty if the berth alone settles which gaps are open."""
    for slot in barriers.slots:
        shut_near(bodies[slot], model.hulls[slot], model.corners, barriers.berth, grid, cells)
        if len(away):
            _shut_gaps(bodies[slot], model.hulls[slot], model.corners, barriers.width, grid, cells, away)
