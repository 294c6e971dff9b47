"""One body's searches: for the nearest, for those nearby, for the first on a line, and for any in sight.

A few searches look at every body. Once a large world has had many, its bodies are planted in a forest, with a
k-d tree for each tag and team, so that a search for enemies never walks through allies. A body that moves
gets a second node, and its first does no harm, since only the body itself is measured.
"""

import math

from gridworld_sensors.compiling import helper, routine, shared
from gridworld_sensors.geometry import sight
from gridworld_sensors.geometry.arrays import NONE, Record, shapes_of
from gridworld_sensors.geometry.broad_phase import bounds, hang, scrambling_stride, union
from gridworld_sensors.geometry.distance import HAIR, axes_of, cast, passes_near
from gridworld_sensors.geometry.teams import ALLY, ENEMY
from gridworld_sensors.geometry.vectors import cross, dot, rotation, scaled, within
from gridworld_sensors.world.selection import is_selected, picks, relation_in, slots_in, tag_filter, tag_in
from gridworld_sensors.world.stage import TEAM_CLASSES, Stage

FEW_SEARCHES, FEW_BODIES = 24, 128  # up to either, a forest costs more than it saves


@shared
def forget_searches(stage: Stage) -> None:
    """Anything may have moved, come or gone."""
    stage.notes["searched"][0] = stage.notes["crowded"][0] = NONE


@helper
def _class_of(team: int) -> int:
    return min(team + 1, TEAM_CLASSES - 1)


@routine
def _plant(stage: Stage, world: int, slot: int) -> None:
    body, shapes, notes = stage.records[world, slot], shapes_of(stage.shapes, world), stage.notes[0]
    low, high = bounds(body, shapes.hulls[slot], shapes.corners, 0.0)
    low, high = union(low, high, body.position, body.position)
    roots, team = stage.roots[body.tag], _class_of(body.team)
    if roots[team] < 0:
        roots[team] = notes.planted
    hang(stage.forest, int(roots[team]), notes.planted, slot, low, high)
    notes.planted += 1


@helper
def note_change(stage: Stage, world: int, slot: int) -> None:
    """A body has come, moved, turned, or changed its tag or its team."""
    notes = stage.notes[0]
    if notes.searched == world and notes.planted == len(stage.forest):
        notes.searched = NONE
    elif notes.searched == world and notes.planted:
        _plant(stage, world, slot)


@routine
def _has_forest(stage: Stage, world: int) -> bool:
    notes, bodies = stage.notes[0], stage.records[world]
    if notes.searched != world:
        notes.searched, notes.searches, notes.planted = world, 0, 0
    notes.searches += 1
    if notes.searches > FEW_SEARCHES and not notes.planted:
        stage.roots[:] = NONE
        stride = scrambling_stride(len(bodies))
        for k in range(len(bodies)):
            if bodies[k * stride % len(bodies)].alive:
                _plant(stage, world, k * stride % len(bodies))
    return notes.planted > 0


@helper
def _may_hold(tag: int, team: int, own: int, selector: int) -> bool:
    """Whether the tree of a tag and a class of teams may hold what a selector picks for the class `own`."""
    if selector < 0 or tag_in(selector) != tag:
        return selector < 0
    if relation_in(selector) == ALLY:
        return team == own
    return relation_in(selector) != ENEMY or team != own or own == TEAM_CLASSES - 1


@routine
def _push_roots(stage: Stage, asker: Record, chosen: int) -> int:
    waiting = 0
    for tag in range(len(stage.roots)):
        for team in range(TEAM_CLASSES):
            wanted = chosen < 0
            for k in range(chosen if stage.roots[tag, team] >= 0 else 0):
                wanted |= _may_hold(tag, team, _class_of(asker.team), stage.chosen[k])
            if wanted and stage.roots[tag, team] >= 0:
                stage.forest[waiting].waiting = stage.roots[tag, team]
                waiting += 1
    return waiting


