"""Questions that are asked for each body of a group: what it touched, what is nearest, what lies ahead."""

import math
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import helper, kernel, record
from gridworld_sensors.geometry.arrays import NONE, Record, Shapes, ShapeTables, shapes_of
from gridworld_sensors.geometry.broad_phase import bounds, insert, scrambling_stride
from gridworld_sensors.geometry.distance import HAIR, cast
from gridworld_sensors.geometry.teams import match_tags, relation
from gridworld_sensors.geometry.vectors import cross, dot, rotation, scaled
from gridworld_sensors.world.batch import Batch
from gridworld_sensors.world.bodies import Column, Group

FEW = 24  # for so few askers, looking at every body costs less than building a tree of them

ANSWER = record(offset=complex, distance=float, slot=np.int64, tag=np.int32, relation=np.int32)
_NO_RANGES = np.empty((0, 2), np.int64)


class Selection(NamedTuple):
    """Some bodies: by their tags as they are now, or by their slots."""

    tags: np.ndarray  # as `match_tags` gives
    ranges: np.ndarray  # (groups, 2) the first slot, and the one after the last


def select(what: Any, tags: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The Selection, as a plain tuple, of a tag, a group or a list of them."""
    if isinstance(what, str):
        return match_tags((what,), tags), _NO_RANGES
    listed = what if isinstance(what, list | tuple | set | frozenset) else [what]
    names = tuple(each for each in listed if isinstance(each, str))
    ranges = [(each.slots.start, each.slots.stop) for each in listed if isinstance(each, Group)]
    if len(names) + len(ranges) < len(listed):
        raise TypeError(f"bodies are picked by a tag, a group or a list of them, not by {what!r}")
    return match_tags(names, tags), np.array(ranges, np.int64) if ranges else _NO_RANGES


class Found:
    """The body that each of a group's bodies found, if any, by `world.nearest` or `world.raycast`.

    Arrays are (worlds, bodies of the group, ...). Brackets give the found body's fields, or zeros.

    Attributes:
        slot: Its place among all the world's bodies, or -1. An agent's is its index on the agent axis.
        distance: To its position, or to the point that the ray hits. With nothing found it is infinite, or
            the ray's length.
        offset: The same as (right, ahead) in the finder's frame, as `steer` takes it, or zeros.
    """

    __slots__ = ("_world", "records")

    slot = Column()
    distance = Column()
    offset = Column()

    def __init__(self, world: Batch, records: np.ndarray) -> None:
        self._world, self.records = world, records

    @property
    def found(self) -> np.ndarray:
        """Whether there is such a body: (worlds, bodies of the group)."""
        return self.slot >= 0

    def has_tag(self, tag: str) -> np.ndarray:
        """Whether there is one, and it had this tag, which may be relative to the finder's team."""
        matches = match_tags((tag,), self._world.tags)
        return self.found & (matches[self.records["tag"], self.records["relation"]] >= 0)

    def __getitem__(self, field: str) -> np.ndarray:
        validation.one_of("body field", field, self._world.scene.body_fields)
        values = self._world[field][np.arange(len(self.records))[:, None], self.slot]
        values[~self.found] = 0
        return values


@helper
def _in_ranges(slot: int, ranges: np.ndarray) -> bool:
    inside = False
    for k in range(len(ranges)):
        inside |= ranges[k, 0] <= slot < ranges[k, 1]
    return inside


@helper
def _is_selected(slot: int, asker: Record, bodies: np.ndarray, selection: Selection) -> bool:
    listed = selection.tags[bodies[slot].tag, relation(asker, bodies[slot])] >= 0
    return listed or _in_ranges(slot, selection.ranges)


@kernel
def mark_touched(
    worlds: np.ndarray, contacts: np.ndarray, first: int, selection: Selection, touched: np.ndarray
) -> None:
    """Add touches with selected bodies to `touched`: bools or counts, (worlds, slots from `first` on)."""
    selection = Selection(*selection)
    for k in range(len(contacts)):
        world, one, other = contacts[k, 0], contacts[k, 1], contacts[k, 2]
        bodies = worlds[world]
        for a, b in ((one, other), (other, one)):
            if 0 <= a - first < touched.shape[1] and _is_selected(b, bodies[a], bodies, selection):
                touched[world, a - first] += 1


@kernel
def fill_offsets(
    worlds: np.ndarray, first: int, first_other: int, cos: np.ndarray, sin: np.ndarray, offsets: np.ndarray
) -> None:
    """`offsets` is (worlds, slots from `first` on, slots from `first_other` on, 2)."""
    for world in range(len(worlds)):
        for k in range(offsets.shape[1]):
            origin, c, s = worlds[world, first + k].position, cos[world, k], sin[world, k]
            for other in range(offsets.shape[2]):
                away = worlds[world, first_other + other].position - origin
                offsets[world, k, other, 0] = c * away.real + s * away.imag
                offsets[world, k, other, 1] = c * away.imag - s * away.real


@helper
def _plant(tree: np.ndarray, size: int, flat: bool, slot: int, low: complex, high: complex) -> int:
    """Add a body to a tree or, if `flat`, make it a tree of its own. Returns the new size."""
    root = size if flat else 0
    return root + insert(tree[root:], size - root, slot, low, high)


@helper
def _start_walk(tree: np.ndarray, size: int, flat: bool) -> int:
    """Put every root on the stack. Returns how many."""
    roots = size if flat else min(size, 1)
    for k in range(roots):
        tree[k].waiting = k
    return roots


@helper
def _descend(tree: np.ndarray, node: Record, origin: complex, waiting: int) -> int:
    """Put a node's children on the stack, the nearer on top. Returns the new height of the stack."""
    near, far = node.children[0], node.children[1]
    if near and far and _gap(tree[far], origin) < _gap(tree[near], origin):
        near, far = far, near
    for child in (far, near):
        if child:
            tree[waiting].waiting = child
            waiting += 1
    return waiting


@helper
def _gap(node: Record, point: complex) -> float:
    """The squared distance from a point to all that is below a node."""
    below, above = node.branch_low - point, point - node.branch_high
    return max(below.real, above.real, 0.0) ** 2 + max(below.imag, above.imag, 0.0) ** 2


@helper
def _answer(answer: Record, asker: Record, slot: int, distance: float, bodies: np.ndarray) -> None:
    answer.slot, answer.distance, answer.offset, answer.tag, answer.relation = slot, distance, 0j, 0, 0
    if slot >= 0:
        answer.tag, answer.relation = bodies[slot].tag, relation(asker, bodies[slot])


@kernel
def find_nearest(
    worlds: np.ndarray,
    hulls: np.ndarray,
    first: int,
    selection: Selection,
    tree: np.ndarray,
    answers: np.ndarray,
) -> None:
    """Answer for the slots from `first` on. A tie goes to the earlier slot. `hulls` is any one world's."""
    selection, flat = Selection(*selection), answers.shape[1] <= FEW
    stride = 1 if flat else scrambling_stride(len(hulls))
    for world in range(len(worlds)):
        bodies, size = worlds[world], 0
        for k in range(len(bodies)):
            slot = k if flat else k * stride % len(bodies)
            body, tags = bodies[slot], selection.tags[bodies[slot].tag]
            wanted = max(tags[0], tags[1], tags[2]) >= 0 or _in_ranges(slot, selection.ranges)
            if wanted and body.alive and not hulls[slot].decor:
                size = _plant(tree, size, flat, slot, body.position, body.position)
        for k in range(answers.shape[1]):
            asker, best, least = bodies[first + k], NONE, math.inf
            waiting = _start_walk(tree, size, flat) if asker.alive else 0
            while waiting:
                waiting -= 1
                node = tree[tree[waiting].waiting]
                if _gap(node, asker.position) > least:
                    continue
                square = dot(node.low - asker.position, node.low - asker.position)
                nearer = square < least or (square == least and node.entry < best)
                if nearer and node.entry != first + k and _is_selected(node.entry, asker, bodies, selection):
                    best, least = node.entry, square
                waiting = _descend(tree, node, asker.position, waiting)
            _answer(answers[world, k], asker, best, math.sqrt(least), bodies)
            if best >= 0:
                answers[world, k].offset = (bodies[best].position - asker.position) * rotation(-asker.angle)


@helper
def _may_cross(origin: complex, direction: complex, limit: float, low: complex, high: complex) -> bool:
    """Whether a ray of length `limit` may meet a box."""
    middle, half = scaled(low + high, 0.5) - origin, scaled(high - low, 0.5)
    x, y, slack = (
        abs(direction.real),
        abs(direction.imag),
        4 * HAIR + 1e-12 * (abs(origin.real) + abs(origin.imag) + half.real + half.imag),
    )
    along, aside = x * half.real + y * half.imag + slack, y * half.real + x * half.imag + slack
    return abs(cross(direction, middle)) <= aside and -along <= dot(direction, middle) <= limit + along


@helper
def _first_hit(
    asker: int,
    limit: float,
    bodies: np.ndarray,
    shapes: Shapes,
    ignored: Selection,
    tree: np.ndarray,
    waiting: int,
) -> tuple[int, float]:
    """A slot, or NONE, and the distance. A tie goes to the smaller body, then to the earlier."""
    origin, direction = bodies[asker].position, rotation(bodies[asker].angle) * 1j
    best, area = NONE, math.inf
    while waiting:
        waiting -= 1
        node = tree[tree[waiting].waiting]
        if not _may_cross(origin, direction, limit, node.branch_low, node.branch_high):
            continue
        slot, hull = node.entry, shapes.hulls[node.entry]
        in_the_way = slot != asker and _may_cross(origin, direction, limit, node.low, node.high)
        if in_the_way and not _is_selected(slot, bodies[asker], bodies, ignored):
            distance = cast(origin, direction, 0.0, bodies[slot], hull, shapes.corners)
            tied = distance == limit < math.inf and (hull.area < area or (hull.area == area and slot < best))
            if distance < limit or tied:
                best, limit, area = slot, distance, hull.area
        waiting = _descend(tree, node, origin, waiting)
    return best, limit


@kernel
def cast_rays(
    worlds: np.ndarray,
    tables: ShapeTables,
    first: int,
    lengths: np.ndarray,
    ignored: Selection,
    tree: np.ndarray,
    answers: np.ndarray,
) -> None:
    """Answer for the slots from `first` on. `lengths` has the shape of `answers`."""
    ignored, flat = Selection(*ignored), answers.shape[1] <= FEW
    stride = 1 if flat else scrambling_stride(worlds.shape[1])
    for world in range(len(worlds)):
        bodies, shapes, size = worlds[world], shapes_of(tables, world), 0
        for k in range(len(bodies)):
            slot = k if flat else k * stride % len(bodies)
            if bodies[slot].alive and not shapes.hulls[slot].decor:
                low, high = bounds(bodies[slot], shapes.hulls[slot], shapes.corners, 0.0)
                size = _plant(tree, size, flat, slot, low, high)
        for k in range(answers.shape[1]):
            asker = bodies[first + k]
            waiting = _start_walk(tree, size, flat) if asker.alive else 0
            slot, distance = _first_hit(first + k, lengths[world, k], bodies, shapes, ignored, tree, waiting)
            _answer(answers[world, k], asker, slot, distance, bodies)
            if slot >= 0:
                answers[world, k].offset = complex(0.0, distance)
