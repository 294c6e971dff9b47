"""Making levels, and finding the way through them.

A map is a bool array of shape (rows, columns) that is True at walls, with row 0 at the top. A tile is a
(row, column), and a step goes to one of the four tiles that share a side with it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling import kernel
from gridworld_sensors.world.placement.tiles import bordered, spread


def random_maze(shape: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """The walls of a closed maze, with corridors one tile wide and exactly one way between any two tiles.

    They are bools of `shape`, which is (rows, columns), drawn from `rng`. Both must be odd, and every tile
    with an odd row and column is free.
    """
    rows, columns = _sides(shape)
    if not rows % 2 or not columns % 2:
        raise ValueError(f"walls and corridors take turns in a maze, so its sides must be odd, not {shape}")
    walls = np.ones((rows, columns), bool)
    unvisited = {(row, column) for row in range(1, rows, 2) for column in range(1, columns, 2)}
    draws = rng.random(len(unvisited)).tolist()
    trail = [sorted(unvisited)[int(draws.pop() * len(unvisited))]]
    unvisited.remove(trail[0])
    walls[1::2, 1::2] = False
    while unvisited:
        row, column = trail[-1]
        around = (row - 2, column), (row + 2, column), (row, column - 2), (row, column + 2)
        ways = [tile for tile in around if tile in unvisited]
        if not ways:
            trail.pop()
            continue
        onward = ways[int(draws.pop() * len(ways))]
        walls[(row + onward[0]) // 2, (column + onward[1]) // 2] = False
        unvisited.remove(onward)
        trail.append(onward)
    return walls


def random_rooms(shape: Sequence[int], count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The walls of a closed map of `count` rectangular rooms, and its doorways as tiles: (count - 1, 2).

    The walls are bools of `shape`, which is (rows, columns), drawn from `rng`. The doorways are free, and
    closing any one cuts the map in two. The first is in the wall that runs across the whole map.
    """
    rows, columns = _sides(shape)
    most = ((rows - 1) // 2) * ((columns - 1) // 2)
    count = validation.whole(f"the number of rooms in {rows} x {columns} tiles", count, most)
    walls = np.ones((rows, columns), bool)
    walls[1:-1, 1:-1] = False
    rooms, doors = [(range(1, rows - 1), range(1, columns - 1))], []
    # Walls stand on even rows and columns, and doorways on odd ones, so no wall ever blocks a doorway.
    for turn, where, gap in rng.random((count - 1, 3)).tolist():
        room = max(rooms, key=lambda room: ((len(room[0]) + 1) // 2) * ((len(room[1]) + 1) // 2))
        upright = len(room[1]) + turn > len(room[0]) + 0.5  # cut the longer side, or either of a square's
        cut, along = room[::-1] if upright else room
        lines = cut[3:-3:2] or cut[1:-1:2]  # leave three tiles on each side, where they fit
        line, door = lines[int(where * len(lines))], along[::2][int(gap * len(along[::2]))]
        plan = walls.T if upright else walls
        plan[line, along.start : along.stop] = True
        plan[line, door] = False
        doors.append((door, line) if upright else (line, door))
        rooms.remove(room)
        for half in (range(cut.start, line), range(line + 1, cut.stop)):
            rooms.append((along, half) if upright else (half, along))
    return walls, np.array(doors, int).reshape(-1, 2)


def walking_distances(walls: Any, start: Any) -> np.ndarray:
    """The fewest steps from `start` to each tile: float32 (rows, columns), and infinite where no way leads.

    `walls` is bools of that shape. `start` is a tile, or a bool map of several. It counts as free, so it may
    be a wall such as a shut door.
    """
    walls, start = np.asarray(walls), np.asarray(start)
    if walls.dtype != bool or walls.ndim != 2:
        raise ValueError(f"walls must be bools of shape (rows, columns), not {walls.dtype} {walls.shape}")
    is_tile = start.shape == (2,) and start.dtype.kind in "iu"
    if is_tile and 0 <= start[0] < walls.shape[0] and 0 <= start[1] < walls.shape[1]:
        where: Any = start[0], start[1]
    elif start.shape == walls.shape and start.dtype == bool:
        where = start
    else:
        given = start.tolist() if start.size == 2 else f"{start.dtype} {start.shape}"
        raise ValueError(f"start must be a (row, column) within {walls.shape}, or bools like it, not {given}")
    steps = bordered(walls)
    steps[1:-1, 1:-1][where] = 0
    distances = np.empty(walls.shape, np.float32)
    _count_steps(steps.ravel(), np.empty(steps.size, np.int32), distances)
    return distances


def reachable(walls: Any, start: Any) -> np.ndarray:
    """Which tiles can be walked to: bools (rows, columns). `walls` and `start` are `walking_distances`'."""
    return np.isfinite(walking_distances(walls, start))


def _sides(shape: Sequence[int]) -> tuple[int, int]:
    rows, columns = validation.pair("a map's shape", shape)
    return (
        validation.whole("a map's rows", rows, limits.MAP_SIDE, low=3),
        validation.whole("a map's columns", columns, limits.MAP_SIDE, low=3),
    )


@kernel
def _count_steps(steps: np.ndarray, queue: np.ndarray, distances: np.ndarray) -> None:
    """Breadth first, from the tiles whose `steps` are 0."""
    width, head, tail = distances.shape[1] + 2, 0, 0
    for tile in range(len(steps)):
        if steps[tile] == 0:
            queue[tail] = tile
            tail += 1
    while head < tail:
        tail = spread(steps, width, queue[head], steps[queue[head]] + 1, queue, tail)
        head += 1
    for row, column in np.ndindex(distances.shape):
        count = steps[(row + 1) * width + column + 1]
        distances[row, column] = count if count >= 0 else np.inf
