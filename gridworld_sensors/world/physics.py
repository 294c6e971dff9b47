"""One step of every world, all substeps in one call."""

from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import NONE, Record, ShapeTables
from gridworld_sensors.geometry.contact import Manifold, against_face
from gridworld_sensors.world.ghosts import admit_hits, clear_suspects, leave_out_suspects
from gridworld_sensors.world.movers import (
    accelerate,
    find_movers,
    limit_speed,
    move,
    plan,
    restore_velocities,
    start_over,
)
from gridworld_sensors.world.pairs import find_pairs, measure
from gridworld_sensors.world.solver import TOLERANCE, prepare, rebound, solve
from gridworld_sensors.world.sweeps import closing, meets_on_the_way, stop_tunnelling
from gridworld_sensors.world.traits import Model, Settings, model_of


class Pace(NamedTuple):
    h: float  # the seconds in a substep
    substeps: int
    max_speed: float


class Workspace(NamedTuple):
    movers: np.ndarray  # of MOVER: one for each body that can move, and one more
    tree: np.ndarray  # of NODE: one for each body that can move
    pairs: np.ndarray  # of PAIR
    points: np.ndarray  # of POINT: two for each pair
    contacts: np.ndarray  # (rows, 3): the world and the slots of each pair that touched


@helper
def _find_near(pairs: np.ndarray, bodies: np.ndarray, model: Model, h: float) -> float:
    """Mark the solid pairs that may touch in this substep. Returns the tolerance that the smallest needs."""
    tolerance = TOLERANCE
    for p in range(len(pairs)):
        pair = pairs[p]
        if pair.solid and not pair.measured and pair.gap < pair.stride + pair.slop:
            measure(pair, bodies, model)
        pair.near = pair.solid and pair.gap < pair.stride + pair.slop
        pair.pushed, pair.left_out, pair.stopped, pair.face = False, False, False, NONE
        if pair.near:
            pair.touched |= pair.gap < pair.slop
            tolerance = min(tolerance, pair.slop / (10 * h))
    return tolerance


@helper
def _manifold_of(pair: Record, bodies: np.ndarray, model: Model) -> Manifold:
    if pair.face == NONE:
        points, gaps = (pair.points[0], pair.points[1]), (pair.gaps[0], pair.gaps[1])
        return Manifold(pair.gap, pair.normal, pair.point_count, points, gaps)
    forms, corners = model.forms, model.corners
    return against_face(
        bodies[pair.a], forms[pair.a], bodies[pair.b], forms[pair.b], corners[pair.face], corners
    )


@helper
def _find_points(
    pairs: np.ndarray, bodies: np.ndarray, model: Model, h: float, points: np.ndarray
) -> tuple[int, int]:
    """The points for the solver, with those on static bodies last. Returns where they start and end."""
    free = count = 0
    for static in (False, True):
        free = count
        for p in range(len(pairs)):
            pair = pairs[p]
            if not pair.near or pair.left_out or pair.static != static:
                continue
            found = _manifold_of(pair, bodies, model)
            for k in range(found.size):
                if found.gaps[k] - pair.skin < pair.stride:
                    point = points[count]
                    point.pair, point.normal = p, found.normal
                    prepare(point, pair, found.points[k], found.gaps[k] - pair.skin, bodies, model.traits, h)
                    count += 1
    return free, count


