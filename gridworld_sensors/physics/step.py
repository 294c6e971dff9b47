"""One step of every world, all substeps in one call."""

from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import NONE, Record, ShapeTables
from gridworld_sensors.geometry.broad_phase import NODE
from gridworld_sensors.geometry.contact import Manifold, against_face
from gridworld_sensors.physics.ghosts import acquit, admit_hits, find_suspects, isolate_suspects
from gridworld_sensors.physics.movers import (
    MOVER,
    accelerate,
    find_movers,
    limit_speed,
    move,
    plan,
    start_over,
    unhinder,
)
from gridworld_sensors.physics.pairs import CANDIDATE, PAIR, find_candidates, find_pairs, measure, parts_of
from gridworld_sensors.physics.solver import POINT, TOLERANCE, prepare, rebound, solve
from gridworld_sensors.physics.sweeps import closing, meets_on_the_way, stop_tunnelling
from gridworld_sensors.physics.traits import Model, Settings, model_of

WORLD, TOUCHES, WANTED = range(3)  # of a step's progress: the world in hand, the contacts, and its pairs


class Workspace(NamedTuple):
    walls: np.ndarray  # the scene's `fixed_tree`
    movers: np.ndarray  # of MOVER: one for each body that can move, and one more
    roots: np.ndarray  # three integers for each of those
    indices: np.ndarray  # one for each body
    tree: np.ndarray  # of NODE: one for each body
    candidates: np.ndarray  # of CANDIDATE: one for each pair
    pairs: np.ndarray  # of PAIR
    near: np.ndarray  # an integer for each pair
    points: np.ndarray  # of POINT: four for each pair
    contacts: np.ndarray  # (rows, 3): the world and the slots of each pair that touched


def workspace_for(bodies: int, mobile: int, walls: np.ndarray, pairs: int, contacts: np.ndarray) -> Workspace:
    """Of a world's `bodies`, so many are `mobile`."""
    return Workspace(
        walls,
        np.zeros(mobile + 1, MOVER),
        np.empty(3 * (mobile + 1), np.int32),
        np.empty(bodies, np.uint32),
        np.empty(bodies, NODE),
        np.empty(pairs, CANDIDATE),
        np.empty(pairs, PAIR),
        np.empty(pairs, np.uint32),
        np.empty(4 * pairs, POINT),
        contacts,
    )


@helper
def _find_near(
    pairs: np.ndarray, movers: np.ndarray, bodies: np.ndarray, model: Model, h: float, near: np.ndarray
) -> tuple[int, float]:
    """List the solid pairs that may touch in this substep. Returns how many, and the tolerance they need."""
    count, tolerance = 0, TOLERANCE
    for p in range(len(pairs)):
        pair = pairs[p]
        if pair.solid and not pair.measured and pair.gap < pair.stride + pair.slop:
            measure(pair, bodies, model)
        pair.near, pair.stopped = pair.solid and pair.gap < pair.stride + pair.slop, False
        if pair.near:
            near[count], count = p, count + 1
            pair.pushed, pair.suspect, pair.left_out, pair.face = False, False, False, NONE
            pair.touched |= pair.gap < pair.slop
            movers[pair.i].neighbours += 1
            movers[pair.j].neighbours += int(pair.j > 0)
            tolerance = min(tolerance, pair.slop * (0.1 / h))
    return count, tolerance


@helper
def _manifold_of(pair: Record, bodies: np.ndarray, model: Model) -> Manifold:
    if pair.face == NONE:
        points, gaps = (pair.points[0], pair.points[1]), (pair.gaps[0], pair.gaps[1])
        return Manifold(pair.gap, pair.normal, pair.point_count, points, gaps)
    (ours, theirs), corners = parts_of(pair, model), model.corners
    return against_face(bodies[pair.a], ours, bodies[pair.b], theirs, corners[pair.face], corners)


@helper
def _find_points(
    near: np.ndarray,
    pairs: np.ndarray,
    movers: np.ndarray,
    bodies: np.ndarray,
    model: Model,
    h: float,
    points: np.ndarray,
) -> tuple[int, int]:
    """The points for the solver, with those on static bodies last. Returns where they start and end."""
    free = count = 0
    for static in (False, True):
        free = count
        for p in near:
            pair = pairs[p]
            if pair.left_out or pair.static != static:
                continue
            found = _manifold_of(pair, bodies, model)
            for k in range(found.size):
                gap = found.gaps[k] - pair.skin
                if gap < pair.stride:
                    point = points[count]
                    point.pair, point.normal = p, found.normal
                    prepare(point, pair, found.points[k], gap, movers, bodies, model.traits, h)
                    count += 1
    return free, count


