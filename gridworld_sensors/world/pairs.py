"""The pairs of bodies that may touch in a step, and what is known of each."""

import math

import numpy as np

from gridworld_sensors.compiling import helper, record, routine
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.broad_phase import bounds, insert, overlap, scrambling_stride, search
from gridworld_sensors.geometry.contact import manifold
from gridworld_sensors.geometry.teams import relation
from gridworld_sensors.geometry.vectors import clamp, dot
from gridworld_sensors.world.traits import DYNAMIC, STATIC, Model, Settings

SLOP = 0.005  # the precision of a touch
RELATIVE_SLOP = 0.02  # or this share of the smaller body's reach, if that is less

# Gaps are measured from the pair's skin.
PAIR = record(
    a=np.int64,  # slots; a moves
    b=np.int64,
    i=np.int64,  # their rows among the movers
    j=np.int64,
    rank=np.int64,  # the solver takes pairs in this order
    size=float,  # the smaller reach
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
    left_out=bool,  # of the solver
    stopped=bool,  # whether its paths were cut short in this substep
    touched=bool,
)


def ordering_grid(size: tuple[float, float], reaches: np.ndarray) -> tuple[float, int, int]:
    """The cell, columns and rows of a grid over the arena, with about one cell for each body.

    The solver's result depends a little on the order of a body's contacts. That order is: bodies larger than
    a cell, then cell by cell, and in each the highest slot first. To change it would change trajectories.
    """
    count = len(reaches)
    cell = max(math.sqrt(size[0] * size[1] / count), float(np.sort(reaches)[count * 3 // 4]))
    return cell, min(math.ceil(size[0] / cell), count), min(math.ceil(size[1] / cell), count)


@helper
def _rank(pair: Record, b: Record, form: Record, settings: Settings) -> int:
    cell = 0
    if form.reach <= settings.cell:
        row = clamp(b.position.imag * (1 / settings.cell) + settings.rows / 2, 0.0, settings.rows - 1.0)
        column = clamp(
            b.position.real * (1 / settings.cell) + settings.columns / 2, 0.0, settings.columns - 1.0
        )
        cell = 1 + int(row) * settings.columns + int(column)
    return (pair.i << 46) + (cell << 23) - pair.b


@helper
def _passes(a: int, b: int, bodies: np.ndarray, model: Model, ignores: np.ndarray) -> bool:
    """Whether body a passes through body b, with no touch."""
    row = model.traits[a].ignores
    if row and ignores[row, bodies[b].tag, relation(bodies[a], bodies[b])]:
        return True
    return bodies[a].owner == b or model.forms[b].decor


@helper
def _inradius(slot: int, model: Model) -> float:
    """From a body's centre of mass to the nearest point of its surface."""
    form, least = model.forms[slot], math.inf
    for k in range(form.first, form.last):
        least = min(least, dot(model.corners[k].point - model.traits[slot].centre, model.corners[k].normal))
    return least + form.radius


@routine
def measure(pair: Record, bodies: np.ndarray, model: Model) -> None:
    found = manifold(bodies[pair.a], model.forms[pair.a], bodies[pair.b], model.forms[pair.b], model.corners)
    pair.gap, pair.normal, pair.point_count = found.gap - pair.skin, found.normal, found.size
    pair.points[0], pair.points[1] = found.points
    pair.gaps[0], pair.gaps[1] = found.gaps
    pair.measured = True


@helper
def _describe(pair: Record, movers: np.ndarray, bodies: np.ndarray, model: Model, settings: Settings) -> bool:
    """Complete a pair whose slots and rows are set. Returns whether it can touch in this step."""
    pair.size = min(model.forms[pair.a].reach, model.forms[pair.b].reach)
    pair.slop = min(SLOP, RELATIVE_SLOP * pair.size)
    thickness = _inradius(pair.a, model) + _inradius(pair.b, model)
    pair.depth = max(thickness, pair.slop / 2, pair.size / 1000)
    pair.skin, pair.play = pair.depth - thickness, min(pair.slop, pair.depth / 4)
    pair.stride = (movers[pair.i].expected + movers[pair.j].expected) * settings.h
    measure(pair, bodies, model)
    kind_a, kind_b = model.traits[pair.a].kind, model.traits[pair.b].kind
    pair.static, pair.touched = kind_b == STATIC, False
    pair.solid = pair.static or (kind_a == DYNAMIC and kind_b == DYNAMIC)
    pair.rank = _rank(pair, bodies[pair.b], model.forms[pair.b], settings)
    return pair.gap < pair.stride * settings.substeps + pair.slop


@helper
def _sort(pairs: np.ndarray, count: int) -> None:
    """Shell's sort, by rank. It uses `pairs[count]` as a spare."""
    step = 1
    while 9 * step < count:
        step = 3 * step + 1
    while step:
        for k in range(step, count):
            if pairs[k - step].rank > pairs[k].rank:
                pairs[count], hole = pairs[k], k
                while hole >= step and pairs[hole - step].rank > pairs[count].rank:
                    pairs[hole] = pairs[hole - step]
                    hole -= step
                pairs[hole] = pairs[count]
        step //= 3


@routine
def find_pairs(
    bodies: np.ndarray,
    movers: np.ndarray,
    model: Model,
    ignores: np.ndarray,
    settings: Settings,
    tree: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Fill `pairs`, in order of rank. Returns how many there are, or -1 if `pairs` is too short.

    Only the movers go into the tree, each looking first for those before it. Then each other body looks for
    movers, which for most is a single test against the box round them all.
    """
    moving, dt = len(movers) - 1, settings.h * settings.substeps
    stride, size, count, upcoming = scrambling_stride(moving), 0, 0, 1
    for turn in range(-moving, len(bodies) if moving else 0):
        if turn < 0:
            row = 1 + (turn + moving) * stride % moving
            slot = movers[row].slot
            margin = movers[row].expected * dt + 2 * RELATIVE_SLOP * model.forms[slot].reach
        elif upcoming <= moving and movers[upcoming].slot == turn:
            upcoming += 1
            continue
        else:
            row, slot, margin = 0, turn, 0.0
            body, reach = bodies[slot], complex(model.forms[slot].reach, model.forms[slot].reach)
            close = overlap(
                body.position - reach, body.position + reach, tree[0].branch_low, tree[0].branch_high
            )
            if not (close and body.alive and body.lifetime != 0):
                continue
        low, high = bounds(bodies[slot], model.forms[slot], model.corners, margin)
        for k in range(search(tree, size, low, high)):
            if count + 1 >= len(pairs):
                return -1
            pair, other = pairs[count], np.int64(tree[k].found)
            pair.i, pair.j = (row, other) if 0 < row < other else (other, row)
            pair.a, pair.b = movers[pair.i].slot, movers[pair.j].slot if row else slot
            if _passes(pair.a, pair.b, bodies, model, ignores) or _passes(
                pair.b, pair.a, bodies, model, ignores
            ):
                continue
            count += _describe(pair, movers, bodies, model, settings)
        if row:
            size = insert(tree, size, row, low, high)
    _sort(pairs, count)
    return count