@helper
def _begin(stage: Stage, world: int, slot: int, chosen: int) -> tuple[int, int]:
    """The slots to look at one by one, and the trees on the stack: of what is `chosen`, or with -1 of all."""
    asker, count = stage.records[world, slot], stage.records.shape[1]
    if not asker.alive:
        return 0, 0
    if count > FEW_BODIES and _has_forest(stage, world):
        return 0, _push_roots(stage, asker, chosen)
    return count, 0


@helper
def _gap(node: Record, point: complex) -> float:
    """The squared distance from a point to all that is below a node."""
    below, above = node.branch_low - point, point - node.branch_high
    return max(below.real, above.real, 0.0) ** 2 + max(below.imag, above.imag, 0.0) ** 2


@helper
def _descend(stage: Stage, node: Record, origin: complex, waiting: int) -> int:
    """Put a node's children on the stack, the nearer on top. Returns the new height of the stack."""
    forest, near, far = stage.forest, node.children[0], node.children[1]
    if near and far and _gap(forest[far], origin) < _gap(forest[near], origin):
        near, far = far, near
    for child in (far, near):
        if child:
            forest[waiting].waiting = child
            waiting += 1
    return waiting


@helper
def _counts(stage: Stage, world: int, slot: int, other: int, chosen: int) -> bool:
    bodies = stage.records[world]
    present = bodies[other].alive and other != slot and not stage.shapes.hulls[0, other].decor
    return present and is_selected(other, bodies[slot], bodies, stage.chosen[:chosen])


@routine
def nearest(stage: Stage, world: int, slot: int, chosen: int) -> int:
    """The chosen body whose position is nearest, or NONE. A tie goes to the earlier slot."""
    bodies, tags, best, least = stage.records[world], tag_filter(stage.chosen[:chosen]), NONE, math.inf
    origin, (count, waiting) = bodies[slot].position, _begin(stage, world, slot, chosen)
    for other in range(count):
        if tags >> (bodies[other].tag & 63) & 1:
            square = dot(bodies[other].position - origin, bodies[other].position - origin)
            if square < least and _counts(stage, world, slot, other, chosen):
                best, least = other, square
    while waiting:
        waiting -= 1
        node = stage.forest[stage.forest[waiting].waiting]
        if _gap(node, origin) <= least:
            square = dot(bodies[node.entry].position - origin, bodies[node.entry].position - origin)
            nearer = square < least or (square == least and node.entry < best)
            if nearer and _counts(stage, world, slot, node.entry, chosen):
                best, least = node.entry, square
            waiting = _descend(stage, node, origin, waiting)
    return best


@routine
def next_nearby(stage: Stage, world: int, slot: int, chosen: int, radius: float, after: int) -> int:
    """The first chosen body after a slot whose position is within a radius, or NONE."""
    bodies, tags, first = stage.records[world], tag_filter(stage.chosen[:chosen]), NONE
    origin, (count, waiting) = bodies[slot].position, _begin(stage, world, slot, chosen)
    for other in range(after + 1, count):
        if tags >> (bodies[other].tag & 63) & 1:
            square = dot(bodies[other].position - origin, bodies[other].position - origin)
            if square <= radius * radius and _counts(stage, world, slot, other, chosen):
                return other
    while waiting:
        waiting -= 1
        node = stage.forest[stage.forest[waiting].waiting]
        if _gap(node, origin) <= radius * radius:
            square = dot(bodies[node.entry].position - origin, bodies[node.entry].position - origin)
            sooner = node.entry > after and (first < 0 or node.entry < first)
            if sooner and square <= radius * radius and _counts(stage, world, slot, node.entry, chosen):
                first = node.entry
            waiting = _descend(stage, node, origin, waiting)
    return first


@helper
def _may_cross(origin: complex, direction: complex, limit: float, node: Record) -> bool:
    """Whether a ray of length `limit` may meet what is below a node."""
    low, high = node.branch_low, node.branch_high
    middle, half = scaled(low + high, 0.5) - origin, scaled(high - low, 0.5)
    x, y = abs(direction.real), abs(direction.imag)
    slack = 4 * HAIR + 1e-12 * (abs(origin.real) + abs(origin.imag) + half.real + half.imag)
    along, aside = x * half.real + y * half.imag + slack, y * half.real + x * half.imag + slack
    return abs(cross(direction, middle)) <= aside and -along <= dot(direction, middle) <= limit + along


