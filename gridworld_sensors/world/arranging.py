"""Moving bodies that chance has placed, when a map or a new size leaves them in the way or out of reach."""

from typing import TYPE_CHECKING

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record, ShapeTables
from gridworld_sensors.geometry.broad_phase import NODE, bounds, insert, scrambling_stride, search
from gridworld_sensors.geometry.contact import manifold
from gridworld_sensors.physics.traits import model_of
from gridworld_sensors.world.batch import Draft
from gridworld_sensors.world.maps import WALL, TileGrid, look_up_areas
from gridworld_sensors.world.placement import scatter

if TYPE_CHECKING:
    from gridworld_sensors.world.world import World

ATTEMPTS = 32  # at laying out one world, as the first bodies can leave the last no room
_SLACK = 1e-9  # a share of a body's size


def no_room(tag: str, mapped: bool = False) -> ValueError:
    space = "the map's free floor" if mapped else "the arena"
    return ValueError(
        f"found no room for body {tag!r}: {space}, or the body's region, is too small. Enlarge it, or use "
        "fewer or smaller bodies."
    )


def arrange(world: "World", draft: Draft, changed: np.ndarray | None, stream: str) -> None:
    """Find places for the lost bodies, and for those that are out of reach or that `changed` ones crowd.

    `changed` is (worlds, bodies). Only what chance placed is moved, and of that no more than need be.
    What finds no room stays lost.
    """
    loose, moving = world.alive & (world.records["position"] == draft.drawn), draft.lost & ~world.alive
    if changed is not None and np.count_nonzero(loose):
        tree = np.empty(world.count, NODE)
        _mark_crowded(world.records, world.shapes[:], world.traits, loose, changed, tree, moving)
    loose |= moving
    for attempt in range(ATTEMPTS):
        if not np.count_nonzero(moving):
            break
        slots = np.flatnonzero(moving.any(axis=0))
        slots = slots[np.argsort(-world.scene.layout.model.hulls["area"][slots], kind="stable")]
        _move(world, slots, moving.take(slots, axis=1), f"{stream} {attempt}")
        draft.drawn[moving] = world.records["position"][moving]
        draft.lost[moving] = ~world.alive[moving]
        moving = loose & (moving & ~world.alive).any(axis=1, keepdims=True)  # these worlds start over
    if world.scene.layout.grid and np.count_nonzero(loose):
        bring_into_reach(world, world.scene.layout.grid, loose, f"{stream} in reach")


def bring_into_reach(world: "World", grid: TileGrid, movable: np.ndarray, stream: str) -> None:
    """Move the `movable` bodies, (worlds, bodies), to floor that an agent can walk to, if there is room."""
    slots = np.flatnonzero(movable.any(axis=0))
    apart = movable[:, slots] & (
        _areas_at(world, grid, slots) != _areas_at(world, grid, np.zeros(1, np.int64))
    )
    for index in np.flatnonzero(apart.any(axis=1) | movable[:, 0] | ~world.alive[:, 0] & movable.any(axis=1)):
        areas = world.tables.own["areas"][world.shapes.rows[index]]
        if areas.max() < 2:
            continue
        one, free = world.part(slice(index, index + 1)), movable[index] & world.alive[index]
        living = np.flatnonzero(one.agents.alive)
        anchors = living[~free[living]]
        if len(living) and not len(anchors):  # the first agent goes to the largest area, and the rest follow
            anchors, free[living[0]] = living[:1], False
            _gather(one, grid, anchors, [int(np.bincount(areas[areas > WALL]).argmax())], stream)
        homes = [area for area in _areas_at(one, grid, anchors)[0].tolist() if area > WALL]
        _gather(one, grid, np.flatnonzero(free), homes, stream)


def require_off_walls(world: "World", grid: TileGrid) -> None:
    slots = world.scene.layout.dynamic
    buried = world.alive.take(slots, axis=1) & (_areas_at(world, grid, slots) == WALL)
    if np.count_nonzero(buried):
        index, k = np.argwhere(buried)[0]
        x, y = world.position[index, slots[k]]
        raise ValueError(
            f"the map leaves no room for body {world.scene.layout.tag_of(slots[k])!r}: it has a wall at "
            f"({x:g}, {y:g}), where the body was put"
        )


def _areas_at(world: "World", grid: TileGrid, slots: np.ndarray) -> np.ndarray:
    """The area of the map that each of some bodies is in: (worlds, slots)."""
    found = np.empty((len(world.records), len(slots)), np.int32)
    look_up_areas(world.records, slots, world.tables.own["areas"], world.shapes.rows, grid.side, found)
    return found


def _gather(world: "World", grid: TileGrid, slots: np.ndarray, homes: list[int], stream: str) -> None:
    """Try each body of one world that is in none of some areas on their tiles within its region."""
    strays = slots[~np.isin(_areas_at(world, grid, slots)[0], homes)]
    if not len(strays):
        return
    tiles = np.isin(world.tables.own["areas"][world.shapes.rows[0]], homes).nonzero()
    centres, traits = grid.centres(*tiles)[:, None].view(float), world.scene.layout.model.traits
    for slot in strays:
        low, high = (np.array([corner.real, corner.imag]) for corner in traits[["low", "high"]][slot])
        near = centres[((low - grid.side / 2 < centres) & (centres < high + grid.side / 2)).all(axis=1)]
        span, before = world.shapes_of(0).hulls["reach"][slot] + grid.side / 2, world.records[:, slot].copy()
        alone = np.array([slot])
        for attempt, luck in enumerate(world.random(f"{stream} {slot}", ATTEMPTS if len(near) else 0)[0]):
            start = np.maximum(np.minimum(near[int(luck * len(near))] - span, high - 2 * span), low)
            region = complex(*start), complex(*np.minimum(start + 2 * span, high))
            _move(world, alone, np.ones((1, 1), bool), f"{stream} {slot} {attempt}", region)
            if world.alive[0, slot] and _areas_at(world, grid, alone).item() in homes:
                break
            world.records[:, slot] = before
        if world.draft:
            world.draft.drawn[0, slot] = world.records["position"][0, slot]


def _move(
    world: "World",
    slots: np.ndarray,
    wanted: np.ndarray,
    stream: str,
    region: tuple[complex, complex] | None = None,
) -> None:
    """Draw new places for some bodies, and keep all else that a task may have set."""
    layout, kept = world.scene.layout, world.records.take(slots, axis=1)
    scatter(world, slots, wanted, stream, region)
    placed, hulls = world.records.take(slots, axis=1), layout.model.hulls[slots]
    turned = layout.model.traits["any_angle"][slots] & (hulls["last"] - hulls["first"] > 1)  # to fit
    kept["position"], kept["alive"] = placed["position"], placed["alive"]
    kept["angle"][:, turned] = placed["angle"][:, turned]
    world.records[:, slots] = kept


@helper
def _sticks_out(low: complex, high: complex, traits: Record, slack: float) -> bool:
    """Whether a box is over the edge of a body's region."""
    below, above = traits.low - low, high - traits.high
    return max(below.real, below.imag, above.real, above.imag) > slack


@kernel
def _mark_crowded(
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
                gap = manifold(bodies[slot], model.hulls[slot], body, hull, model.corners).gap
                crowded[world, slot] |= gap < least - _SLACK * hull.reach
