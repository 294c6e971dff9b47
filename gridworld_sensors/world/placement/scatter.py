"""Finding a free place for one body, and finding the bodies whose places are no longer free."""

import math

import numpy as np

from gridworld_sensors.compiling import helper, kernel, routine
from gridworld_sensors.geometry.arrays import Record, ShapeTables
from gridworld_sensors.geometry.broad_phase import Bounds, bounds, insert, scrambling_stride, search
from gridworld_sensors.geometry.contact import closer_than
from gridworld_sensors.geometry.vectors import within
from gridworld_sensors.physics.traits import Model, model_of
from gridworld_sensors.world.randomness import uniform

TRIES = 1024  # for one body
_SLACK = 1e-9  # a share of a body's size


@helper
def _between(low: float, high: float, fraction: float) -> float:
    """A region too narrow for its body pins the body to its middle."""
    return low + (high - low) * (fraction if low < high else 0.5)


@helper
def _draw_place(
    body: Record, slot: int, model: Model, region: Bounds, stream: np.uint64, element: int
) -> None:
    """Put a body anywhere that keeps all of it in a region."""
    if model.traits[slot].any_angle:
        body.angle = (uniform(stream, element + 2) - 0.5) * math.tau
    body.position = 0j
    low, high = bounds(body, model.hulls[slot], model.corners, 0.0)
    low, high = region[0] - low, region[1] - high
    body.position = complex(
        _between(low.real, high.real, uniform(stream, element)),
        _between(low.imag, high.imag, uniform(stream, element + 1)),
    )


@helper
def _is_free(bodies: np.ndarray, slot: int, model: Model, tree: np.ndarray, size: int) -> bool:
    """Whether a body keeps its clearance from those in the tree, or with a `size` of -1 from all."""
    body, hull, clearance = bodies[slot], model.hulls[slot], model.traits[slot].clearance
    position, reach, count = body.position, hull.reach + clearance, 0
    if size >= 0:
        low, high = bounds(body, hull, model.corners, clearance + 1e-6 * hull.reach)
        count = search(tree, size, low, high)
    else:
        for k in range(len(bodies)):
            if bodies[k].alive & within(bodies[k].position - position, reach + model.hulls[k].reach):
                tree[count].found, count = k, count + 1
    for k in range(count):
        other, its_hull = bodies[tree[k].found], model.hulls[tree[k].found]
        close = within(other.position - position, reach + its_hull.reach) and not its_hull.decor
        if close and closer_than(clearance, body, hull, other, its_hull, model.corners):
            return False
    return True


@routine
def find_place(
    bodies: np.ndarray,
    slot: int,
    model: Model,
    region: Bounds,
    stream: np.uint64,
    tree: np.ndarray,
    size: int,
) -> None:
    """Draw places in a region until one is free, as all are for decor. Without one the body is not alive."""
    body = bodies[slot]
    body.alive = False
    for attempt in range(TRIES):
        _draw_place(body, slot, model, region, stream, 3 * (slot * TRIES + attempt))
        if model.hulls[slot].decor or _is_free(bodies, slot, model, tree, size):
            body.alive = True
            return


@helper
def _sticks_out(low: complex, high: complex, traits: Record, slack: float) -> bool:
    """Whether a box is over the edge of a body's region."""
    below, above = traits.low - low, high - traits.high
    return max(below.real, below.imag, above.real, above.imag) > slack


@kernel
def mark_crowded(
    worlds: np.ndarray,
    tables: ShapeTables,
    traits: np.ndarray,
    loose: np.ndarray,
    changed: np.ndarray,
    tree: np.ndarray,
    crowded: np.ndarray,
) -> None:
    """Mark the loose bodies that have outgrown their region, or lost their clearance through a change."""
    for world in range(len(worlds)):
        bodies, model, size = worlds[world], model_of(tables, traits, world), 0
        stride = scrambling_stride(len(bodies))
        for k in range(len(bodies)):
            slot = k * stride % len(bodies)
            if loose[world, slot]:
                hull = model.hulls[slot]
                low, high = bounds(bodies[slot], hull, model.corners, 0.0)
                if changed[world, slot] and _sticks_out(low, high, model.traits[slot], _SLACK * hull.reach):
                    crowded[world, slot] = True
                elif not hull.decor:
                    margin = complex(model.traits[slot].clearance, model.traits[slot].clearance)
                    size = insert(tree, size, slot, low - margin, high + margin)
        for other in range(len(bodies)):
            body, hull = bodies[other], model.hulls[other]
            if not body.alive or hull.decor or crowded[world, other]:
                continue
            low, high = bounds(body, hull, model.corners, 0.0)
            for k in range(search(tree, size, low, high)):
                slot = tree[k].found
                if slot == other or not (changed[world, slot] or changed[world, other]):
                    continue
                least = model.traits[slot].clearance
                if loose[world, other]:  # the later of the two to be placed kept its own, and no more
                    least = min(least, model.traits[other].clearance)
                least -= _SLACK * hull.reach
                crowded[world, slot] |= closer_than(
                    least, bodies[slot], model.hulls[slot], body, hull, model.corners
                )
