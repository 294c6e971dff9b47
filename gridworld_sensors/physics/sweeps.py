"""Continuous collision detection: what happens along the paths of one substep, and not only at their ends.

On a path a body's centre of mass goes straight, and the body turns at a steady rate.
"""

import math

import numpy as np

from gridworld_sensors.compiling import helper, routine
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.contact import Placed, between
from gridworld_sensors.geometry.distance import is_round
from gridworld_sensors.geometry.vectors import dot, rotation, scaled
from gridworld_sensors.physics.pairs import parts_of
from gridworld_sensors.physics.traits import Model

SAMPLES = 1024  # of one path. A pair that needs more stays so close for so long that it counts as meeting
DENT = 1 / 8  # how deep a body may go into a static one, as a share of the smaller reach


@helper
def closing(normal: complex, a: Record, b: Record) -> float:
    """The most that two movers' paths can take from their gap along a direction."""
    return dot(a.travel - b.travel, normal) + abs(a.turn) * a.rim + abs(b.turn) * b.rim


@helper
def _along(
    slot: int, mover: Record, share: float, bodies: np.ndarray, model: Model
) -> tuple[complex, complex]:
    """A body's position and axes after a share of its path."""
    body, hull = bodies[slot], model.hulls[slot]
    position = body.position + scaled(mover.travel, share)
    if is_round(hull) and not mover.rim:
        return position, 1 + 0j
    axes, centre = rotation(body.angle + mover.turn * share), model.traits[slot].centre
    return position + centre * (rotation(body.angle) - axes) if centre != 0 else position, axes


@routine
def _advance_to(
    level: float, tolerance: float, pair: Record, movers: np.ndarray, bodies: np.ndarray, model: Model
) -> float:
    """Conservative advancement: skip ahead as far as the gap cannot fall below `level - tolerance`."""
    a, b, share = movers[pair.i], movers[pair.j], 0.0
    ours, theirs = parts_of(pair, model)
    for _ in range(SAMPLES):
        position, axes = _along(pair.a, a, share, bodies, model)
        one = Placed(position, axes, ours)
        position, axes = _along(pair.b, b, share, bodies, model)
        found = between(one, Placed(position, axes, theirs), model.corners)
        spare, rate = found.gap - pair.skin - level, closing(found.normal, a, b)
        if spare < 0:
            break
        if not rate * (1 - share) > spare:
            return math.inf
        share = min(share + (spare + tolerance) / rate, 1.0)
    return share


@helper
def time_of_impact(
    level: float, tolerance: float, pair: Record, movers: np.ndarray, bodies: np.ndarray, model: Model
) -> float:
    """The share of the substep after which a pair's gap is below `level`, or infinity.

    Until then, it is never below `level - tolerance`.
    """
    if pair.gap - max(closing(pair.normal, movers[pair.i], movers[pair.j]), 0.0) >= level:
        return math.inf
    return _advance_to(level, tolerance, pair, movers, bodies, model)


@helper
def _cut_short(mover: Record, body: Record, share: float, jammed: bool) -> None:
    mover.travel = scaled(mover.travel, share)
    mover.turn *= share if mover.rim else 1.0
    if jammed:  # slower, its path is straighter, and the solver's answer holds
        body.velocity, body.spin = scaled(body.velocity, 0.5), body.spin * (0.5 if mover.rim else 1.0)


@helper
def stop_tunnelling(pair: Record, movers: np.ndarray, bodies: np.ndarray, model: Model) -> None:
    """If the paths of a solid pair go too deep, end them where they meet. The next substep has the impact.

    The solver knows only the points that are nearest now, takes their paths for straight, and may not
    converge. A path that is cut short is still clear of every static body that it was clear of.
    """
    a, b = movers[pair.i], movers[pair.j]
    deepest = min(pair.depth / 2, pair.reach * (DENT if pair.static else 0.5))
    if pair.gap < -1.5 * deepest or not (pair.static or a.rim or b.rim):
        return  # it was put there and must be free to leave, or these are circles in a crowd
    level = min(-deepest, pair.gap - 1e-9 * deepest)
    share = time_of_impact(level, deepest / 8, pair, movers, bodies, model)
    if share > 1:
        return
    jammed = pair.gap < -deepest / 2
    if jammed:
        share = 0.0
    else:
        share = min(
            share, _advance_to(min(pair.gap, 0.0) - deepest / 8, deepest / 8, pair, movers, bodies, model)
        )
    pair.stopped = True
    _cut_short(a, bodies[a.slot], share, jammed)
    if pair.j:
        _cut_short(b, bodies[b.slot], share, jammed)


@helper
def meets_on_the_way(pair: Record, movers: np.ndarray, bodies: np.ndarray, model: Model) -> bool:
    """Whether a pair goes into overlap by more than a graze. Bodies that only leave each other do not."""
    return time_of_impact(min(pair.gap, 0.0) - pair.play, pair.play / 4, pair, movers, bodies, model) <= 1