@helper
def _resolve(
    near: np.ndarray,
    rows: np.ndarray,
    pairs: np.ndarray,
    movers: np.ndarray,
    bodies: np.ndarray,
    model: Model,
    settings: Settings,
    tolerance: float,
    points: np.ndarray,
) -> int:
    """Plan the paths of the movers in `rows`, as the `near` pairs allow. Returns the number of points."""
    trial, first, h = 0, 0, settings.h
    while True:  # once, unless a push may be a ghost. Later trials put their points after the first's
        unhinder(rows, movers, bodies)
        own = points[first:]
        free, count = _find_points(near, pairs, movers, bodies, model, h, own)
        solve(own[:free], own[free:count], rows, movers, bodies, model.traits, h, tolerance)
        suspicious = trial == 0 and find_suspects(own[:count], pairs, movers, bodies, model)
        for m in rows:
            plan(movers[m], bodies[movers[m].slot], settings)
        if suspicious:
            pair_count, mover_count = isolate_suspects(near, rows, pairs, movers, bodies, model)
            near, rows, first = near[:pair_count], rows[:mover_count], count
        elif trial == 0 or not admit_hits(near, pairs, trial, movers, bodies, model):
            for k in range(first):
                points[k].push *= not pairs[points[k].pair].suspect
            return first + count
        elif acquit(near, rows, pairs, movers, bodies, h):
            return first
        trial += 1


@helper
def _follow(pair: Record, movers: np.ndarray, bodies: np.ndarray, model: Model) -> None:
    """Bring a pair up to date with a move, and note a touch at its end that no push has told of."""
    a, b = movers[pair.i], movers[pair.j]
    if a.moved or b.moved:
        pair.gap, pair.measured = pair.gap - closing(pair.normal, a, b), False
    if (pair.stopped or not pair.solid) and not pair.touched and pair.gap < pair.slop:
        if not pair.measured:
            measure(pair, bodies, model)
        pair.touched = pair.gap < (pair.slop if pair.solid else -pair.skin)


@helper
def _substep(
    bodies: np.ndarray,
    drive: np.ndarray,
    model: Model,
    settings: Settings,
    movers: np.ndarray,
    pairs: np.ndarray,
    workspace: Workspace,
) -> None:
    count, tolerance = _find_near(pairs, movers, bodies, model, settings.h, workspace.near)
    near, points = workspace.near[:count], workspace.points[:0]
    rows = workspace.indices[: accelerate(movers, bodies, drive, model, settings, workspace.indices)]
    if len(rows):
        count = _resolve(near, rows, pairs, movers, bodies, model, settings, tolerance, workspace.points)
        points = workspace.points[:count]
        for k in range(count):
            pairs[points[k].pair].touched |= points[k].push > 0
        for static in (True, False):
            for p in range(len(pairs)):
                if pairs[p].near and pairs[p].static == static:
                    stop_tunnelling(pairs[p], movers, bodies, model)
    for p in range(len(pairs)):
        pairs[p].touched = pairs[p].touched or meets_on_the_way(pairs[p], movers, bodies, model)
    move(movers, bodies)
    if len(points):
        rebound(points, bodies, model.traits, tolerance)
    for p in range(len(pairs)):
        _follow(pairs[p], movers, bodies, model)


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
    resting: np.ndarray,
    tables: ShapeTables,
    traits: np.ndarray,
    ignores: np.ndarray,
    settings: Settings,
    workspace: Workspace,
    progress: np.ndarray,
) -> int:
    """Step all but the `resting` worlds under `drive`, (worlds, agents, 3): forward, turn left, go left.

    The pairs that touched go in the workspace's contacts. If the workspace is too small, this returns -1
    before the world that did not fit, and another call goes on from there. `progress` starts as zeros.
    """
    settings, workspace, touches = Settings(*settings), Workspace(*workspace), progress[TOUCHES]
    for world in range(progress[WORLD], len(worlds)):
        progress[WORLD] = world
        if resting[world]:
            continue
        bodies, model = worlds[world], model_of(tables, traits, world)
        movers = workspace.movers[
            : find_movers(bodies, drive[world], model, settings, workspace.movers, workspace.indices)
        ]
        while True:  # once, unless a knock sends a body further than its pairs were found for
            count, mortal = find_candidates(
                bodies,
                movers,
                model,
                ignores,
                settings,
                workspace.walls,
                workspace.indices,
                workspace.roots,
                workspace.tree,
                workspace.candidates,
            )
            if count > len(workspace.pairs) or touches + count > len(workspace.contacts):
                progress[WANTED] = count
                return -1
            candidates = workspace.candidates[:count]
            count = find_pairs(candidates, bodies, movers, model, ignores, settings, workspace.pairs)
            if count >= len(workspace.pairs):  # concave bodies may have several pairs
                progress[WANTED] = count + 1
                return -1
            pairs = workspace.pairs[:count]
            for _ in range(settings.substeps):
                _substep(bodies, drive[world], model, settings, movers, pairs, workspace)
            if not start_over(movers, bodies):
                break
        for m in range(1, len(movers)):  # a light body can rebound from a heavy one faster than the limit
            limit_speed(movers[m], bodies[movers[m].slot], settings.max_speed)
        if mortal:
            _age(bodies)
        episodes[world].steps += 1
        a = b = NONE
        for p in range(count):
            if pairs[p].touched and (pairs[p].a != a or pairs[p].b != b):  # once, however many parts touched
                row, a, b = workspace.contacts[touches], pairs[p].a, pairs[p].b
                row[0], row[1], row[2] = world, a, b
                touches += 1
        progress[TOUCHES] = touches
    return 0
