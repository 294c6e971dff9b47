"""What the readers of engines and sprites share: from shapes on moving parents to a list of bodies."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.outline import Outline, measure
from gridworld_sensors.geometry.polygons import core_of
from gridworld_sensors.world.shapes import starting_values
from gridworld_sensors.wrapping.body_list import BodyList, Kinds, check_body_count, columns_of
from gridworld_sensors.wrapping.body_records import GIVEN, attach

TeamOf = Callable[[Any], int | None] | None
FieldsOf = Callable[[Any], Mapping[str, Any] | None] | None

# A shape as its game gives it, in its parent's frame: a radius, then the (x, y) of each corner of its core.
# It is read afresh at every step, because games may resize shapes.
Collider = tuple[Any, ...]


def assemble(
    tags: Sequence[str], colliders: Sequence[Collider], owners: Any, addresses: np.ndarray, states: np.ndarray
) -> tuple[BodyList, np.ndarray]:
    """The bodies, and each one's offset from its parent, in the parent's frame.

    For each shape, `addresses` has its parent's, and `states` that parent's x, y, vx, vy, angle and spin.
    `owners` holds whatever owns the memory at those addresses.
    """
    try:
        kinds, offsets = _lay_out(tuple(tags), tuple(colliders))
    except TypeError:  # such as a tag that cannot be hashed
        for tag in tags:
            _checked_tag(tag)
        raise
    records = np.zeros(len(tags), GIVEN)
    if not attach(states, offsets, addresses, records):
        columns = "position", "position", "velocity", "velocity", "angle", "spin"
        for tag, state in zip(tags, states.tolist(), strict=True):
            for column, value in zip(columns, state, strict=True):
                validation.number(f"the {column} of body {tag!r}", value)
    return BodyList((kinds,), records, {}, owners), offsets


def annotate(listed: BodyList, sources: Sequence[Any], team: TeamOf, fields: FieldsOf) -> None:
    """Give new bodies the teams and the fields that a user's functions find on the game's own objects."""
    if team is not None:
        for slot, number in enumerate(map(team, sources)):
            if number is not None:
                what = "what `team` returns, unless None,"
                listed.records["team"][slot] = validation.whole(what, number, limits.BODIES, low=0)
    if fields is not None:
        what = "what `fields` returns, unless None,"
        rows = [None if row is None else starting_values(what, row) for row in map(fields, sources)]
        listed.fields = columns_of(rows)


def require_functions(reader: str, **given: Any) -> None:
    """Each of a reader's optional functions must be one."""
    for name, function in given.items():
        if function is not None and not callable(function):
            raise TypeError(f"`{name}` of {reader} must be a function, not {function!r}")


def _checked_tag(tag: Any) -> str:
    return validation.text("what `tag` returns, unless None,", tag)


@functools.lru_cache(maxsize=64)
def _lay_out(tags: tuple[str, ...], colliders: tuple[Collider, ...]) -> tuple[Kinds, np.ndarray]:
    check_body_count(len(tags))
    placed = list(map(_centred, tags, colliders))
    kinds = Kinds([(tag, outline) for tag, (outline, _) in zip(tags, placed, strict=True)])
    return kinds, np.array([offset for _, offset in placed], complex)


@functools.lru_cache(maxsize=4096)
def _centred(tag: str, collider: Collider) -> tuple[Outline, complex]:
    """A shape's outline about its position, and that position in its parent's frame.

    A polygon that covers its parent's origin is there. Any other shape is at its own centre.
    """
    what = f"body {_checked_tag(tag)!r}"
    validation.whole(f"the number of vertices of {what}", len(collider) - 1, limits.VERTICES)
    radius = validation.number(f"the radius of {what}", collider[0], low=0)
    core = tuple(dict.fromkeys(complex(*validation.point(f"a point of {what}", p)) for p in collider[1:]))
    centre = sum(core) / len(core)
    if len(core) > 2:
        core = core_of(what, core)
        measures = measure(Outline(core, radius))
        covers = all(
            (point * normal.conjugate()).real >= 0 for point, normal, _ in measures.corners[: len(core)]
        )
        centre = 0j if covers else measures.centre
    return Outline(tuple(point - centre for point in core), radius), centre
