"""One look at someone else's world, for any number of observers, who may come and go."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from gridworld_sensors import validation
from gridworld_sensors.geometry.teams import split_tag
from gridworld_sensors.sensors.choosing import choose
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.suite import Observed, SensorSuite
from gridworld_sensors.sensors.view import View
from gridworld_sensors.world.colors import Color
from gridworld_sensors.world.shapes import Circle, Shape
from gridworld_sensors.wrapping.census import Census, named_tags
from gridworld_sensors.wrapping.conventions import Arena, Conventions
from gridworld_sensors.wrapping.listing import BodyList
from gridworld_sensors.wrapping.snapshot import Snapshot

BodiesOf = Callable[[Any], Iterable[Shape]]
Corners = Sequence[Sequence[float]]
Locate = Callable[[Any, Any], int | str | None]  # from the game and an agent to its body's index or tag
_NOBODY = BodyList.of([Circle(tag="observer", position=(0, 0), alive=False)])


class Observers:
    """The sensors on one wrapped environment, and all that they keep from step to step.

    The arguments are a wrapper's keywords. `env` is always the environment that the wrapper wraps.
    """

    def __init__(
        self,
        sensors: Sequence[Sensor],
        bodies: BodiesOf | None,
        static: BodiesOf | None,
        forward: str | None,
        y_down: bool,
        arena: Corners | Callable[[Any], Corners] | None,
        colors: Mapping[str, Color | str] | None,
    ) -> None:
        self._arguments = sensors, bodies, static, forward, y_down, arena, colors
        for name, function in (("bodies", bodies), ("static", static)):
            if function is not None and not callable(function):
                raise TypeError(
                    f"{name} must be a function that takes the environment, not a {type(function).__name__}"
                )
        if not sensors:
            raise ValueError("sensors is empty: the wrapper needs at least one")
        self._read_bodies, self._read_static = bodies, static
        self.has_bodies = bodies is not None or static is not None
        self._conventions = Conventions.of(forward, y_down, colors)
        self._given_arena = arena if arena is None or callable(arena) else self._conventions.arena(arena)
        self.suite = SensorSuite(sensors, 1)
        self._tags, self._census = _plain_tags(sensors), Census(sensors if self.has_bodies else ())
        self._static: BodyList | None = None
        self._arena: Arena | None = None
        self._started = self._stepped = False
        # The latest look. The suite has a row for each agent in `_slots`, in its order.
        self._listed: BodyList | None = None
        self._slots: dict[Hashable, int] = {}
        self._vanished: list[int] = []  # the slots that stand in for bodies which have gone
        self._views: dict[Hashable, View] = {}

    def check(self, wrapper: str, render_mode: str | None, taken: Collection[str]) -> None:
        """Refuse sensors that could not work. `taken` are the keys of the environment's own observation."""
        for name, sensor in self.suite.sensors.items():
            if name in taken:
                raise ValueError(
                    f"duplicate name {name!r}: the environment's own observation has that key. Rename the "
                    "sensor, or pass keep_observation=False."
                )
            if not self.has_bodies and sensor._needs_bodies:
                raise ValueError(f"sensor {name!r} reads bodies: give {wrapper} a `bodies` function")
            framed = isinstance(sensor, RenderSensor) and sensor._reads_frame(self.has_bodies)
            if framed and render_mode != "rgb_array":
                raise ValueError(
                    f"sensor {name!r} has nothing to read, as the environment's render_mode is "
                    f'{render_mode!r}. Make it with render_mode="rgb_array", give the sensor a function as '
                    "its `source`, or let it draw `bodies`."
                )

    def require_started(self) -> None:
        if not self._started:
            raise ResetNeeded("call reset() before step() or peek()")

    @property
    def agents(self) -> list[Any]:
        """Those who last looked."""
        return list(self._slots)

    def reset(self, env: Any) -> None:
        """Begin an episode, once `env` has been reset."""
        self._listed, self._slots, self._views, self._arena = None, {}, {}, None
        self._started = False
        self._census.members.clear()
        if self._stepped:  # a time limit outside the wrapper ends an episode unseen
            self._census.report()
        if self._read_static is not None:
            self._static = BodyList.of(self._read_static(env.unwrapped))
        self._started = True

    def finish(self) -> None:
        """End an episode, after its last look."""
        self._census.report()

    def look(
        self, env: Any, agents: Sequence[Any], locate: Locate, leaving: Collection[Any], peek: bool = False
    ) -> Observed:
        """Read the game, and then the sensors, with a row for each of `agents`. A `peek` advances nothing.

        A game may remove an agent's body as the agent finishes. So if one of `leaving` has none, it looks
        from where it last was. An agent that did not look last time starts with empty stacks.
        """
        game = env.unwrapped
        listed = self._list(game)
        world = Snapshot(listed, self._tags, self._conventions)
        slots, vanished = {}, []
        for agent in agents:
            observer = locate(game, agent) if self.has_bodies else 0
            slot = None if observer is None else world.slot_of(observer)
            if slot is None:
                if self._listed is None or agent not in leaving or agent not in self._slots:
                    raise _missing(observer, world.given_count, agent)
                slot, last = len(listed), self._listed.take([self._slots[agent]])
                last.records["alive"] = last.records["compound"] = False
                listed += last
                vanished.append(slot)
            slots[agent] = slot
        if vanished:
            world = Snapshot(listed, self._tags, self._conventions)
        view = world.view(list(slots.values()), game, vanished)
        self._brief(world, env)
        if not peek:
            if list(slots) != list(self._slots):
                self._regroup(agents)
            self._stepped |= self._listed is not None
            self._listed, self._slots, self._vanished, self._arena = listed, slots, vanished, world.arena
            self._views = {agents[0]: view} if len(agents) == 1 else {}
        return self.suite.look(view, peek=peek)

    def view_of(self, env: Any, agent: Any) -> View | None:
        """What one agent last looked at, in a batch of one world."""
        if self._listed is None or not self.has_bodies:
            return None
        if agent not in self._views:
            world, slot = Snapshot(self._listed, self._tags, self._conventions), self._slots[agent]
            self._views[agent] = world.view([slot], env.unwrapped, [slot] if slot in self._vanished else [])
            self._brief(world, env, self._arena)
        return self._views[agent]

    def _list(self, game: Any) -> BodyList:
        if self._read_bodies is None:
            return _NOBODY if self._static is None else self._static
        listed = BodyList.of(self._read_bodies(game))
        return listed if self._static is None else listed + self._static

    def _brief(self, world: Snapshot, env: Any, arena: Arena | None = None) -> None:
        """Tell a snapshot what lies outside its list."""
        given = self._given_arena
        if arena is None and callable(given):
            arena = self._conventions.arena(given(env.unwrapped))
        if arena := arena or given or self._arena:  # type: ignore[assignment]
            world.arena = arena
        world.arena_is_given, world.has_bodies = given is not None, self.has_bodies
        world.absent, world.render = self._census.zeros, env.render
        self._census.count(world)

    def _regroup(self, agents: Sequence[Any]) -> None:
        """Give the suite a row for each of `agents`: the one that it had, or a fresh one."""
        earlier = {agent: row for row, agent in enumerate(self._slots)}
        rows = np.array([earlier.get(agent, -1) for agent in agents])
        _require_affordable(self.suite, len(rows))
        for arrays in (self.suite.stacks, *self.suite.memory.values()):
            for name in arrays:
                arrays[name] = arrays[name][rows]
        self.suite.reset(np.flatnonzero(rows < 0))

    def state(self) -> dict[str, Any]:
        """The arguments, and the episode so far in containers and arrays that name no class of ours."""
        return {
            "arguments": self._arguments,
            "stacks": self.suite.stacks,
            "memory": self.suite.memory,
            "census": self._census.state(),
            "started": self._started,
            "stepped": self._stepped,
            "static": None if self._static is None else self._static.__getstate__(),
            "listed": None if self._listed is None else self._listed.__getstate__(),
            "arena": self._arena and tuple(self._arena),
            "slots": self._slots,
            "vanished": self._vanished,
        }

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Observers":
        self = cls(*state["arguments"])
        self.suite.stacks.update(state["stacks"])
        self.suite.memory.update(state["memory"])
        self._census.restore(state["census"])
        self._static = state["static"] and BodyList.restored(state["static"])
        self._listed = state["listed"] and BodyList.restored(state["listed"])
        self._arena = state["arena"] and Arena(*state["arena"])
        self._started, self._stepped = state["started"], state["stepped"]
        self._slots, self._vanished = state["slots"], state["vanished"]
        return self


