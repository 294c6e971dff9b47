"""A game's bodies, held as arrays: what every reader returns, and what a list of shapes becomes."""

import functools
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, overload

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.arrays import NONE, Shapes
from gridworld_sensors.geometry.outline import Outline, tabulate
from gridworld_sensors.world.colors import Color
from gridworld_sensors.world.shapes import Agent, Circle, Polygon, Segment, Shape, require_shape
from gridworld_sensors.wrapping.body_records import GIVEN, join
from gridworld_sensors.wrapping.conventions import Conventions

Kind = tuple[str, Outline]  # what many bodies may have in common: a tag and an outline
Fields = dict[str, np.ndarray]  # by name, with a row for each body
PARENTAGE = ("compound", "parent", "origin", "origin_velocity")  # the last columns of GIVEN
_ALONE = False, 0, 0j, 0j


class Kinds:
    """Some kinds of body. It is compared by identity, so what is derived from it is quick to find again."""

    def __init__(self, listed: Sequence[Kind]) -> None:
        self.listed = listed
        numbers = dict[str, int]()
        self.numbers = np.array([numbers.setdefault(tag, len(numbers)) for tag, _ in listed], int)
        self.tags = tuple(numbers)  # which `numbers` indexes
        self._shapes: dict[Conventions, Shapes] = {}

    def shapes(self, conventions: Conventions) -> Shapes:
        """A hull for each kind."""
        if conventions not in self._shapes:
            self._shapes[conventions] = tabulate(conventions.outline(outline) for _, outline in self.listed)
        return self._shapes[conventions]


kinds_of = functools.lru_cache(maxsize=64)(Kinds)


