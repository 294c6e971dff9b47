"""The pairs of bodies that may touch in a step, and what is known of each."""

import math

import numpy as np

from gridworld_sensors.compiling import helper, record, routine
from gridworld_sensors.geometry.arrays import NONE, Part, Record, count_parts, part_of
from gridworld_sensors.geometry.box_grid import clear_grid, plant, search_grid
from gridworld_sensors.geometry.broad_phase import bounds, overlap, scrambling_stride
from gridworld_sensors.geometry.contact import manifold, parts_may_meet
from gridworld_sensors.geometry.fixed_tree import find_fixed, fixed_slots
from gridworld_sensors.geometry.teams import relation
from gridworld_sensors.geometry.vectors import clamp, dot, scaled
from gridworld_sensors.physics.traits import DYNAMIC, STATIC, Model, Settings

SLOP = 0.005  # the precision of a touch
RELATIVE_SLOP = 0.02  # or this share of the smaller body's reach, if that is less
SKIN = 0.001  # of the smaller reach: two bodies together count as at least this thick

# A body whose box meets a mover's, in that mover's linked list.
CANDIDATE = record(
    b=np.uint32,
    j=np.uint32,
    previous=np.int64,  # or NONE
    rank=np.int64,  # these two columns are the space in which one mover's candidates are sorted
    ranked=np.int64,
)

# Two bodies that may touch, or a convex part of each. Gaps are measured from the pair's skin.
PAIR = record(
    a=np.uint32,  # slots; a moves
    b=np.uint32,
    i=np.uint32,  # the rows of their leaders among the movers
    j=np.uint32,
    part_a=np.int32,
    part_b=np.int32,
    reach=float,  # the smaller of theirs
    slop=float,  # solid bodies touch when their gap is less
    skin=float,  # keeps apart bodies with no thickness, which could not tell their sides once they met
    depth=float,  # the overlap at which one is half way through the other, at the least
    play=float,  # the overlap that is left alone
    stride=float,  # the most that the gap can close in a substep
    gap=float,  # along `normal`. Unless `measured`, the true gap may be wider
    normal=complex,
    points=(complex, 2),  # the rest of the last manifold
    gaps=(float, 2),
    point_count=np.int64,
    first_hit=float,  # while it is left out, the share of the substep after which they meet
    face=np.int32,  # at a seam, the side of b that a slides on; else NONE
    measured=bool,  # whether the manifold is of the bodies where they are now
    solid=bool,
    static=bool,  # whether b is
    near=bool,  # whether it is solid and may touch in this substep
    pushed=bool,  # whether it pushed, with all near pairs in the solver
    suspect=bool,  # whether that push, or later any in its island, may be a ghost
    left_out=bool,  # of the solver
    stopped=bool,  # whether its paths were cut short in this substep
    touched=bool,
)


