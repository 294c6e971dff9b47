"""A grid with a k-d tree in each cell: the broad phase for many boxes that are all known at the start.

Where boxes are spread evenly, a search is as quick as in a plain grid. Where they cluster, or differ in size,
the trees keep it short.
"""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, routine
from gridworld_sensors.geometry.broad_phase import gather, hang, overlap, union
from gridworld_sensors.geometry.vectors import clamp, scaled

FEW = 12  # so few boxes get no grid and no tree: a search looks at each


class Grid(NamedTuple):
    """A box is filed by its middle. Those too large for a cell share a last tree."""

    low: complex  # round all the boxes
    high: complex
    scale: float  # cells to a unit of length
    columns: int
    rows: int
    half: float  # no box in a cell reaches further from its middle


@helper
def _half_side(low: complex, high: complex) -> float:
    return max(high.real - low.real, high.imag - low.imag) / 2


@helper
def clear_grid(boxes: np.ndarray, roots: np.ndarray) -> Grid:
    """An empty grid for records with a `low` and a `high`. `roots` needs 3 entries for each, and 2 more."""
    low, high, total = complex(math.inf, math.inf), complex(-math.inf, -math.inf), 0.0
    for k in range(len(boxes)):
        low, high = union(low, high, boxes[k].low, boxes[k].high)
        total += _half_side(boxes[k].low, boxes[k].high)
    columns, rows, side, half = 0, 0, 1.0, -1.0
    if len(boxes) > FEW:
        width, height, count = high.real - low.real, high.imag - low.imag, len(boxes)
        side = max(math.sqrt(width * height / count), max(width, height, 2 * total) / count)
        columns = int(clamp(width / side, 0.0, float(count))) + 1
        rows = int(clamp(height / side + 1, 1.0, float((len(roots) - 1) // columns)))
        for k in range(count):
            if half < _half_side(boxes[k].low, boxes[k].high) <= side:
                half = _half_side(boxes[k].low, boxes[k].high)
    for cell in range(columns * rows + 1):
        roots[cell] = -1
    return Grid(low, high, 1 / side, columns, rows, half)


@helper
def _cell(grid: Grid, point: complex) -> tuple[int, int]:
    at = scaled(point - grid.low, grid.scale)
    return int(clamp(at.imag, 0.0, grid.rows - 1.0)), int(clamp(at.real, 0.0, grid.columns - 1.0))


@helper
def plant(
    grid: Grid, roots: np.ndarray, tree: np.ndarray, size: int, item: int, low: complex, high: complex
) -> None:
    """Add a box as `tree[size]`. One that holds NaN is never found."""
    tree[size].low, tree[size].high, tree[size].entry = low, high, item
    if not (grid.columns and overlap(low, high, low, high)):
        return
    cell = grid.columns * grid.rows
    if _half_side(low, high) <= grid.half:
        row, column = _cell(grid, scaled(low + high, 0.5))
        cell = row * grid.columns + column
    if roots[cell] < 0:
        roots[cell] = size
    hang(tree, int(roots[cell]), size, item, low, high)


@routine
def _search_cells(grid: Grid, roots: np.ndarray, tree: np.ndarray, low: complex, high: complex) -> int:
    large, half = roots[grid.columns * grid.rows], complex(grid.half, grid.half)
    count = gather(tree, int(large), low, high, 0) if large >= 0 else 0
    (bottom, left), (top, right) = _cell(grid, low - half), _cell(grid, high + half)
    for row in range(bottom, top + 1):
        for cell in range(row * grid.columns + left, row * grid.columns + right + 1):
            if roots[cell] >= 0:
                count = gather(tree, int(roots[cell]), low, high, count)
    return count


@helper
def search_grid(
    grid: Grid, roots: np.ndarray, tree: np.ndarray, size: int, low: complex, high: complex
) -> int:
    """List in the tree's column `found` which of its `size` boxes meet a box. Returns how many."""
    if grid.columns:
        return _search_cells(grid, roots, tree, low, high)
    count = 0
    for k in range(size):
        tree[count].found = tree[k].entry
        count += int(overlap(low, high, tree[k].low, tree[k].high))
    return count