def observe(sensors: Iterable[Any], bodies: Any, observer: int | str = 0) -> dict[str, np.ndarray]:
    """One look with some `sensors` at a list of `bodies`: by name, an array of each spec's shape.

    `bodies` are shapes, or what a reader such as `from_pymunk` gives. `observer` is the index of the one that
    looks, or a tag, for the first body with it.
    """
    chosen = choose(sensors)
    world = Snapshot(BodyList.of(bodies), _plain_tags(chosen), Conventions())
    slot = world.slot_of(observer)
    if slot is None:
        raise _missing(observer, world.given_count, None)
    if world.has_teams:
        world.paint_teams(world.members())
    view, suite = world.view([slot]), SensorSuite(chosen, 1)
    try:
        return {name: rows[0] for name, rows in suite.look(view).observations.items()}
    finally:
        suite.close()


def _plain_tags(sensors: Iterable[Sensor]) -> tuple[str, ...]:
    """The tags that some sensors read, in an order that does not depend on theirs."""
    return tuple(sorted({split_tag(name, ())[0] for name in named_tags(sensors)}))


def _require_affordable(suite: SensorSuite, observers: int) -> None:
    size = sum(spec.size * spec.dtype.itemsize for spec in suite.specs.values())
    validation.affordable("one batch of observations", observers * size)


def _missing(observer: int | str | None, bodies: int, agent: Any) -> ValueError:
    who = "the observer" if agent is None else f"the observer of agent {agent!r}"
    if observer is None:
        return ValueError(f"{who} is missing: `observer` gave None, which it may only as an agent finishes")
    if isinstance(observer, str):
        return ValueError(f"{who} is missing: none of the {bodies} bodies has tag {observer!r}")
    return ValueError(f"{who} is missing: its index is {observer}, among {bodies} bodies")