def ordering_grid(size: tuple[float, float], reaches: np.ndarray) -> tuple[float, int, int]:
    """The cell, columns and rows of a grid over the arena, with about one cell for each body.

    The solver's result depends a little on the order of a body's contacts. That order is: bodies larger than
    a cell, then cell by cell, and in each the highest slot first. No broad phase has a say in it.
    """
    count = len(reaches)
    cell = max(math.sqrt(size[0] * size[1] / count), float(np.sort(reaches)[count * 3 // 4]))
    return cell, min(math.ceil(size[0] / cell), count), min(math.ceil(size[1] / cell), count)


@helper
def _slop(reach: float) -> float:
    return min(SLOP, RELATIVE_SLOP * reach)


@helper
def _cell(body: Record, hull: Record, settings: Settings) -> int:
    """A body's cell of the ordering grid, from 1; or 0 if it is larger than a cell."""
    if hull.reach > settings.cell:
        return 0
    at = scaled(body.position, 1 / settings.cell)
    row = clamp(at.imag + settings.rows / 2, 0.0, settings.rows - 1.0)
    column = clamp(at.real + settings.columns / 2, 0.0, settings.columns - 1.0)
    return 1 + int(row) * settings.columns + int(column)


@helper
def _passes(a: int, b: int, bodies: np.ndarray, model: Model, ignores: np.ndarray) -> bool:
    """Whether body a passes through body b, with no touch."""
    row = model.traits[a].ignores
    if row and ignores[row, bodies[b].tag, relation(bodies[a], bodies[b])]:
        return True
    return bodies[a].owner == b or model.hulls[b].decor


@helper
def _passes_its_like(slot: int, bodies: np.ndarray, model: Model, ignores: np.ndarray) -> bool:
    """Whether a body passes through all that have its tag, whatever their teams."""
    row, tag = model.traits[slot].ignores, bodies[slot].tag
    return row > 0 and ignores[row, tag, 0] and ignores[row, tag, 1] and ignores[row, tag, 2]


@helper
def parts_of(pair: Record, model: Model) -> tuple[Part, Part]:
    hulls, corners = model.hulls, model.corners
    return part_of(hulls[pair.a], corners, pair.part_a), part_of(hulls[pair.b], corners, pair.part_b)


@helper
def _inradius(slot: int, part: Part, model: Model) -> float:
    """From a body's centre of mass, or the middle of a part, to the nearest point of its surface."""
    traits, least = model.traits[slot], math.inf
    centre = part.origin if model.hulls[slot].parts else traits.centre - traits.shift
    for k in range(part.first, part.last):
        least = min(least, dot(model.corners[k].point - centre, model.corners[k].normal))
    return least + part.radius


@helper
def measure(pair: Record, bodies: np.ndarray, model: Model) -> None:
    ours, theirs = parts_of(pair, model)
    found = manifold(bodies[pair.a], ours, bodies[pair.b], theirs, model.corners)
    pair.gap, pair.normal, pair.point_count = found.gap - pair.skin, found.normal, found.size
    pair.points[0], pair.points[1] = found.points
    pair.gaps[0], pair.gaps[1] = found.gaps
    pair.measured = True


@helper
def _describe(pair: Record, movers: np.ndarray, bodies: np.ndarray, model: Model, settings: Settings) -> bool:
    """Complete a pair whose slots, rows and parts are set. Returns whether it can touch in this step."""
    ours, theirs = parts_of(pair, model)
    pair.reach = min(ours.reach, theirs.reach)
    pair.slop = _slop(pair.reach)
    thickness = _inradius(pair.a, ours, model) + _inradius(pair.b, theirs, model)
    pair.depth = max(thickness, pair.slop / 2, SKIN * pair.reach)
    pair.skin, pair.play = pair.depth - thickness, min(pair.slop, pair.depth / 4)
    pair.stride = (movers[pair.i].expected + movers[pair.j].expected) * settings.h
    if model.hulls[pair.a].parts | model.hulls[pair.b].parts:
        span = pair.stride * settings.substeps + pair.slop + pair.skin
        if not parts_may_meet(bodies[pair.a], ours, bodies[pair.b], theirs, span):
            return False
    measure(pair, bodies, model)
    kind_a, kind_b = model.traits[pair.a].kind, model.traits[pair.b].kind
    pair.static, pair.touched = kind_b == STATIC, False
    pair.solid = pair.static or (kind_a == DYNAMIC and kind_b == DYNAMIC)
    return pair.gap < pair.stride * settings.substeps + pair.slop


@helper
def _sort(queue: np.ndarray) -> None:
    """Shell's sort of the columns `rank` and `ranked`."""
    step = 1
    while 9 * step < len(queue):
        step = 3 * step + 1
    while step:
        for k in range(step, len(queue)):
            hole, rank, ranked = k, queue[k].rank, queue[k].ranked
            while hole >= step and queue[hole - step].rank > rank:
                queue[hole].rank, queue[hole].ranked = queue[hole - step].rank, queue[hole - step].ranked
                hole -= step
            queue[hole].rank, queue[hole].ranked = rank, ranked
        step //= 3


@helper
def _propose(i: int, j: int, b: int, movers: np.ndarray, candidates: np.ndarray, count: int) -> int:
    """Count a candidate, and add it to mover i's list if it fits."""
    if count < len(candidates):
        candidates[count].b, candidates[count].j = b, j
        candidates[count].previous, movers[i].last_candidate = movers[i].last_candidate, count
    return count + 1


@routine
def _glance(
    bodies: np.ndarray, hulls: np.ndarray, walls: np.ndarray, low: complex, high: complex, slots: np.ndarray
) -> tuple[int, bool]:
    """List the living bodies that may reach into a box, but for the `walls`.

    Returns how many, and whether any body has a lifetime.
    """
    count, mortal, (start, stop) = 0, False, fixed_slots(walls, len(bodies))
    for first, last in ((0, start), (stop, len(bodies))):
        for slot in range(max(first, 0), last):  # so that no index needs a test for its sign
            body, reach = bodies[slot], complex(hulls[slot].reach, hulls[slot].reach)
            slots[count] = slot
            count += int(overlap(body.position - reach, body.position + reach, low, high) & body.alive)
            mortal |= body.lifetime >= 0
    return count, mortal


@helper
def find_candidates(
    bodies: np.ndarray,
    movers: np.ndarray,
    model: Model,
    ignores: np.ndarray,
    settings: Settings,
    walls: np.ndarray,
    slots: np.ndarray,
    roots: np.ndarray,
    tree: np.ndarray,
    candidates: np.ndarray,
) -> tuple[int, bool]:
    """The broad phase. Returns how many there are, fitting or not, and whether any body has a lifetime.

    Only the movers are filed, each looking first for those before it. The aloof ones lead, and so need not
    look. Then each other body looks for movers, which for most is one test against the box round them all.
    """
    moving, hulls, dt = len(movers) - 1, model.hulls, settings.h * settings.substeps
    swarm = NONE  # the tag of the aloof
    for m in range(1, len(movers)):
        mover, hull = movers[m], hulls[movers[m].slot]
        margin = mover.expected * dt + 2 * _slop(hull.reach) + SKIN * hull.reach
        mover.last_candidate, mover.aloof, tag = NONE, False, bodies[mover.slot].tag
        if _passes_its_like(mover.slot, bodies, model, ignores) and (swarm < 0 or swarm == tag):
            mover.aloof, swarm = True, tag
        mover.low, mover.high = bounds(bodies[mover.slot], hull, model.corners, margin)
    grid, stride, count, row, size = clear_grid(movers[1:], roots), scrambling_stride(moving), 0, 0, 0
    for looking in range(int(swarm < 0), 2):
        for _ in range(moving):
            row += stride - (moving if row + stride > moving else 0)
            if movers[row].aloof == looking:
                continue
            low, high = movers[row].low, movers[row].high
            for k in range(search_grid(grid, roots, tree, size, low, high) if looking else 0):
                i, j = min(row, int(tree[k].found)), max(row, int(tree[k].found))
                count = _propose(i, j, int(movers[j].slot), movers, candidates, count)
            plant(grid, roots, tree, size, row, low, high)
            size += 1
    close, mortal = _glance(bodies, hulls, walls, grid.low, grid.high, slots)
    upcoming = 1
    for slot in slots[: close if moving else 0]:
        while upcoming < moving and movers[upcoming].slot < slot:
            upcoming += 1
        if movers[upcoming].slot != slot and bodies[slot].lifetime != 0:
            low, high = bounds(bodies[slot], hulls[slot], model.corners, 0.0)
            if overlap(low, high, grid.low, grid.high):
                for k in range(search_grid(grid, roots, tree, moving, low, high)):
                    count = _propose(int(tree[k].found), 0, int(slot), movers, candidates, count)
    for m in range(1, len(movers) if len(walls) > 1 else 0):
        low, high = movers[m].low, movers[m].high
        for slot in slots[
            : find_fixed(walls, scaled(low + high, 0.5), 1 + 0j, scaled(high - low, 0.5), slots)
        ]:
            its_low, its_high = bounds(bodies[slot], hulls[slot], model.corners, 0.0)
            if bodies[slot].alive and overlap(low, high, its_low, its_high):
                count = _propose(m, 0, int(slot), movers, candidates, count)
    return count, mortal


@helper
def find_pairs(
    candidates: np.ndarray,
    bodies: np.ndarray,
    movers: np.ndarray,
    model: Model,
    ignores: np.ndarray,
    settings: Settings,
    pairs: np.ndarray,
) -> int:
    """Fill `pairs` with the candidates that can touch, in the solver's order.

    Returns how many there are, fitting or not.
    """
    count = 0
    for i in range(1, len(movers)):
        size, k = 0, movers[i].last_candidate
        while k != NONE:
            b = candidates[k].b
            rank = (_cell(bodies[b], model.hulls[b], settings) << 32) - int(b)
            candidates[size].rank, candidates[size].ranked = rank, k
            size, k = size + 1, candidates[k].previous
        _sort(candidates[:size])
        for turn in range(size):
            a, candidate = movers[i].slot, candidates[candidates[turn].ranked]
            b, rows = candidate.b, (movers[i].leader, movers[candidate.j].leader)
            if (
                rows[0] == rows[1]
                or _passes(a, b, bodies, model, ignores)
                or _passes(b, a, bodies, model, ignores)
            ):
                continue
            for ours in range(count_parts(model.hulls[a])):
                for theirs in range(count_parts(model.hulls[b])):
                    pair = pairs[min(count, len(pairs) - 1)]
                    pair.a, pair.b, pair.part_a, pair.part_b = a, b, ours, theirs
                    pair.i, pair.j = rows
                    count += _describe(pair, movers, bodies, model, settings)
    return count