@helper
def _next_on_line(
    stage: Stage, count: int, waiting: int, origin: complex, direction: complex, length: float
) -> tuple[int, int, int]:
    """Of what `_begin` gave, the next body that a line may meet, or NONE, and what is then left."""
    if count:
        return count - 1, count - 1, waiting
    while waiting:
        waiting -= 1
        node = stage.forest[stage.forest[waiting].waiting]
        if _may_cross(origin, direction, length, node):
            return int(node.entry), 0, _descend(stage, node, origin, waiting)
    return NONE, 0, 0


@routine
def first_ahead(stage: Stage, world: int, slot: int, ignored: int, length: float) -> tuple[int, float]:
    """The first body straight ahead, or NONE, and how far. A tie goes to the smaller, then to the earlier."""
    bodies, shapes = stage.records[world], shapes_of(stage.shapes, world)
    origin, direction = bodies[slot].position, rotation(bodies[slot].angle) * 1j
    (count, waiting), best, area = _begin(stage, world, slot, -1), NONE, math.inf
    while count or waiting:
        other, count, waiting = _next_on_line(stage, count, waiting, origin, direction, length)
        if other == NONE:
            break
        body, hull = bodies[other], shapes.hulls[other]
        if not (body.alive and passes_near(body.position - origin, direction, length, hull.reach + HAIR)):
            continue
        if other != slot and not (
            hull.decor or is_selected(other, bodies[slot], bodies, stage.chosen[:ignored])
        ):
            distance = cast(origin, direction, 0.0, body, hull, shapes.corners)
            tied = distance == length < math.inf and (
                hull.area < area or (hull.area == area and other < best)
            )
            if distance < length or tied:
                best, length, area = other, distance, hull.area
    return best, length


@routine
def _is_screened(stage: Stage, world: int, slot: int, occluders: int, seen: int, offset: complex) -> bool:
    """Whether a chosen occluder, other than the body `seen`, blocks the line of sight to an offset."""
    bodies, (hulls, corners) = stage.records[world], shapes_of(stage.shapes, world)
    origin, distance = bodies[slot].position, math.sqrt(dot(offset, offset))
    direction, tags = scaled(offset, 1 / distance), tag_filter(stage.chosen[:occluders])
    count, waiting = _begin(stage, world, slot, occluders)
    while count or waiting:
        other, count, waiting = _next_on_line(stage, count, waiting, origin, direction, distance)
        if other == NONE:
            break
        body, hull = bodies[other], hulls[other]
        if (
            tags >> (body.tag & 63) & 1
            and passes_near(body.position - origin, direction, distance, hull.reach + sight.SHORT)
            and hull.owner != hulls[seen].owner
            and _counts(stage, world, slot, other, occluders)
            and sight.is_blocked(origin, offset, body, hull, corners)
        ):
            return True
    return False


@routine
def sees(stage: Stage, world: int, slot: int, occluders: int, wanted: int, fov: float, reach: float) -> bool:
    """Whether a buffer would list any body of the selector `wanted`. The occluders are what is chosen."""
    bodies, (hulls, corners) = stage.records[world], shapes_of(stage.shapes, world)
    asker, cone, (start, stop) = bodies[slot], sight.cone_of(fov), slots_in(wanted, len(bodies))
    ours = rotation(asker.angle)
    for other in range(start, stop if asker.alive else start):
        body, hull = bodies[other], hulls[other]
        if other == slot or not body.alive or hull.decor or not picks(wanted, other, asker, bodies):
            continue
        offset = bodies[hull.owner].position - asker.position
        if not (within(offset, reach) and sight.in_cone(offset, ours, cone)):
            continue
        axes, (first, last) = axes_of(body, hull), sight.targets_of(hull)
        for k in range(first, last):
            line = sight.target(k, body.position, math.inf, axes, body, hull, corners)[0] - asker.position
            if not (occluders and _is_screened(stage, world, slot, occluders, other, line)):
                return True
    return False
