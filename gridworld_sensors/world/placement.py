"""Finding free places for bodies."""

import math

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record, ShapeTables
from gridworld_sensors.geometry.broad_phase import NODE, Bounds, bounds, insert, scrambling_stride, search
from gridworld_sensors.geometry.contact import manifold
from gridworld_sensors.geometry.vectors import within
from gridworld_sensors.physics.traits import Model, model_of
from gridworld_sensors.world.batch import Batch
from gridworld_sensors.world.randomness import stream_number, stream_of, uniform

TRIES = 1024  # for one body
FEW = 64  # to place so few bodies, looking at every other costs less than building a tree of them
_OWN_REGIONS = complex(math.nan), complex(math.nan)


def scatter(
    world: Batch,
    slots: np.ndarray,
    wanted: np.ndarray,
    stream: str,
    region: Bounds | None = None,
    give_up: bool = False,
) -> int:
    """Start `slots[k]` afresh at a free place where `wanted[:, k]`. Returns one with no room, or -1.

    `region` replaces the bodies' own. With `give_up`, a world stops at its first body with no room.
    """
    shared = world.shapes[:], world.traits, np.empty(world.count, NODE), world.scene.layout.start.records[0]
    region = (complex(region[0]), complex(region[1])) if region else _OWN_REGIONS
    return _scatter(
        world.records, world.episodes, *shared, slots, wanted, region, stream_number(stream), give_up
    )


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
        if close and manifold(body, hull, other, its_hull, model.corners).gap < clearance:
            return False
    return True


@helper
def _enter(bodies: np.ndarray, slot: int, model: Model, tree: np.ndarray, size: int) -> int:
    low, high = bounds(bodies[slot], model.hulls[slot], model.corners, 0.0)
    return insert(tree, size, slot, low, high)


@kernel
def _scatter(
    worlds: np.ndarray,
    episodes: np.ndarray,
    tables: ShapeTables,
    traits: np.ndarray,
    tree: np.ndarray,
    start: np.ndarray,
    slots: np.ndarray,
    wanted: np.ndarray,
    region: Bounds,
    number: np.uint64,
    give_up: bool,
) -> int:
    """Give `slots[k]` its `start` state, at a free place, in each world where `wanted[world, k]`.

    `region` replaces the bodies' own, unless it is NaN. A body that finds no room is left out; with
    `give_up`, so are the rest of its world's. Returns such a slot, or -1. Decor needs no room.
    """
    homeless = -1
    for world in range(len(worlds)):
        bodies, count = worlds[world], 0
        for k in range(len(slots)):
            if wanted[world, k]:
                bodies[slots[k]] = start[slots[k]]
                bodies[slots[k]].alive = False
                count += 1
        if not count:
            continue
        model, stream, size = model_of(tables, traits, world), stream_of(episodes[world], number), -1
        if count > FEW:
            stride, size = scrambling_stride(len(bodies)), 0
            for k in range(len(bodies)):
                if bodies[k * stride % len(bodies)].alive:
                    size = _enter(bodies, k * stride % len(bodies), model, tree, size)
        for k in range(len(slots)):
            if not wanted[world, k]:
                continue
            slot = slots[k]
            body, own = bodies[slot], (model.traits[slot].low, model.traits[slot].high)
            for attempt in range(TRIES):
                element = 3 * (slot * TRIES + attempt)
                _draw_place(body, slot, model, own if math.isnan(region[0].real) else region, stream, element)
                if model.hulls[slot].decor or _is_free(bodies, slot, model, tree, size):
                    body.alive = True
                    break
            if not body.alive:
                homeless = slot
                if give_up:
                    break
            elif size >= 0:
                size = _enter(bodies, slot, model, tree, size)
    return homeless
