"""Bodies as users describe them."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.outline import Outline
from gridworld_sensors.geometry.polygons import core_of
from gridworld_sensors.physics.traits import KINDS
from gridworld_sensors.world.colors import Color, as_color
from gridworld_sensors.world.description import Description

Point = Sequence[float]


@dataclass(frozen=True, kw_only=True)
class Shape(Description, ABC):
    """What all shapes share. This class is not public, so `Circle` describes its keywords."""

    tag: str
    position: Point | None = None
    angle: float | None = 0.0
    velocity: Point = (0.0, 0.0)
    spin: float = 0.0
    color: Color | str | None = None
    count: int = 1
    alive: bool = True
    region: Sequence[Point] | None = None
    clearance: float = 0.1
    kind: str | None = None
    mass: float | None = None
    drag: float = 0.0
    floor_friction: float = 0.0
    friction: float = 0.3
    bounce: float = 0.0
    team: int | None = None
    ignore: Sequence[str] = ()
    fields: Mapping[str, Any] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        # Wrapped games make shapes at every step, so what still is its default is not checked again.
        own = vars(self)
        for name, default, check, bounds in _checks(type(self)):
            value = own.get(name, default)
            if value is not default:
                own[name] = check(f"the {name} of body {self.tag!r}", value, *bounds)

    def _check(self, name: str, check: Any, *bounds: float) -> None:
        vars(self)[name] = check(f"the {name} of body {self.tag!r}", getattr(self, name), *bounds)

    @property
    @abstractmethod
    def outline(self) -> Outline: ...

    @property
    def moving(self) -> bool:
        return bool(self.spin) or any(self.velocity)

    @property
    def resolved_kind(self) -> str:
        if self.kind or self.mass:
            return self.kind or "dynamic"
        if isinstance(self, Circle):
            return "trigger"
        return "dynamic" if self.moving else "static"


def require_shape(body: Any) -> None:
    if not isinstance(body, Shape):
        raise TypeError(f"a body must be a Circle, Box, Polygon, Segment or Agent, not {body!r}")


def starting_values(what: str, fields: Any) -> dict[str, Any]:
    """A copy of a dict from names to numbers, or to arrays of them."""
    if not isinstance(fields, dict | Mapping):
        raise TypeError(f'{what} must be a dict, such as {{"health": 3}}, not {fields!r}')
    for name, value in fields.items():
        validation.text(f"each name in {what}", name)
        if np.asarray(value).dtype.kind not in "biuf":
            raise TypeError(f"field {name!r} must start as a number or an array of numbers, not {value!r}")
    return dict(fields)


def _region(what: str, value: Any) -> tuple[Point, Point]:
    if not isinstance(value, Sequence) or len(value) != 2:
        raise ValueError(f"{what} must be two corners, ((left, bottom), (right, top)), not {value!r}")
    low, high = (validation.point(f"a corner of {what}", corner) for corner in value)
    if low[0] > high[0] or low[1] > high[1]:
        raise ValueError(f"{what} must give its lower left corner first, not {value!r}")
    return low, high


def _or_none(check: Callable[..., Any]) -> Callable[..., Any]:
    return lambda what, value: None if value is None else check(what, value)


# Each keyword's check, then the bounds that the check takes.
_CHECKS: dict[str, tuple[Any, ...]] = {
    "tag": (validation.text,),
    "velocity": (validation.point,),
    "spin": (validation.number,),
    "count": (validation.whole, limits.BODIES, 0),
    "alive": (validation.flag,),
    "bounce": (validation.number, 0, 1),
    **dict.fromkeys(("clearance", "drag", "floor_friction", "friction"), (validation.number, 0)),
    "ignore": (validation.names,),
    "position": (validation.point,),
    "angle": (_or_none(validation.number),),
    "color": (as_color,),
    "region": (_region,),
    "mass": (_or_none(validation.positive),),
    "fields": (starting_values,),
    "team": (validation.whole, limits.BODIES, 0),
    "kind": (lambda what, kind: validation.one_of("kind", kind, KINDS),),
}


@functools.cache
def _checks(kind: type) -> list[tuple[str, Any, Any, list[float]]]:
    """A row for each common keyword of a kind of shape: its name, default, check and bounds."""
    defaults = {each.name: each.default for each in dataclasses.fields(kind) if each.init}
    return [
        (name, defaults[name], check, bounds)
        for name, (check, *bounds) in _CHECKS.items()
        if name in defaults
    ]


@dataclass(frozen=True, kw_only=True)
class Circle(Shape):
    """A disc, or `count` like ones. Every other shape takes the keywords from `tag` on, too.

    Args:
        radius: In the world's units.
        tag: What it is, to sensors and to rules.
        position: None draws a free place in `region` at each reset.
        angle: Radians counter-clockwise. None draws it with the place.
        velocity: At the start, in units a second.
        spin: At the start, in radians a second.
        color: Three numbers from 0 to 255, "#rrggbb", a CSS name or a `pygame.Color`. By default it is the
            tag's, or the team's.
        count: How many like bodies.
        alive: False makes a spare slot, for `world.spawn` or `world.emit`.
        region: Where places are drawn: ((left, bottom), (right, top)), within the walls. None is the arena.
        clearance: The least gap to other bodies when its place is drawn.
        kind: A "static" body never moves. A "dynamic" one pushes and is pushed. A "trigger" is touched and
            passed through; it can move, and only static bodies stop it. "decor" is only drawn. By default a
            body with a `mass` is dynamic, any other circle is a trigger, and any other shape is static unless
            it is given a motion.
        mass: 1 where it is needed and not given.
        drag: The rate at which velocity and spin decay, a second.
        floor_friction: A deceleration. It takes a force of mass * floor_friction to shift the body.
        friction: Two bodies rub by the geometric mean of theirs.
        bounce: From 0 to 1. Two bodies part by the larger of theirs.
        team: For the tags "ally:TAG" and "enemy:TAG". With None, it is neither to anyone.
        ignore: Tags that it passes through with no touch, such as ["ally:ship"]. The other body's tag at the
            time counts.
        fields: Its own starting values of the scene's `body_fields`.
    """

    radius: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("radius", validation.positive)

    @property
    def outline(self) -> Outline:
        return Outline((0j,), self.radius)


@dataclass(frozen=True, kw_only=True)
class Box(Shape):
    """A rectangle, whose `size` is (width, height), or one number for a square.

    It takes the keywords of a `Circle` too, such as `tag` and `position`, but for `radius`.
    """

    size: Point | float = (1.0, 1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("size", validation.size)

    @property
    def outline(self) -> Outline:
        corner = complex(*self.size) / 2  # type: ignore[misc]
        return Outline((-corner, corner.conjugate(), corner, -corner.conjugate()), 0.0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Boxes(Shape):
    """The walls of a large map: static boxes, each like a Box that never moves, with no object for each."""

    centres: np.ndarray  # (boxes, 2)
    sizes: np.ndarray
    position: Point | None = field(default=(0.0, 0.0), init=False)
    count: int = field(default=0, init=False)
    kind: str | None = field(default="static", init=False)

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __post_init__(self) -> None:
        super().__post_init__()
        centres, sizes = (np.array(each, float).reshape(-1, 2) for each in (self.centres, self.sizes))
        if centres.shape != sizes.shape or not (np.abs(centres) <= limits.MAGNITUDE).all():
            raise ValueError(f"boxes {self.tag!r} need one finite centre for each size")
        validation.store(self, centres=centres, sizes=sizes, count=len(centres))

    @property
    def outline(self) -> Outline:
        raise TypeError("each of the boxes has an outline of its own")

    def by_size(self) -> tuple[list[Shape], np.ndarray]:
        """A Box at the origin for each different size, and which of them each box is like."""
        sizes, which = np.unique(self.sizes.view(complex)[:, 0], return_inverse=True)
        common = {each.name: getattr(self, each.name) for each in dataclasses.fields(Shape)}
        common["count"] = 1
        return [Box(size=(size.real, size.imag), **common) for size in sizes.tolist()], which


@dataclass(frozen=True, kw_only=True)
class Polygon(Shape):
    """An outline, with its `vertices` in the body's frame, in either direction.

    It may be concave, but may not cross or touch itself. `radius` grows and rounds it. It takes the other
    keywords of a `Circle` too, such as `tag` and `position`.
    """

    vertices: Sequence[Point]
    radius: float = 0.0

    if TYPE_CHECKING:  # derived from the vertices, and so no keyword
        _core: tuple[complex, ...] = field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        what = f"polygon {self.tag!r}"
        validation.whole(f"the number of vertices of {what}", len(self.vertices), limits.VERTICES, low=3)
        vertices = tuple(validation.point(f"a vertex of {what}", vertex) for vertex in self.vertices)
        self._check("radius", validation.number, 0)
        core = core_of(what, [complex(*vertex) for vertex in vertices])
        validation.store(self, vertices=vertices, _core=core)

    @property
    def outline(self) -> Outline:
        return Outline(self._core, self.radius)


@dataclass(frozen=True, kw_only=True)
class Segment(Shape):
    """A line from `start` to `end`, two points of the world, and `radius` thick on each side.

    It takes the other keywords of a `Circle` too, such as `tag`, but for `position`, which is its middle.
    """

    start: Point
    end: Point
    radius: float = 0.0
    position: Point | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("start", validation.point)
        self._check("end", validation.point)
        self._check("radius", validation.number, 0)
        if self.start == self.end and not self.radius:
            raise ValueError(f"segment {self.tag!r} has no size: it starts and ends at {self.start}")
        middle = (complex(*self.start) + complex(*self.end)) / 2
        validation.store(self, position=(middle.real, middle.imag))

    @property
    def outline(self) -> Outline:
        half = (complex(*self.end) - complex(*self.start)) / 2
        return Outline((-half, half) if half else (0j,), self.radius)


@dataclass(frozen=True, kw_only=True)
class Agent(Circle):
    """A dynamic circle that acts. It takes the keywords of a `Circle`, some with other defaults.

    Args:
        tag: The name of its behaviour.
        thrust: A force. Its top speed is about thrust / (mass * drag). It pushes sideways as hard as
            forwards, and no harder when it does both.
        turn_speed: Radians a second. Collisions do not spin an agent.
    """

    tag: str = "agent"
    angle: float | None = None
    mass: float | None = 1.0
    drag: float = 4.0
    friction: float = 0.0
    thrust: float = 24.0
    turn_speed: float = 4.0
    team: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("thrust", validation.number, 0)
        self._check("turn_speed", validation.number, 0)
        if self.resolved_kind != "dynamic":
            raise ValueError(f"agent {self.tag!r} must be dynamic, not {self.resolved_kind}")
