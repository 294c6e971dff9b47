"""Ghost contacts: pushes from bodies that are not in the way.

The solver keeps a body behind the plane that separates it from another, and a plane has no ends. So it
also turns a body that would have passed by, and one that slides over the seam between two static bodies.
When a push may be such a ghost, its island of bodies is solved again without the pairs that are still
apart, and these come back as the paths meet them. If all that pushed come back, the first answer was right.
"""

import numpy as np

from gridworld_sensors.compiling import helper, routine
from gridworld_sensors.geometry.arrays import NONE, Record
from gridworld_sensors.geometry.contact import against_face
from gridworld_sensors.geometry.distance import from_body
from gridworld_sensors.geometry.vectors import cross, dot, rotation, scaled
from gridworld_sensors.physics.pairs import parts_of
from gridworld_sensors.physics.sweeps import time_of_impact
from gridworld_sensors.physics.traits import Model

PARALLEL = 1 - 1e-9  # the least cosine between two directions that are the same
ONE_BY_ONE = 4  # the trials in which a body gets back only the first pair that it meets


@helper
def _past_the_end(pair: Record, b: Record, radius: float, side: Record) -> complex:
    """A point `slop` above a side of b, and just past the end of it that is nearer to the contact."""
    axes = rotation(b.angle)
    middle = (scaled(pair.points[0] + pair.points[1], 0.5) - b.position) * axes.conjugate()
    at_start = cross(side.normal, middle - side.point) < side.length / 2
    along = -pair.slop / 10 if at_start else side.length + pair.slop / 10
    return b.position + axes * (side.point + side.normal * complex(radius + pair.slop, along))


@routine
def _face_at_seam(pairs: np.ndarray, p: int, bodies: np.ndarray, model: Model) -> int:
    """The side of b that a is above, if they meet at an end of it where another static body carries it on.

    Otherwise NONE. That other body is at least as near to a as b is, so it is among a's near pairs.
    """
    pair, (ours, hull), first = pairs[p], parts_of(pairs[p], model), p
    while first and pairs[first - 1].a == pair.a:
        first -= 1
    for q in range(first, len(pairs)):
        other = pairs[q]
        if other.a != pair.a:
            break
        if q == p or not (other.static and other.near and other.gap < pair.gap + pair.reach / 10):
            continue
        a, b = bodies[pair.a], bodies[pair.b]
        for k in range(hull.first, hull.last):
            side = model.corners[k]
            outward = rotation(b.angle) * side.normal
            if -dot(outward, pair.normal) > PARALLEL:
                continue
            probe = _past_the_end(pair, b, hull.radius, side)
            normal, height = from_body(probe, bodies[other.b], parts_of(other, model)[1], model.corners)
            if dot(normal, outward) < PARALLEL or abs(height - pair.slop) > pair.slop / 100:
                continue
            if against_face(a, ours, b, hull, side, model.corners).gap > -pair.reach / 10:
                return k
    return NONE


@helper
def _plainly_hits(pair: Record, movers: np.ndarray, bodies: np.ndarray, model: Model) -> bool:
    """Whether the unhindered paths meet, of two bodies that nothing else can hinder."""
    for m in (pair.i, pair.j or pair.i):
        if movers[m].neighbours > 1 or movers[m].floor_friction:
            return False
    return time_of_impact(pair.slop, pair.slop / 4, pair, movers, bodies, model) <= 1


@helper
def find_suspects(
    points: np.ndarray, pairs: np.ndarray, movers: np.ndarray, bodies: np.ndarray, model: Model
) -> bool:
    """Mark the pairs that pushed, and those that may be ghosts. The paths must still be unhindered."""
    found = False
    for k in range(len(points)):
        pair = pairs[points[k].pair]
        if points[k].push > 0 and not pair.pushed:
            pair.pushed = True
            pair.suspect = pair.gap >= pair.slop and not _plainly_hits(pair, movers, bodies, model)
            if pair.static and not pair.suspect and movers[pair.i].neighbours > 1:
                pair.suspect = _face_at_seam(pairs, int(points[k].pair), bodies, model) != NONE
            found |= pair.suspect
    return found


@helper
def _island(movers: np.ndarray, row: int) -> int:
    """The mover that stands for all those that near pairs join to this one, by union-find."""
    while movers[row].island != row:
        movers[row].island = movers[movers[row].island].island
        row = movers[row].island
    return row


@routine
def isolate_suspects(
    near: np.ndarray,
    rows: np.ndarray,
    pairs: np.ndarray,
    movers: np.ndarray,
    bodies: np.ndarray,
    model: Model,
) -> tuple[int, int]:
    """Shorten the lists of pairs and movers to the islands that hold a suspect. Returns their lengths.

    In those, the first answer is set aside, the pairs that are apart are left out, and seams are smoothed.
    """
    for m in rows:
        movers[m].island, movers[m].suspect = m, False
    for p in near:
        if pairs[p].j:
            movers[_island(movers, pairs[p].i)].island = _island(movers, pairs[p].j)
    for p in near:
        movers[_island(movers, pairs[p].i)].suspect |= pairs[p].suspect
    pair_count = mover_count = 0
    for p in near:
        pair = pairs[p]
        pair.suspect = movers[_island(movers, pair.i)].suspect
        if pair.suspect:
            near[pair_count], pair_count, pair.left_out = p, pair_count + 1, pair.gap >= pair.slop
            if pair.static and movers[pair.i].neighbours > 1:
                pair.face = _face_at_seam(pairs, int(p), bodies, model)
    for m in rows:
        if movers[_island(movers, m)].suspect:
            rows[mover_count], mover_count = m, mover_count + 1
            body = bodies[movers[m].slot]
            movers[m].first_velocity, movers[m].first_spin = body.velocity, body.spin
    return pair_count, mover_count


@helper
def admit_hits(
    near: np.ndarray, pairs: np.ndarray, trial: int, movers: np.ndarray, bodies: np.ndarray, model: Model
) -> bool:
    """Bring back left-out pairs whose paths meet, and say whether there were any.

    A body's first hit goes first, since it may turn the body away from the others.
    """
    for p in near:
        movers[pairs[p].i].first_hit = movers[pairs[p].j].first_hit = 1.0
    for p in near:
        pair = pairs[p]
        if pair.left_out:
            pair.first_hit = time_of_impact(pair.slop, pair.slop / 4, pair, movers, bodies, model)
            for m in (pair.i, pair.j or pair.i):
                movers[m].first_hit = min(movers[m].first_hit, pair.first_hit)
    admitted = False
    for p in near:
        pair = pairs[p]
        soonest = min(movers[pair.i].first_hit, movers[pair.j or pair.i].first_hit)
        if pair.left_out and pair.first_hit <= (soonest if trial <= ONE_BY_ONE else 1.0):
            pair.left_out, admitted = False, True
    return admitted


@helper
def acquit(
    near: np.ndarray, rows: np.ndarray, pairs: np.ndarray, movers: np.ndarray, bodies: np.ndarray, h: float
) -> bool:
    """Whether every pair that pushed at first is back as it was. If so, restore the first answer."""
    for p in near:
        if pairs[p].pushed and (pairs[p].left_out or pairs[p].face != NONE):
            return False
    for m in rows:
        mover, body = movers[m], bodies[movers[m].slot]
        body.velocity, body.spin = mover.first_velocity, mover.first_spin
        mover.travel, mover.turn = scaled(body.velocity, h), body.spin * h
    return True