@helper
def _substep(
    bodies: np.ndarray,
    drive: np.ndarray,
    model: Model,
    settings: Settings,
    movers: np.ndarray,
    pairs: np.ndarray,
    points: np.ndarray,
) -> None:
    tolerance = _find_near(pairs, bodies, model, settings.h)
    trial, cleared = 0, False
    while True:  # once, unless a push may be a ghost
        free, count = _find_points(pairs, bodies, model, settings.h, points)
        accelerate(movers, bodies, drive, model, settings)
        solve(points[:free], points[free:count], movers, bodies, model.traits, settings.h, tolerance)
        plan(movers, bodies, settings)
        if trial == 0:
            if not leave_out_suspects(points[:count], pairs, bodies, model):
                break
        elif cleared or not admit_hits(pairs, trial, movers, bodies, model):
            break
        else:
            cleared = clear_suspects(pairs)
        restore_velocities(movers, bodies)
        trial += 1

    for static in (True, False):
        for p in range(len(pairs)):
            if pairs[p].near and pairs[p].static == static:
                stop_tunnelling(pairs[p], movers, bodies, model)
    for k in range(count):
        pairs[points[k].pair].touched |= points[k].push > 0
    for p in range(len(pairs)):
        pairs[p].touched = pairs[p].touched or meets_on_the_way(pairs[p], movers, bodies, model)

    move(movers, bodies, model.traits)
    rebound(points[:count], bodies, model.traits, tolerance)
    for p in range(len(pairs)):
        pair, a, b = pairs[p], movers[pairs[p].i], movers[pairs[p].j]
        if a.moved or b.moved:
            pair.gap, pair.measured = pair.gap - closing(pair.normal, a, b), False
        if (pair.stopped or not pair.solid) and not pair.touched and pair.gap < pair.slop:
            if not pair.measured:
                measure(pair, bodies, model)
            pair.touched = pair.gap < (pair.slop if pair.solid else -pair.skin)


@helper
def _age(bodies: np.ndarray) -> None:
    """Count down lifetimes. A body whose last step was behind it took no part in this one, and now goes."""
    for slot in range(len(bodies)):
        body = bodies[slot]
        if body.lifetime >= 0:
            body.alive &= body.lifetime > 0
            body.lifetime -= 1


@kernel
def advance(
    worlds: np.ndarray,
    episodes: np.ndarray,
    drive: np.ndarray,
    tables: ShapeTables,
    traits: np.ndarray,
    ignores: np.ndarray,
    settings: Settings,
    workspace: Workspace,
    first: int,
    touches: int,
) -> tuple[int, int]:
    """Step `worlds[first:]` under `drive`, which is (worlds, agents, 2 or 3): forward, turn left, go left.

    The pairs that touched join the `touches` rows that the workspace's contacts start with. If the workspace
    is too small, this stops before the world that did not fit. Returns the new `first` and `touches`.
    """
    settings, workspace = Settings(*settings), Workspace(*workspace)
    for world in range(first, len(worlds)):
        bodies, model = worlds[world], model_of(tables, traits, world)
        movers = workspace.movers[: find_movers(bodies, drive[world], model, settings, workspace.movers)]
        while True:  # once, unless a knock sends a body further than its pairs were found for
            count = find_pairs(bodies, movers, model, ignores, settings, workspace.tree, workspace.pairs)
            if count < 0 or touches + count > len(workspace.contacts):
                return world, touches
            pairs = workspace.pairs[:count]
            for _ in range(settings.substeps):
                _substep(bodies, drive[world], model, settings, movers, pairs, workspace.points)
            if not start_over(movers, bodies):
                break
        for m in range(1, len(movers)):  # a light body can rebound from a heavy one faster than the limit
            limit_speed(movers[m], bodies[movers[m].slot], settings.max_speed)
        _age(bodies)
        episodes[world].steps += 1
        for p in range(count):
            if pairs[p].touched:
                row = workspace.contacts[touches]
                row[0], row[1], row[2] = world, pairs[p].a, pairs[p].b
                touches += 1
    return len(worlds), touches


@kernel
def tabulate_contacts(contacts: np.ndarray, first_row: int, first_column: int, table: np.ndarray) -> None:
    """Mark contacts in `table`, which is (worlds, rows, columns) over two ranges of slots."""
    for k in range(len(contacts)):
        world, one, other = contacts[k, 0], contacts[k, 1], contacts[k, 2]
        for a, b in ((one, other), (other, one)):
            if 0 <= a - first_row < table.shape[1] and 0 <= b - first_column < table.shape[2]:
                table[world, a - first_row, b - first_column] = True
