"""One body of one world, as a game's hooks have it, and the loops over bodies.

All that is here runs as Python and is compiled from the same lines, but for what uses `world.batch`.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from gridworld_sensors.compiling.classes import by_type, call_on, compiled_as, compiles, refuse, whole
from gridworld_sensors.compiling.verbs import Verb
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.rules.body_state import (
    finite,
    fixed_property,
    follow_draft,
    give_up,
    is_resetting,
    mechanics_of,
    number_property,
    place_in_draft,
    record_of,
    tunable_property,
    vector_property,
)
from gridworld_sensors.rules.steering import bend_for, commands_for, cost_of
from gridworld_sensors.rules.vector import Pair, Vector
from gridworld_sensors.world import changes, mechanics, searches, touches
from gridworld_sensors.world.selection import of_slots, tag_in
from gridworld_sensors.world.stage import ANY

_COUNT_TOUCHES, _NEXT_TOUCHING = Verb(touches.count_touches), Verb(touches.next_touching)
_NEAREST, _NEXT_NEARBY, _FIRST_AHEAD = map(
    Verb, (searches.nearest, searches.next_nearby, searches.first_ahead)
)
_NOTE_CHANGE, _RETAG, _START_AT = map(Verb, (searches.note_change, changes.retag, changes.start_at))
_ATTACH, _DETACH, _IS_ATTACHED = map(Verb, (mechanics.attach, mechanics.detach, mechanics.is_attached))
_SET_FROZEN, _SUSPEND, _SEES = map(Verb, (mechanics.set_frozen, mechanics.suspend, searches.sees))
_START_ANYWHERE = Verb(changes.start_anywhere, operand=changes.ground_of)


class Hit(NamedTuple):
    """What `raycast` found: the `body`, or None, and the `distance` to it, or else the ray's length."""

    body: "Body | None"
    distance: float


