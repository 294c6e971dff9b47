"""The plain-Python geometry that is done once for each shape: checking it and measuring it."""

import cmath
import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gridworld_sensors.geometry.arrays import CORNER, HULL, Shapes

_PLAIN = False, False, False, False  # the last columns of a HULL


class Outline(NamedTuple):
    core: tuple[complex, ...]  # counter-clockwise, in the body's frame
    radius: float


class Measures(NamedTuple):
    area: float
    reach: float
    centre: complex  # of mass
    gyration: float  # inertia is mass * gyration ** 2
    corners: list[tuple[complex, complex, float]]


def _sides(points: Sequence[complex]) -> list[tuple[complex, complex]]:
    return list(itertools.pairwise([*points, *points[:1]]))


def convex_core(what: str, vertices: Sequence[complex]) -> tuple[complex, ...]:
    """The corners of a convex polygon given in either direction, without repeated or in-line vertices."""
    points = [a for a, b in _sides(vertices) if a != b]
    sides = [b - a for a, b in _sides(points)]
    bends = [cmath.phase(side / sides[i - 1]) for i, side in enumerate(sides)]
    corners = [(point, bend) for point, bend in zip(points, bends, strict=True) if abs(bend) > 1e-7]
    if len(corners) < 3:
        raise ValueError(f"{what} needs three vertices that are not in one line. For a line, use a Segment.")
    turning = sum(bends)
    for point, bend in corners:
        if bend * turning <= 0 or abs(turning) > 3 * math.pi:
            raise ValueError(
                f"{what} is concave or crosses itself at vertex ({point.real:g}, {point.imag:g}). "
                "Split it into convex polygons."
            )
    core = tuple(point for point, _ in corners)
    return core if turning > 0 else core[::-1]


@functools.lru_cache(maxsize=4096)
def measure(outline: Outline) -> Measures:
    core, radius = outline
    middle = sum(core) / len(core)
    corners = [(a, (b - a) * -1j / (abs(b - a) or 1), abs(b - a)) for a, b in _sides(core)]
    # The core as a fan of triangles about its middle: their areas, first and second moments.
    area, first, second = 0.0, 0j, 0.0
    for a, b in _sides([point - middle for point in core] if len(core) > 2 else []):
        part = (a.conjugate() * b).imag / 2
        area += part
        first += part * (a + b) / 3
        second += part * (abs(a) ** 2 + (a.conjugate() * b).real + abs(b) ** 2) / 6
    shift = first / area if area else 0j
    spread = second / area - abs(shift) ** 2 if area else abs(core[-1] - core[0]) ** 2 / 12
    rounding = radius * (sum(side for _, _, side in corners) + math.pi * radius)
    gyration = math.sqrt(max(spread, 0) + radius**2 / 2)  # exact for circles and for sharp shapes
    return Measures(area + rounding, max(map(abs, core)) + radius, middle + shift, gyration, corners)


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
        hulls.append((outline.radius, measures.reach, measures.area, first, last, slot, slot, *_PLAIN))
    return Shapes(np.array(hulls, HULL), np.array(corners, CORNER))
