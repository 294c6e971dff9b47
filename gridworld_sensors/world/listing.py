"""Bodies from outside our own world: a user's list, or what another engine holds."""

from collections.abc import Iterable, Sequence
from typing import Any, overload

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.arrays import BODY
from gridworld_sensors.geometry.intake import PART
from gridworld_sensors.geometry.outline import Outline
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.shapes import Agent, Circle, Polygon, Segment, Shape

ALONE = 0, 0j, 0j  # the first fields of the PART of a shape with no parent


class BodyList(Sequence[Shape]):
    """Bodies held as arrays. An index gives a Circle, Polygon or Segment, and `+` joins it to any list."""

    def __init__(
        self, tags: tuple[str, ...], outlines: tuple[Outline, ...], records: np.ndarray, parts: np.ndarray
    ) -> None:
        validation.whole("the number of bodies", len(tags), limits.BODIES, low=0)
        self.tags, self.outlines = tags, outlines  # one for each body
        self.records, self.parts = records, parts  # of BODY, whose `tag` is unset, and of PART

    @classmethod
    def of(cls, bodies: Iterable[Shape]) -> "BodyList":
        if isinstance(bodies, BodyList):
            return bodies
        if not isinstance(bodies, Iterable):
            raise TypeError(
                f"bodies must be a list of shapes, or what from_pymunk or from_box2d gives, not {bodies!r}"
            )
        bodies = list(bodies)
        records = Bodies.of(bodies).records[0]
        for body in bodies:
            if body.position is None or body.count != 1:
                raise ValueError(
                    f"body {body.tag!r} needs a position, and no count: only a Scene places bodies"
                )
        parts = [(*vars(b).get("_parent", ALONE), b.color is not None, isinstance(b, Agent)) for b in bodies]
        tags, outlines = tuple(body.tag for body in bodies), tuple(body.outline for body in bodies)
        return cls(tags, outlines, records, np.array(parts, PART))

    def __len__(self) -> int:
        return len(self.tags)

    @overload
    def __getitem__(self, index: int) -> Shape: ...
    @overload
    def __getitem__(self, index: slice) -> "BodyList": ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            records, parts = self.records[index].copy(), self.parts[index].copy()
            return BodyList(self.tags[index], self.outlines[index], records, parts)
        shape = _shape(self.tags[index], self.outlines[index], self.records[index], self.parts[index])
        validation.settle(shape, _parent=self.parts[index].item()[: len(ALONE)])
        return shape

    def __add__(self, others: Iterable[Shape]) -> "BodyList":
        more = BodyList.of(others)
        records = np.concatenate([self.records, more.records], dtype=BODY)
        parts = np.concatenate([self.parts, more.parts], dtype=PART)
        return BodyList(self.tags + more.tags, self.outlines + more.outlines, records, parts)

    def __radd__(self, others: Iterable[Shape]) -> "BodyList":
        return BodyList.of(others) + self

    def __repr__(self) -> str:
        return repr(list(self))


def _shape(tag: str, outline: Outline, body: Any, part: Any) -> Shape:
    core, radius = outline
    state: dict[str, Any] = {
        "tag": tag,
        "velocity": _pair(body.velocity),
        "angle": body.angle,
        "spin": body.spin,
        "alive": body.alive,
        "color": body.color.tolist() if part.painted else None,
    }
    if len(core) == 1:
        kind = Agent if part.pointed else Circle
        return kind(position=_pair(body.position), radius=max(radius, 1 / limits.MAGNITUDE), **state)
    if len(core) == 2:  # a Segment's angle turns it about its middle
        start, end = (_pair(body.position + point) for point in core)
        return Segment(start=start, end=end, radius=radius, **state)
    return Polygon(position=_pair(body.position), vertices=list(map(_pair, core)), radius=radius, **state)


def _pair(vector: complex) -> tuple[float, float]:
    return vector.real, vector.imag