@compiles("world", "slot")
class Body:
    """One body. Brackets give its fields: `ship["health"]`. Bodies compare with `is` and `==`.

    Where a method asks for `what`, give a tag as bodies have it now, "ally:TAG" or "enemy:TAG", a body, a
    group, or a tuple of tags. Only an agent has the members from `action` on.

    Attributes:
        position: A `Vector`.
        velocity: A `Vector`, in units a second.
        angle: In radians counter-clockwise. At 0 it faces up.
        spin: In radians a second.
        world: The `OneWorld` that it is in.
        slot: Its place among all the world's bodies. An agent's is its place in `world.agents`.
        scale: What its declared size is multiplied by. This and the next two are for `reset` to set.
        friction: As the keyword of a shape.
        bounce: As the keyword of a shape.
        mass: As the keyword of a shape. This and the next two may also change within an episode.
        drag: As the keyword of a shape.
        thrust: As the keyword of an `Agent`.
    """

    __slots__ = ("slot", "world")

    position = vector_property("position", moves=True)
    velocity = vector_property("velocity", moves=False)
    angle = number_property("angle", moves=True)
    spin = number_property("spin", moves=False)
    scale, friction, bounce = map(fixed_property, ("scale", "friction", "bounce"))
    mass, drag, thrust = map(tunable_property, ("mass", "drag", "thrust"))

    def __init__(self, world: Any, slot: int) -> None:
        self.world, self.slot = world, slot

    def __repr__(self) -> str:
        return f"<{self.tag} {self.index}>"

    def __getitem__(self, field: str) -> Any:
        return call_on(self.world.play.body_fields, field, "read", (self.world.index, self.slot))

    def __setitem__(self, field: str, value: Any) -> None:
        call_on(self.world.play.body_fields, field, "write", (self.world.index, self.slot), value)

    @property
    def alive(self) -> bool:
        """False for a spare or a removed body. Setting it changes nothing else about the body."""
        return bool(record_of(self)["alive"])

    @alive.setter
    def alive(self, value: bool) -> None:
        record_of(self)["alive"] = value
        if value:
            self._note_change()
        else:
            self.world.play.stage.notes["crowded"][0] = NONE

    @property
    def color(self) -> tuple[int, int, int]:
        """Red, green and blue, from 0 to 255."""
        color = record_of(self)["color"]
        return whole(color[0]), whole(color[1]), whole(color[2])

    @color.setter
    def color(self, value: Any) -> None:
        red, green, blue = value
        if not 0 <= min(red, green, blue) <= max(red, green, blue) <= 255:
            refuse(ValueError, "a colour is three numbers from 0 to 255, not {!r}", value)
        color = record_of(self)["color"]
        color[0], color[1], color[2] = red, green, blue

    @property
    def tag(self) -> str:
        """The one that it has now."""
        return self.world.play.tags[record_of(self)["tag"]]

    @property
    def team(self) -> int:
        """Its team, or -1 if it has none."""
        return whole(record_of(self)["team"])

    @property
    def owner(self) -> "Body | None":
        """The body that emitted it, or None."""
        return self._other(whole(record_of(self)["owner"]))

    @property
    def lifetime(self) -> int:
        """The steps that it has left, or -1 for no end."""
        return whole(record_of(self)["lifetime"])

    @property
    def index(self) -> int:
        """Its place in its group."""
        stage = self.world.play.stage
        return self.slot - int(stage.groups[stage.start[self.slot]["tag"], 0])

    @property
    def size(self) -> Vector:
        """Its width and height in its own frame, at its present `scale`."""
        follow_draft(self.world)
        width, height = mechanics.size_of(self.world.play.stage, self.world.index, self.slot)
        return Vector(width, height)

    @property
    def attached(self) -> bool:
        """Whether it is attached to any other body."""
        return bool(_IS_ATTACHED(self.world.play.stage, self.world.index, self.slot))

    @property
    def frozen(self) -> bool:
        """Whether `freeze` holds it."""
        return bool(mechanics_of(self)["frozen"])

    @property
    def suspended(self) -> int:
        """The steps for which it is still suspended, or 0."""
        return whole(mechanics_of(self)["suspended"])

    def has_tag(self, tag: str) -> bool:
        """Whether it has this `tag` now."""
        return bool(record_of(self)["tag"] == self._number_of(tag))

    def offset(self, point: Pair) -> Vector:
        """Where a `point` of the world is from this body, as (right, ahead)."""
        x, y = point
        return (Vector(x, y) - self.position).rotated(-self.angle)

    def touched(self, what: Any) -> bool:
        """Whether it touched any of `what` in the last step. A body that was removed since still counts."""
        return _COUNT_TOUCHES(self.world.play.stage, self.world.index, self.slot, _seek(self.world, what)) > 0

    def touching(self, what: Any) -> "Around":
        """Those bodies, to loop over. `what` is one tag or one group."""
        return Around(self, _seek_one(self.world, what), -1.0)

    def nearby(self, what: Any, radius: float) -> "Around":
        """The other bodies of `what`, one tag or one group, whose positions are within a `radius`."""
        if not radius >= 0:
            refuse(ValueError, "the radius of `nearby` cannot be {}", radius)
        return Around(self, _seek_one(self.world, what), float(radius))

    def nearest(self, what: Any) -> "Body | None":
        """The other body of `what` whose position is nearest, or None. A tie goes to the earlier slot."""
        world = self.world
        return self._other(_NEAREST(world.play.stage, world.index, self.slot, _seek(world, what)))

    def raycast(self, *, length: float = math.inf, ignore: Any = None) -> Hit:
        """The first other body straight ahead, within `length`. Triggers count, but not those to `ignore`."""
        if not length >= 0:
            refuse(ValueError, "the length of a ray cannot be {}", length)
        world, ignored = self.world, 0 if ignore is None else _choose(self.world, ignore)
        slot, distance = _FIRST_AHEAD(world.play.stage, world.index, self.slot, ignored, length)
        return Hit(self._other(slot), distance)

    def sees(self, other: Any, *, occluders: Any = None, fov: Any = None, range: float = math.inf) -> bool:
        """Whether a `BufferSensor` with these `occluders`, `fov` and `range` would list an `other` body.

        `other` may also be one tag or one group, of which any body will do. None is never seen.
        """
        angle = 2 * math.pi if fov is None else fov
        if not 0 < angle <= 2 * math.pi:
            refuse(ValueError, "fov is an angle in radians, above 0 and at most 2π, not {}", angle)
        if not range >= 0:
            refuse(ValueError, "the range of `sees` cannot be {}", range)
        if other is None:
            return False
        world, screens = self.world, 0 if occluders is None else _choose(self.world, occluders)
        return _SEES(world.play.stage, world.index, self.slot, screens, _selector(world, other), angle, range)

    def remove(self) -> None:
        """Take it out: nothing sees or touches it. A removed agent idles."""
        self.alive = False
        if self.world.play.stage.used[ANY]:
            mechanics_of(self)["suspended"] = 0
        if is_resetting(self.world):
            give_up(self)

    def respawn(self, *, at: Pair = None) -> None:
        """Start it afresh `at` a point, or else at a free place of its region. Its fields keep their values.

        If the region is full, it stays removed.
        """
        world = self.world
        if at is not None:
            x, y = at
            _START_AT(world.play.stage, world.index, self.slot, finite(x, "position"), finite(y, "position"))
        elif is_resetting(world):
            place_in_draft(self)
        else:
            _START_ANYWHERE(world.play.stage, world.index, self.slot)
            self.alive = self.alive

    def retag(self, tag: str) -> None:
        """Give it another `tag`, and that tag's colour. It stays in its group."""
        _RETAG(self.world.play.stage, self.world.index, self.slot, self._number_of(tag))

    def attach(self, other: "Body | None") -> None:
        """Join it to an `other` body as they stand, so that they move as one. None attaches nothing."""
        if other is not None:
            fault = _ATTACH(self.world.play.stage, self.world.index, self.slot, other.slot)
            if fault:
                refuse(ValueError, "cannot attach {} to {}: {}", self, other, _in_words(fault))

    def detach(self) -> None:
        """Free it from all that it is attached to. Each keeps its motion."""
        _DETACH(self.world.play.stage, self.world.index, self.slot)

    def freeze(self) -> None:
        """Stop it. Nothing moves it, or what it is attached to, until `unfreeze`."""
        if mechanics.is_immobile(self.world.play.stage, self.slot):
            refuse(ValueError, "{} is static or decor, so it cannot be frozen. Give it a mass.", self)
        _SET_FROZEN(self.world.play.stage, self.world.index, self.slot, True)

    def unfreeze(self) -> None:
        """Let it move again."""
        _SET_FROZEN(self.world.play.stage, self.world.index, self.slot, False)

    @property
    def action(self) -> "Entries":
        """Its controls by name, which `script` sets and `act` may change.

        An Axis is from -1 to 1, a Button True or False, and a Choice an index. "forward", "side" and "turn"
        drive the body, and `act` may set them even if they are no controls.
        """
        return Entries(self.world.play.actions, self._as_agent())

    @property
    def info(self) -> "Entries":
        """What it reports in this step, by the keys of the game's `info`."""
        return Entries(self.world.play.info, self._as_agent())

    def add_reward(self, term: str, value: float) -> None:
        """Add a `value` to one of the game's `rewards`, the `term`."""
        if not math.isfinite(value):
            refuse(ValueError, "the reward {!r} cannot be {}", term, value)
        world, slot = self._as_agent()
        self.world.play.earned[world, slot, self.world.play.terms[term]] += value

    def steer(self, point: Pair) -> None:
        """Set "forward" and "turn" so that it heads for a `point`. At the point itself it idles."""
        right, ahead = self.offset(point)
        self.action["forward"], self.action["turn"] = commands_for(right, ahead)

    def cost_to(self, point: Pair) -> float:
        """How long it takes to turn to a `point` and reach it, as a distance. It is for picking a target."""
        right, ahead = self.offset(point)
        return cost_of(right, ahead)

    def sidestep(self, goal: Pair, hazard: Pair, berth: float) -> Vector:
        """What to add to a `goal` before it steers there, so as to pass the point `hazard` by a `berth`.

        The sidesteps for several hazards add up. One that is not in the way, or 4.2 berths off, gives zero.
        """
        (x, y), (hazard_x, hazard_y) = goal - self.position, hazard - self.position
        return Vector(-y, x) * bend_for(x, y, hazard_x, hazard_y, berth)

    def forbid(self, control: str, value: int = 1) -> None:
        """In `action_mask`, advise against one `value` of a `control`, as `action` would hold it.

        A game without `actions` has the one control "move", whose values are the indices of its `moves`.
        """
        (world, slot), (first, lowest, count) = self._as_agent(), self.world.play.branches[control]
        if not lowest <= value < lowest + count or value % 1:
            refuse(ValueError, "control {!r} has no value {!r}", control, value)
        self.world.play.allowed[world, slot, first + int(value) % count] = False

    def suspend(self, steps: int) -> None:
        """Take it out for some `steps` of physics, and then respawn it. Meanwhile it observes zeros."""
        if not 0 <= steps <= mechanics.LONGEST_SUSPENSION:
            refuse(ValueError, "a suspension cannot last for {} steps", steps)
        world, slot = self._as_agent()
        if steps:
            self.remove()
            _SUSPEND(self.world.play.stage, world, slot, math.ceil(steps))

    def finish(self) -> None:
        """Take it out for the rest of the episode, while the others play on. The last ends the world."""
        self.world.play.finished[self._as_agent()] = True
        self.remove()

    def _as_agent(self) -> tuple[int, int]:
        if self.slot >= self.world.play.agents:
            refuse(TypeError, "{} is no agent, or this is no hook of a game", self)
        return self.world.index, self.slot

    def _other(self, slot: int) -> "Body | None":
        return body_at(self.world, slot) if slot >= 0 else None

    def _number_of(self, tag: str) -> int:
        selector = self.world.play.selectors[tag]
        if selector != tag_in(selector) << 2:
            refuse(ValueError, "{!r} depends on who asks. Here a plain tag is needed.", tag)
        return tag_in(selector)

    def _note_change(self) -> None:
        if self.world.play.stage.notes["searched"][0] != NONE:
            _NOTE_CHANGE(self.world.play.stage, self.world.index, self.slot)

    def _selector(self) -> int:
        return of_slots(self.slot, self.slot + 1)


