"""Race's tracks: generated ones, and those of occupancy maps. Points are complex numbers, x + iy."""

import math
import os
from typing import Any

import numpy as np

import gridworld_sensors as gs

SPACING = 2.0  # metres from one checkpoint to the next
KERBS = ("#e8e8e8", "#d6453d")
AROUND = np.exp(1j * np.linspace(0, math.tau, 256, endpoint=False))


def rolled(loop: np.ndarray, shift: Any) -> np.ndarray:
    """`np.roll`, in a tenth of its time."""
    return np.concatenate([loop[-shift:], loop[:-shift]])


def evenly(loop: np.ndarray, count: int) -> np.ndarray:
    """So many points at equal distances along a closed line."""
    closed = np.append(loop, loop[0])
    along = np.append(0, np.abs(np.diff(closed)).cumsum())
    return np.interp(np.arange(count) * (along[-1] / count), along, closed)


def length_of(loop: np.ndarray) -> float:
    return float(np.abs(loop - rolled(loop, 1)).sum())


def headings(loop: np.ndarray) -> np.ndarray:
    """The unit vector along a closed line at each of its points."""
    return np.exp(1j * np.angle(rolled(loop, -1) - rolled(loop, 1)))


def lay(group: gs.Group, places: np.ndarray, ahead: Any = 1j) -> None:
    group.position, group.angle = np.c_[places.real, places.imag], np.angle(ahead / 1j)


class Generated:
    """A new loop for each episode. All are equally long, so the same kerbs fit each."""

    LENGTH = 64
    size = (32.0, 26.0)

    def __init__(self, width: float) -> None:
        self.width, self.reaches = width, np.full(round(self.LENGTH / SPACING), width / 2)
        self.kerbs = [2 * round((self.LENGTH + side * math.pi * width) / 2) for side in (-1, 1)]
        self.bodies = [
            gs.Box(tag="grass", position=(0, 0), size=self.size, kind="decor", color="#24502f"),
            *[gs.Circle(tag="road", position=(0, 0), radius=width / 2 + 0.1, kind="decor", color="#33363d")]
            * self.LENGTH,
            *(
                gs.Segment(tag="wall", start=(0, -0.5), end=(0, 0.5), radius=0.1, color=KERBS[number % 2])
                for number in range(sum(self.kerbs))
            ),
        ]

    def draw(self, world: gs.World, rng: np.random.Generator) -> np.ndarray:
        """Build a track, and return its checkpoints."""
        middle = self.centre_line(rng)
        aside = headings(middle) * 1j * (self.width / 2 + 0.1)
        edges = sorted([middle + aside, middle - aside], key=length_of)
        posts = list(map(evenly, edges, self.kerbs))
        starts, ends = np.concatenate(posts), np.concatenate([rolled(each, -1) for each in posts])
        lay(world.group("wall"), (starts + ends) / 2, ends - starts)
        lay(world.group("road"), evenly(middle, self.LENGTH))
        return evenly(middle, len(self.reaches))

    def centre_line(self, rng: np.random.Generator) -> np.ndarray:
        """A circle with waves on it, as high as leaves space for the inner kerb of every bend."""
        sizes = rng.normal(size=(5, 2)) @ (1, 1j) * (0.15, 0.15, 0.1, 0.05, 0.02)
        waves = (sizes @ AROUND ** np.arange(2, 7)[:, None]).real
        while True:
            loop = AROUND * np.exp(waves)
            loop = (1.25 * loop.real + 1j * loop.imag) * (1, -1)[int(sizes[0].real > 0)]
            loop *= self.LENGTH / length_of(loop)
            steps = loop - rolled(loop, 1)
            bends = np.abs(np.angle(steps / rolled(steps, 1))) / np.abs(steps)
            low, high = (complex(end(loop.real), end(loop.imag)) for end in (np.min, np.max))
            spare = complex(*self.size) - (high - low)
            if bends.max() * (self.width / 2 + 0.3) < 1 and min(spare.real, spare.imag) > self.width + 0.5:
                loop = rolled(loop - (low + high) / 2, rng.integers(len(loop)))
                return loop if rng.random() < 0.5 else loop[::-1]
            waves *= 0.85


