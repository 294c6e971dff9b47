"""Checking a polygon, and splitting a concave one into convex parts."""

import cmath
import itertools
import math
from collections.abc import Sequence

import numpy as np

STRAIGHT = 1e-7  # radians: a smaller bend is no corner
TOUCHING = 1e-9  # as a share of the polygon's size


def sides_of(points: Sequence[complex]) -> list[tuple[complex, complex]]:
    return list(itertools.pairwise([*points, *points[:1]]))


def _bends(points: Sequence[complex]) -> list[float]:
    """The turn to the left at each vertex."""
    sides = [b - a for a, b in sides_of(points)]
    return [cmath.phase(side / sides[i - 1]) for i, side in enumerate(sides)]


def core_of(what: str, vertices: Sequence[complex]) -> tuple[complex, ...]:
    """The corners of a polygon given in either direction, without repeated or in-line vertices."""
    points = [a for a, b in sides_of(vertices) if a != b]
    corners = [(at, bend) for at, bend in zip(points, _bends(points), strict=True) if abs(bend) > STRAIGHT]
    if len(corners) < 3:
        raise ValueError(f"{what} needs three vertices that are not in one line. For a line, use a Segment.")
    core, turning = tuple(point for point, _ in corners), sum(bend for _, bend in corners)
    if abs(turning) > 3 * math.pi or any(bend * turning <= 0 for _, bend in corners):
        ring, order = np.array(core), np.arange(len(core))
        apart = (order - order[:, None] + 1) % len(core) > 2
        meeting = _meets_sides(ring, np.roll(ring, -1), ring) & apart
        if meeting.any():
            a, b = (f"({core[k].real:g}, {core[k].imag:g})" for k in np.argwhere(meeting)[0])
            raise ValueError(
                f"{what} crosses or touches itself: the sides that start at {a} and {b} meet. List the "
                "vertices in order round the outline. A shape with a hole takes two polygons."
            )
    return core if turning > 0 else core[::-1]


def convex_parts(core: tuple[complex, ...]) -> list[tuple[complex, ...]]:
    """Cut a core from corner to corner until each piece is convex."""
    parts, waiting = [], [core]
    while waiting:
        piece = waiting.pop()
        bends = _bends(piece) if len(piece) > 3 else [math.pi]
        start = bends.index(min(bends))
        if bends[start] < STRAIGHT and (end := _best_cut(np.roll(piece, -start), math.pi - bends[start])):
            piece = piece[start:] + piece[:start]
            waiting += [piece[: end + 1], piece[end:] + piece[:1]]
        else:
            parts.append(piece)
    return parts


def _best_cut(ring: np.ndarray, angle: float) -> int:
    """The corner to cut to from the first, whose inner `angle` is flat or more. 0 if there is none."""
    spokes, ends = ring[2:-1] - ring[0], np.arange(2, len(ring) - 1)
    bearings = np.angle(spokes / (ring[1] - ring[0])) % math.tau
    blocked = _meets_sides(np.full(len(ends), ring[0]), ring[ends], ring)
    blocked[:, [0, -1]] = blocked[ends - 2, ends] = blocked[ends - 2, ends - 1] = False
    clear = ~blocked.any(axis=1) & (bearings > STRAIGHT) & (bearings < angle - STRAIGHT)
    costs = np.abs(spokes) / np.maximum(np.cos((bearings - angle / 2) * math.pi / angle), 1e-9) ** 2
    return int(ends[clear][costs[clear].argmin()]) if clear.any() else 0  # short, and near the bisector


def _meets_sides(starts: np.ndarray, ends: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Which of some segments cross or touch which sides of a polygon: (segments, sides)."""
    ours, theirs = (starts[:, None], ends[:, None]), (ring, np.roll(ring, -1))
    crossing, touching, slack = True, False, TOUCHING * np.abs(ring - ring[0]).max()
    for (a, b), points in ((ours, theirs), (theirs, ours)):
        one, other = ((point - a) / (b - a) for point in points)  # the segment now runs from 0 to 1
        crossing &= (one.imag * other.imag < 0) & (np.abs(one.imag - other.imag) * np.abs(b - a) > slack)
        for point in (one, other):
            touching |= np.abs(point - point.real.clip(0, 1)) * np.abs(b - a) <= slack
    return np.asarray(crossing | touching)
