"""Bodies as arrays of shape (worlds, bodies, ...): all that sensors know of a world."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.arrays import BODY, NONE, Shapes, read_only, shared
from gridworld_sensors.geometry.fixed_tree import NO_TREE
from gridworld_sensors.geometry.outline import tabulate
from gridworld_sensors.world.colors import Color, sided_tags, tag_colors, team_color
from gridworld_sensors.world.shapes import Agent, Shape, require_shape

MOST_TAGS = np.iinfo(BODY["tag"]).max
Arrays = dict[str, np.ndarray]


def usual_color(tag: str, team: int | None, sided: tuple[str, ...], plain: Color) -> Color:
    """The colour of a body that declares none."""
    return team_color(tag, team) if team is not None and tag in sided else plain


class Column:
    """One field of its owner's `records`, as an array that writes through. Vectors end in (x, y).

    An owner whose records are never replaced may have a dict, `_columns`, in which the array is kept.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> np.ndarray:
        if instance is None:
            return self  # type: ignore[return-value]
        kept, name = getattr(instance, "_columns", None), self.name
        if kept and name in kept:
            return kept[name]
        column = instance.records[name]
        if column.dtype.kind == "c":
            column = column[..., None].view(float)
        if kept is not None:
            kept[name] = column
        return column

    def __set__(self, instance: Any, value: Any) -> None:
        self.__get__(instance)[...] = value


class Property:
    """A number that a task may set for each body of each world: (worlds, bodies)."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> np.ndarray:
        return self if instance is None else instance.property_of(self.name, instance.slots)  # type: ignore[return-value]

    def __set__(self, instance: Any, value: Any) -> None:
        values = self.__get__(instance)
        if not values.flags.writeable:
            raise ValueError(
                f"a body's {self.name} lasts for an episode, so only a task's `reset` can set it"
            )
        instance.check_property(self.name, np.broadcast_to(value, values.shape), instance.slots)
        values[...] = value


class Group:
    """Some slots of every world. Its arrays are (worlds, bodies, ...), and writing to them changes the world.

    `world.group(tag)` gives one. Brackets give a task's own fields: `tiles["number"]`. The attributes from
    `scale` on are (worlds, bodies), and last for an episode. `mass`, `drag` and `thrust` may change at any
    time, and the other three only in a task's `reset`.

    Attributes:
        position: (worlds, bodies, 2).
        velocity: (worlds, bodies, 2), in units a second.
        angle: (worlds, bodies), in radians counter-clockwise.
        spin: (worlds, bodies), in radians a second.
        alive: (worlds, bodies): False for a spare or a removed body.
        color: (worlds, bodies, 3), from 0 to 255.
        lifetime: (worlds, bodies): the steps that it has left, or -1 for no end.
        scale: What a body's declared size is multiplied by, about its position.
        mass: As the keyword of a shape.
        drag: As the keyword of a shape.
        friction: As the keyword of a shape.
        bounce: As the keyword of a shape.
        thrust: As the keyword of an `Agent`.
    """

    # With slots, a misspelt or made-up attribute is refused.
    __slots__ = ("_columns", "_whole", "fields", "records", "slots", "tags")

    position = Column()
    velocity = Column()
    angle = Column()
    spin = Column()
    alive = Column()
    color = Column()
    lifetime = Column()

    scale = Property()
    mass = Property()
    drag = Property()
    friction = Property()
    bounce = Property()
    thrust = Property()

    def __init__(
        self, whole: "Group", slots: slice, records: np.ndarray, fields: Arrays, columns: Arrays
    ) -> None:
        self._whole = whole
        self._columns = columns
        self.records = records
        self.tags: tuple[str, ...] = whole.tags
        self.fields = fields
        self.slots = slots

    @property
    def count(self) -> int:
        """The number of slots, whether their bodies are alive or not."""
        return self.records.shape[1]

    @property
    def team(self) -> np.ndarray:
        """Each body's team, or -1 if it has none: (worlds, bodies), read-only."""
        return read_only(self.records["team"])

    @property
    def owner(self) -> np.ndarray:
        """The slot of the body that emitted each, or -1: (worlds, bodies), read-only."""
        return read_only(self.records["owner"])

    @property
    def size(self) -> Any:
        """Each body's width and height in its own frame, at its `scale`: (worlds, bodies, 2), read-only."""
        return self.property_of("size", self.slots)

    @property
    def attached(self) -> np.ndarray:
        """Which bodies are attached to any other: (worlds, bodies), read-only."""
        return self.property_of("attached", self.slots)

    @property
    def frozen(self) -> np.ndarray:
        """Which bodies `freeze` holds: (worlds, bodies), read-only."""
        return self.property_of("frozen", self.slots)

    @property
    def suspended(self) -> np.ndarray:
        """The steps for which each is still suspended, or 0: (worlds, bodies), read-only."""
        return self.property_of("suspended", self.slots)

    def has_tag(self, tag: str) -> np.ndarray:
        """Which bodies have this tag now: (worlds, bodies)."""
        return self.records["tag"] == self.tags.index(validation.one_of("tag", tag, self.tags))

    def property_of(self, name: str, slots: slice) -> np.ndarray:
        return self._whole.property_of(name, slots)

    def check_property(self, name: str, values: np.ndarray, slots: slice) -> None:
        self._whole.check_property(name, values, slots)

    def __getitem__(self, field: str) -> np.ndarray:
        known = type(field) is str and field in self.fields
        return self.fields[field if known else validation.one_of("field", field, self.fields)]

    def __setitem__(self, field: str, value: Any) -> None:
        target, values = self[field], np.asarray(value)
        if values is target:  # as after `+=`
            return
        if values.dtype.kind == "f" and target.dtype.kind != "f" and (np.floor(values) != values).any():
            raise ValueError(
                f"field {field!r} holds {target.dtype} values, so it would lose the fraction. Start it as a "
                "float in the Scene: 1.0, not 1."
            )
        target[...] = value