@compiles("cells", "place")
class Entries:
    """One agent's values by name."""

    __slots__ = ("cells", "place")

    def __init__(self, cells: Any, place: tuple[int, int]) -> None:
        self.cells, self.place = cells, place

    def __getitem__(self, key: str) -> Any:
        return call_on(self.cells, key, "read", self.place)

    def __setitem__(self, key: str, value: Any) -> None:
        call_on(self.cells, key, "write", self.place, value)


class _Loop:
    __slots__ = ()
    _after: Any
    _at: Any

    def __bool__(self) -> bool:
        return self._after(NONE) >= 0

    def __iter__(self) -> Iterator[Body]:
        slot = NONE
        while (slot := self._after(slot)) >= 0:
            yield self._at(slot)


@compiles("world", "start", "stop")
class Bodies(_Loop):
    """A group, or the agents. A loop skips removed bodies, while an index and `len` count every slot.

    It is true if a loop would find any body.
    """

    __slots__ = ("start", "stop", "world")

    def __init__(self, world: Any, start: int, stop: int) -> None:
        self.world, self.start, self.stop = world, start, stop

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, index: int) -> Body:
        if not -len(self) <= index < len(self):
            refuse(IndexError, "there is no body {} in a group of {}", index, len(self))
        return body_at(self.world, index + (self.start if index >= 0 else self.stop))

    def all(self) -> "Slots":
        """The same, for a loop that also goes through the removed bodies and the spares."""
        return Slots(self.world, self.start, self.stop)

    def count_alive(self) -> int:
        """The number of its bodies that are present."""
        count = 0
        for body in self:
            count += body.alive
        return count

    def _after(self, slot: int) -> int:
        slot, alive = max(slot + 1, self.start), _presence(self.world)
        while slot < self.stop and not alive[slot]:
            slot += 1
        return slot if slot < self.stop else NONE

    def _at(self, slot: int) -> Body:
        return body_at(self.world, slot)

    def _selector(self) -> int:
        return of_slots(self.start, self.stop)


