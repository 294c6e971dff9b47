"""The plain-Python geometry that is done once for each shape: measuring it, and listing its corners."""

import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gridworld_sensors.geometry.arrays import CORNER, HULL, Shapes
from gridworld_sensors.geometry.polygons import convex_parts, sides_of

_PLAIN = False, False, False, False  # the flags of a HULL


class Outline(NamedTuple):
    core: tuple[complex, ...]  # counter-clockwise, in the body's frame
    radius: float


class Measures(NamedTuple):
    area: float
    reach: float
    centre: complex  # of mass
    gyration: float  # inertia is mass * gyration ** 2
    corners: list[tuple[complex, complex, float]]
    parts: int


def _corners(core: tuple[complex, ...]) -> list[tuple[complex, complex, float]]:
    return [(a, (b - a) * -1j / (abs(b - a) or 1), abs(b - a)) for a, b in sides_of(core)]


def _with_parts(core: tuple[complex, ...]) -> tuple[list[tuple[complex, complex, float]], int]:
    """The rows that `arrays.part_of` reads after a core's own corners, and the number of parts."""
    parts = convex_parts(core)
    if len(parts) == 1:
        return [], 0
    rows, start = [], len(core) + len(parts)
    for part in parts:
        middle = sum(part) / len(part)
        rows.append((middle, complex(start, start + len(part)), max(abs(point - middle) for point in part)))
        start += len(part)
    return rows + [corner for part in parts for corner in _corners(part)], len(parts)


@functools.lru_cache(maxsize=4096)
def measure(outline: Outline) -> Measures:
    core, radius = outline
    middle = sum(core) / len(core)
    corners, (more, parts) = _corners(core), _with_parts(core)
    # The core as a fan of triangles about its middle: their areas, first and second moments.
    area, first, second = 0.0, 0j, 0.0
    for a, b in sides_of([point - middle for point in core] if len(core) > 2 else []):
        part = (a.conjugate() * b).imag / 2
        area += part
        first += part * (a + b) / 3
        second += part * (abs(a) ** 2 + (a.conjugate() * b).real + abs(b) ** 2) / 6
    shift = first / area if area else 0j
    spread = second / area - abs(shift) ** 2 if area else abs(core[-1] - core[0]) ** 2 / 12
    rounding = radius * (sum(side for _, _, side in corners) + math.pi * radius)
    gyration = math.sqrt(max(spread, 0) + radius**2 / 2)  # exact for circles and for sharp shapes
    reach = max(map(abs, core)) + radius
    return Measures(area + rounding, reach, middle + shift, gyration, corners + more, parts)


def tabulate(outlines: Iterable[Outline]) -> Shapes:
    """The kernels' form of some outlines. Equal ones share their corners, and each is its own owner."""
    hulls, corners = [], list[tuple[complex, complex, float]]()
    starts: dict[Outline, int] = {}
    for slot, outline in enumerate(outlines):
        measures = measure(outline)
        if outline not in starts:
            starts[outline] = len(corners)
            corners += measures.corners
        first, last = starts[outline], starts[outline] + len(outline.core)
        hulls.append(
            (outline.radius, measures.reach, measures.area, first, last, slot, slot, *_PLAIN, measures.parts)
        )
    return Shapes(np.array(hulls, HULL), np.array(corners, CORNER))