class Bodies(Group):
    """Every body of some worlds, with its shape."""

    __slots__ = ("extent", "shapes", "sided")

    has_bodies = True  # False where one unseen body stands in for an environment that gives none
    frame: Any = None  # a wrapped environment's own picture

    def __init__(
        self, records: np.ndarray, shapes: Shapes, tags: tuple[str, ...], sided: tuple[str, ...] = ()
    ) -> None:
        self.records, self.tags, self.fields, self.slots = records, tags, {}, slice(0, records.shape[1])
        self.shapes = shared(shapes)
        self.sided = sided  # the tags whose bodies take their look from their team
        self.extent: tuple[float, float] | None = None  # of the arena round the origin, if there is one

    @classmethod
    def of(cls, bodies: Iterable[Shape], tags: Sequence[str] = (), limit: int = limits.BODIES) -> Self:
        """One world, with one slot for each shape. Tags are numbered and coloured from `tags` onward."""
        bodies = list(bodies)
        validation.whole("the number of bodies", len(bodies), limit, low=0)
        for body in bodies:
            require_shape(body)
        tags = tuple(dict.fromkeys([*tags, *(body.tag for body in bodies)]))
        validation.whole("the number of tags", len(tags), MOST_TAGS, low=0)
        numbers, colors = {tag: number for number, tag in enumerate(tags)}, tag_colors(tags)
        sided = sided_tags(tags, [(body.tag, body.team) for body in bodies])
        rows = [
            (
                complex(*body.position or ()),
                complex(*body.velocity),
                body.angle or 0.0,
                body.spin,
                numbers[body.tag],
                NONE if body.team is None else body.team,
                NONE,
                NONE,
                body.alive,
                body.color or usual_color(body.tag, body.team, sided, colors[numbers[body.tag]]),
            )
            for body in bodies
        ]
        shapes = tabulate(body.outline for body in bodies)
        shapes.hulls["pointed"] = [isinstance(body, Agent) for body in bodies]
        shapes.hulls["decor"] = [body.kind == "decor" for body in bodies]
        shapes.hulls["trigger"] = [body.resolved_kind == "trigger" for body in bodies]
        return cls(np.array(rows, BODY)[None], shapes, tags, sided)

    @property
    def arena(self) -> tuple[complex, tuple[float, float] | None]:
        """The centre and the size of all that there is to see."""
        return 0j, self.extent

    @property
    def fixed_tree(self) -> np.ndarray:
        """The index of a large map's walls."""
        return NO_TREE

    def rows(self, table: np.ndarray, worlds: Any) -> Any:
        """Where some worlds are on the first axis of a table that may differ by world."""
        return self.shapes.rows[worlds] if len(table) > 1 else 0

    def shapes_of(self, world: int) -> Shapes:
        hulls, corners, _ = self.shapes
        return Shapes(hulls[self.rows(hulls, world)], corners[self.rows(corners, world)])

    def property_of(self, name: str, slots: slice) -> np.ndarray:
        raise AttributeError(f"only the bodies of a Scene have `{name}`")

    def read(self, field: str, worlds: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """A field's value for each of some bodies."""
        return self[field][worlds, slots]