@compiles("world", "start", "stop")
class Slots(Bodies):
    """The bodies of a group, removed or not."""

    __slots__ = ()

    def _after(self, slot: int) -> int:
        return max(slot + 1, self.start) if max(slot + 1, self.start) < self.stop else NONE


@compiles("body", "selector", "radius")
class Around(_Loop):
    """The bodies within a radius of one, or with a negative radius, those that it touched. In slot order."""

    __slots__ = ("body", "radius", "selector")

    def __init__(self, body: Body, selector: int, radius: float) -> None:
        self.body, self.selector, self.radius = body, selector, radius

    def _after(self, slot: int) -> int:
        world, stage = self.body.world, self.body.world.play.stage
        stage.chosen[0] = self.selector
        if self.radius < 0:
            return _NEXT_TOUCHING(stage, world.index, self.body.slot, 1, slot)
        return _NEXT_NEARBY(stage, world.index, self.body.slot, 1, self.radius, slot)

    def _at(self, slot: int) -> Body:
        return body_at(self.body.world, slot)


def _selector_of_tag(world: Any, tag: str) -> int:
    return world.play.selectors[tag]


def _selector_of_bodies(world: Any, bodies: Any) -> int:
    return bodies._selector()


def _choose_one(world: Any, what: Any) -> int:
    world.play.stage.chosen[0] = _selector(world, what)
    return 1


def _choose_several(world: Any, tags: Any) -> int:
    for k in range(len(tags)):
        world.play.stage.chosen[k] = _selector(world, tags[k])
    return len(tags)


_selector = by_type(_selector_of_tag, dict.fromkeys((Body, Bodies, Slots), _selector_of_bodies))
_choose = by_type(_choose_one, {tuple: _choose_several})


@compiled_as(_choose)
def _seek(world: Any, what: Any) -> int:
    world.batch.note_sought(what)
    return _choose(world, what)


@compiled_as(_selector)
def _seek_one(world: Any, what: Any) -> int:
    world.batch.note_sought(what)
    return _selector(world, what)


@compiled_as(Body)
def body_at(world: Any, slot: int) -> Body:
    """Python has one object for each body, so that `is` can tell."""
    return world.bodies.get(slot) or world.bodies.setdefault(slot, Body(world, slot))


@compiled_as(lambda world: world.play.stage.records[world.index]["alive"])
def _presence(world: Any) -> Any:
    return world.presence


@compiled_as(lambda fault: 0)
def _in_words(fault: int) -> str:
    return mechanics.OBJECTIONS[fault]