class BodyList(Sequence[Shape]):
    """What a reader gives. An index gives a Circle, Polygon or Segment, and `+` joins it to any list.

    It keeps the game's own objects alive, as its `sources`, so that nothing new takes a parent's address.
    """

    sources: Any = None

    def __init__(
        self, kinds: tuple[Kinds, ...], records: np.ndarray, fields: Fields, sources: Any = None
    ) -> None:
        check_body_count(len(records))
        self.kinds = kinds  # a record's `kind` counts through all of these
        self.records = records  # of GIVEN
        self.fields, self.sources = fields, sources

    @classmethod
    def of(cls, bodies: Iterable[Shape]) -> "BodyList":
        if type(bodies) is BodyList:
            return bodies
        if not isinstance(bodies, (list, Iterable)):
            raise TypeError(
                f"bodies must be a list of shapes, or what a reader such as from_pymunk gives, not {bodies!r}"
            )
        bodies = list(bodies)
        kinds: dict[Kind, int] = {}
        check_body_count(len(bodies))
        records = np.array([_record(body, kinds) for body in bodies], GIVEN)
        return cls((kinds_of(tuple(kinds)),), records, columns_of([body.fields for body in bodies]), bodies)

    def take(self, slots: Any) -> "BodyList":
        """A copy of the bodies that a slice or an array of indices picks."""
        records, listed = self.records[slots].copy(), self._listed
        used, records["kind"] = np.unique(records["kind"], return_inverse=True)
        fields = {name: column[slots].copy() for name, column in self.fields.items()}
        return BodyList((kinds_of(tuple(listed[kind] for kind in used)),), records, fields, self.sources)

    @functools.cached_property
    def _listed(self) -> list[Kind]:
        return [kind for kinds in self.kinds for kind in kinds.listed]

    def __len__(self) -> int:
        return len(self.records)

    @overload
    def __getitem__(self, index: int) -> Shape: ...
    @overload
    def __getitem__(self, index: slice) -> "BodyList": ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.take(index)
        body = self.records[index]
        fields = {name: column[index].tolist() for name, column in self.fields.items()}
        tag, outline = self._listed[body["kind"]]
        shape = _shape(tag, outline, body, fields)
        validation.store(shape, _parentage=body.item()[-len(PARENTAGE) :], _sources=self.sources)
        return shape

    def __add__(self, others: Iterable[Shape]) -> "BodyList":
        more, count = BodyList.of(others), len(self.records)
        records = np.empty(count + len(more.records), GIVEN)
        join(self.records, more.records, sum([len(kinds.listed) for kinds in self.kinds]), records)
        fields = {}
        for name in self.fields | more.fields:
            ours, theirs = self.fields.get(name), more.fields.get(name)
            fields[name] = _column(name, len(records), [(slice(count), ours), (slice(count, None), theirs)])
        return BodyList(self.kinds + more.kinds, records, fields, (self.sources, more.sources))

    def __radd__(self, others: Iterable[Shape]) -> "BodyList":
        return BodyList.of(others) + self

    def __repr__(self) -> str:
        return repr(list(self))

    def __getstate__(self) -> dict[str, Any]:
        """Lists and plain arrays, which name no class of ours."""
        return {
            "kinds": [(tag, tuple(outline)) for tag, outline in self._listed],
            "columns": {name: self.records[name].copy() for name in GIVEN.names or ()},
            "fields": self.fields,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.kinds = (Kinds([(tag, Outline(*outline)) for tag, outline in state["kinds"]]),)
        self.records, self.fields = np.zeros(len(state["columns"]["kind"]), GIVEN), state["fields"]
        for name, column in state["columns"].items():
            self.records[name] = column
        # A copy holds no sources, so its parents must match those of no other list.
        self.records["parent"][self.records["parent"] != 0] ^= np.uint64(secrets.randbits(64))

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "BodyList":
        listed = cls.__new__(cls)
        listed.__setstate__(state)
        return listed


def check_body_count(bodies: int) -> None:
    if bodies > limits.BODIES:
        validation.whole("the number of bodies", bodies, limits.BODIES)


def packed(color: Color) -> int:
    """As 0xRRGGBB."""
    return int.from_bytes(bytes(color))


def columns_of(rows: Sequence[Mapping[str, Any] | None]) -> Fields:
    """Each body's fields, as an array for each name. A body that lacks a field has zero there."""
    if not any(rows):
        return {}
    given: dict[str, list[tuple[Any, Any]]] = {}
    for slot, row in enumerate(rows):
        for name, value in row.items() if row else ():
            given.setdefault(name, []).append((slice(slot, slot + 1), np.asarray(value)[None]))
    return {name: _column(name, len(rows), parts) for name, parts in given.items()}


def _column(name: str, count: int, parts: list[tuple[slice, Any]]) -> np.ndarray:
    """Zeros, but for some slices that have values."""
    parts = [(slots, values) for slots, values in parts if values is not None]
    shapes = {values.shape[1:] for _, values in parts}
    if len(shapes) > 1:
        raise ValueError(f"field {name!r} must have one shape on all bodies, but has {sorted(shapes)}")
    column = np.zeros((count, *shapes.pop()), np.result_type(*{values.dtype for _, values in parts}))
    for slots, values in parts:
        column[slots] = values
    return column


def _record(body: Shape, kinds: dict[Kind, int]) -> tuple[Any, ...]:
    """A row of GIVEN. The body's kind is added to `kinds` if it is new."""
    require_shape(body)
    if body.position is None or body.count != 1:
        raise ValueError(f"body {body.tag!r} needs a position, and no count: only a Scene places bodies")
    return (
        complex(*body.position),
        complex(*body.velocity),
        body.angle or 0.0,
        body.spin,
        kinds.setdefault((body.tag, body.outline), len(kinds)),
        NONE if body.color is None else packed(body.color),  # type: ignore[arg-type]  # checked by now
        NONE if body.team is None else body.team,
        body.alive,
        isinstance(body, Agent),
        body.kind == "decor",
        *vars(body).get("_parentage", _ALONE),
    )


def _shape(tag: str, outline: Outline, body: Any, fields: dict[str, Any]) -> Shape:
    core, radius = outline
    state: dict[str, Any] = {
        "tag": tag,
        "velocity": _pair(body.velocity),
        "angle": body.angle,
        "spin": body.spin,
        "alive": body.alive,
        "color": None if body.color == NONE else tuple(int(body.color).to_bytes(3)),
        "kind": "decor" if body.decor else None,
        "fields": fields or None,
    }
    if body.team != NONE:
        state["team"] = body.team
    if len(core) == 1:
        kind = Agent if body.pointed else Circle
        return kind(position=_pair(body.position), radius=max(radius, 1 / limits.MAGNITUDE), **state)
    if len(core) == 2:  # a Segment's angle turns it about its middle
        start, end = (_pair(body.position + point) for point in core)
        return Segment(start=start, end=end, radius=radius, **state)
    return Polygon(position=_pair(body.position), vertices=list(map(_pair, core)), radius=radius, **state)


def _pair(vector: complex) -> tuple[float, float]:
    return vector.real, vector.imag