class Mapped:
    """The loop of an occupancy map that passes a `start`, counter-clockwise."""

    def __init__(self, track: Any, start: tuple) -> None:
        if not isinstance(track, gs.Map):
            if not (isinstance(track, str | os.PathLike) and os.path.isfile(track)):
                raise ValueError(f'track must be "generated", a map\'s file or a gs.Map, not {track!r}')
            track = gs.read_map(track)
        walls, side = (
            np.pad(track.walls[::-1], 3, constant_values=True),
            track.tile_size,
        )  # row 0 is now lowest
        place = (complex(*start) - complex(*track.origin)) / side + 2.5 + 2.5j  # in tiles, as all below
        if _on(walls, np.array(place)):
            raise ValueError(f"start {tuple(start)} is on a wall or off the map. Give a point on the track.")
        floor = gs.reachable(walls, (round(place.imag), round(place.real)))
        rows, columns = floor.nonzero()
        walls = ~floor[rows.min() - 3 : rows.max() + 4, columns.min() - 3 : columns.max() + 4]
        lap = _lap(walls, place - complex(columns.min() - 3, rows.min() - 3))
        lap = evenly(lap, max(round(length_of(lap) * side), 16))
        for _ in range(4):  # towards the middle of the track
            left, right = np.min([_clearances(walls, lap, slant) for slant in np.linspace(-1, 1, 9)], axis=0)
            most = np.minimum(left, right) / 2
            lap = evenly(lap + headings(lap) * 1j * np.clip((left - right) / 2, -most, most), len(lap))
        lap = evenly(lap, max(round(length_of(lap) * side / SPACING), 8))
        self.reaches = np.maximum(*_clearances(walls, lap)) * side
        centre = complex(walls.shape[1] - 1, walls.shape[0] - 1) / 2
        self.checkpoints, self.size = (lap - centre) * side, (walls.shape[1] * side, walls.shape[0] * side)
        rim = walls & (
            gs.walking_distances(np.zeros_like(walls), ~walls) <= 3
        )  # small boxes are quick to rule out
        origin = -centre.real * side, -centre.imag * side
        self.bodies = list(gs.from_tiles(rim, {True: "wall"}, side, origin=origin, merge=True))

    def draw(self, world: gs.World, rng: np.random.Generator) -> np.ndarray:
        return self.checkpoints


def track_for(track: Any, start: tuple, width: float) -> Generated | Mapped:
    if not (isinstance(width, int | float) and 1 <= width <= 5):
        raise ValueError(f"width must be from 1 to 5 metres, not {width!r}")
    if np.shape(start) != (2,) or np.asarray(start).dtype.kind not in "iuf" or not np.isfinite(start).all():
        raise ValueError(f"start must be a point of the map, (x, y), not {start!r}")
    return Generated(width) if isinstance(track, str) and track == "generated" else Mapped(track, start)


def _on(tiles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The tile under each of some points, or the nearest."""
    rows, columns = (
        np.rint(part.clip(0, side - 1)).astype(int)
        for part, side in zip((points.imag, points.real), tiles.shape, strict=True)
    )
    return tiles[rows, columns]


def _free_run(walls: np.ndarray, points: Any, directions: np.ndarray) -> np.ndarray:
    """How far it is from some points to a wall, in a direction each."""
    steps = np.arange(0, math.hypot(*walls.shape), 0.5)
    return steps[_on(walls, np.reshape(points, (-1, 1)) + directions[:, None] * steps).argmax(axis=1)]


def _clearances(walls: np.ndarray, lap: np.ndarray, slant: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """To the left and to the right of each point of a lap."""
    left = headings(lap) * 1j * np.exp(1j * slant)
    return _free_run(walls, lap, left), _free_run(walls, lap, -left)


def _lap(walls: np.ndarray, start: complex) -> np.ndarray:
    """A short way round from the narrowest line through the start, as far from the walls as it can keep."""
    runs = _free_run(walls, start, AROUND).reshape(2, -1)
    best = runs.sum(axis=0).argmin()
    half, middle = runs[:, best].mean(), start + AROUND[best] * (runs[0, best] - runs[1, best]) / 2
    rows, columns = np.ogrid[: walls.shape[0], : walls.shape[1]]
    local = (columns + 1j * rows - middle) / AROUND[best]
    ahead = np.where(np.abs(local.real) <= half + 1, local.imag, np.inf)
    clearance = gs.walking_distances(np.zeros_like(walls), walls)
    for margin in np.unique(np.ceil(half * 0.85 ** np.arange(40)))[::-1]:
        shut = (clearance < margin) | (np.abs(ahead) < 1)
        steps = gs.walking_distances(shut, ~shut & (np.abs(ahead - 1.75) <= 0.75))
        finish = np.where(np.abs(ahead + 1.75) <= 0.75, steps, np.inf)
        if finish.min() < np.inf:
            break
    else:
        raise ValueError("no lap leads from `start` round a wall and back. Give a point on a closed track.")
    (row, column), way = divmod(int(finish.argmin()), walls.shape[1]), [middle]
    while steps[row, column]:
        down, right = divmod(int(steps[row - 1 : row + 2, column - 1 : column + 2].argmin()), 3)
        row, column = row + down - 1, column + right - 1
        way.append(complex(column, row))
    lap = np.array(way)
    lap = np.mean([np.roll(lap, shift) for shift in range(-int(margin), int(margin) + 1)], axis=0)
    return lap if (np.roll(lap, 1).conjugate() * lap).imag.sum() > 0 else np.roll(lap[::-1], 1)
