"""The broad phase: bodies filed by the tile that their centre is in, so that a search is local."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper
from gridworld_sensors.geometry.vectors import clamp, within


class Tiles(NamedTuple):
    """Linked lists, one for each tile and a last one for the bodies that are larger than a tile."""

    side: float
    columns: int
    rows: int
    heads: np.ndarray  # (rows * columns + 1,) a list's first slot, or -1
    links: np.ndarray  # (bodies,) the next slot in the same list, or -1
    found: np.ndarray  # (bodies,) the result of the last search


def tiles_for(size: tuple[float, float], reaches: np.ndarray) -> Tiles:
    """About one tile for each body, over an arena centred on the origin. Outer tiles run on for ever."""
    count = len(reaches)
    side = max(math.sqrt(size[0] * size[1] / count), float(np.sort(reaches)[count * 3 // 4]))
    columns, rows = (min(math.ceil(extent / side), count) for extent in size)
    return Tiles(side, columns, rows, *(np.empty(n, np.int32) for n in (rows * columns + 1, count, count)))


@helper
def _tile(coordinate: float, side: float, count: int) -> int:
    return int(clamp(coordinate * (1 / side) + count / 2, 0.0, count - 1.0))


@helper
def file_body(tiles: Tiles, slot: int, position: complex, reach: float) -> None:
    tile = tiles.rows * tiles.columns
    if reach <= tiles.side:
        row, column = (
            _tile(position.imag, tiles.side, tiles.rows),
            _tile(position.real, tiles.side, tiles.columns),
        )
        tile = row * tiles.columns + column
    tiles.links[slot] = tiles.heads[tile]
    tiles.heads[tile] = slot


@helper
def file_bodies(tiles: Tiles, bodies: np.ndarray, forms: np.ndarray) -> None:
    for tile in range(len(tiles.heads)):
        tiles.heads[tile] = -1
    for slot in range(len(bodies)):
        if bodies[slot].alive:
            file_body(tiles, slot, bodies[slot].position, forms[slot].reach)


@helper
def search(tiles: Tiles, bodies: np.ndarray, forms: np.ndarray, centre: complex, radius: float) -> int:
    """List in `tiles.found` the bodies whose bounding circles meet a circle. Returns how many."""
    span = radius + tiles.side
    left = _tile(centre.real - span, tiles.side, tiles.columns)
    right = _tile(centre.real + span, tiles.side, tiles.columns)
    bottom = _tile(centre.imag - span, tiles.side, tiles.rows)
    top = _tile(centre.imag + span, tiles.side, tiles.rows)
    count = _follow(tiles, tiles.rows * tiles.columns, bodies, forms, centre, radius, 0)
    for row in range(bottom, top + 1):
        for column in range(left, right + 1):
            count = _follow(tiles, row * tiles.columns + column, bodies, forms, centre, radius, count)
    return count


@helper
def _follow(
    tiles: Tiles, tile: int, bodies: np.ndarray, forms: np.ndarray, centre: complex, radius: float, count: int
) -> int:
    slot = tiles.heads[tile]
    while slot >= 0:
        if within(bodies[slot].position - centre, radius + forms[slot].reach):
            tiles.found[count] = slot
            count += 1
        slot = tiles.links[slot]
    return count
