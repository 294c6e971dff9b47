"""Respawning one body of one world, and the kernel that places many."""

from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel, routine
from gridworld_sensors.geometry.arrays import ShapeTables, row_of
from gridworld_sensors.geometry.broad_phase import bounds, insert, scrambling_stride
from gridworld_sensors.physics.traits import Model, model_of
from gridworld_sensors.world.placement import reach as reaching
from gridworld_sensors.world.placement.reach import Reach, Search, Stray
from gridworld_sensors.world.placement.scatter import find_place
from gridworld_sensors.world.randomness import stream_number, stream_of

FEW = 64  # to place so few bodies, looking at every other costs less than building a tree of them
NO_TREE = -1
RESPAWN = stream_number("respawn")


class Ground(NamedTuple):
    """A batch of worlds, as placing sees it."""

    records: np.ndarray
    episodes: np.ndarray
    shapes: ShapeTables
    traits: np.ndarray
    start: np.ndarray  # (bodies,) the records as the scene declares them
    tree: np.ndarray  # (bodies,) of NODE: scratch space


class Leash(NamedTuple):
    """What keeps a respawned body in reach. A scene in which all is in reach has None instead."""

    reach: Reach
    search: Search
    streams: np.ndarray  # each slot's `trial_streams`


@routine
def respawn(ground: Ground, leash: Leash | None, world: int, slot: int, size: int) -> None:
    """Start one body afresh at a free place of its region, in reach. If there is none, it is left out.

    `Placer.arguments` gives the first two. `size` is NO_TREE, or that of a tree of all living bodies.
    """
    bodies, model = ground.records[world], model_of(ground.shapes, ground.traits, world)
    bodies[slot] = ground.start[slot]
    region = model.traits[slot].low, model.traits[slot].high
    find_place(bodies, slot, model, region, stream_of(ground.episodes[world], RESPAWN), ground.tree, size)
    if leash is not None:
        _keep_in_reach(ground, leash, world, slot, size)


@helper
def _keep_in_reach(ground: Ground, leash: Leash, world: int, slot: int, size: int) -> None:
    reach, search, streams = leash
    bodies, model = ground.records[world], model_of(ground.shapes, ground.traits, world)
    body, areas = bodies[slot], reach.areas[row_of(reach.areas, ground.shapes.rows, world)]
    if slot < reach.agents:
        placed, body.alive = body.alive, False
        known = reaching.mark_starts(bodies, model, reach, areas, search)
        body.alive = placed
    else:
        if len(reach.changing.slots):
            reaching.split_areas(bodies, model, reach, search)
            areas = search.areas
        known = reaching.mark_homes(bodies, model, reach, areas, search.homes)
    if not known or search.homes[reaching.area_of(bodies, slot, model, reach, areas)]:
        return
    count = reaching.list_cells(model.traits[slot], reach.grid, areas, search)
    stray, episode = Stray(slot, streams[slot % len(streams)], search.cells[:count]), ground.episodes[world]
    if not reaching.move_home(bodies, episode, model, stray, reach, areas, search.homes, ground.tree, size):
        body.alive &= reach.optional[slot] or slot < reach.agents


@helper
def _enter(bodies: np.ndarray, slot: int, model: Model, tree: np.ndarray, size: int) -> int:
    low, high = bounds(bodies[slot], model.hulls[slot], model.corners, 0.0)
    return insert(tree, size, slot, low, high)


@kernel
def place_bodies(
    ground: Ground,
    leash: Leash | None,
    slots: np.ndarray,
    wanted: np.ndarray,
    stream: np.uint64,
    give_up: bool,
) -> int:
    """Take out each `slots[k]` where `wanted[world, k]`, and then find them places in turn.

    With the stream RESPAWN they are respawned, and with any other they change only in place and angle. A body
    with no space is left out, and with `give_up` so are the rest of its world's. Returns such a slot, or -1.
    """
    homeless, tree = -1, ground.tree
    for world in range(len(ground.records)):
        bodies, count = ground.records[world], 0
        for k in range(len(slots)):
            if wanted[world, k]:
                bodies[slots[k]].alive = False
                count += 1
        if not count:
            continue
        model, size = model_of(ground.shapes, ground.traits, world), NO_TREE
        if count > FEW:
            stride, size = scrambling_stride(len(bodies)), 0
            for k in range(len(bodies)):
                if bodies[k * stride % len(bodies)].alive:
                    size = _enter(bodies, k * stride % len(bodies), model, tree, size)
        for k, slot in enumerate(slots):
            if not wanted[world, k]:
                continue
            if stream == RESPAWN:
                respawn(ground, leash, world, slot, size)
            else:
                region = model.traits[slot].low, model.traits[slot].high
                find_place(bodies, slot, model, region, stream_of(ground.episodes[world], stream), tree, size)
            if not bodies[slot].alive:
                homeless = slot
                if give_up:
                    break
            elif size != NO_TREE:
                size = _enter(bodies, slot, model, tree, size)
    return homeless
