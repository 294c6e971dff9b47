"""One look at someone else's world, for any number of observers, who may come and go."""

import functools
import secrets
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from gridworld_sensors import validation
from gridworld_sensors.geometry.teams import split_tag
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.sensor_list import choose
from gridworld_sensors.sensors.suite import Observed, SensorSuite
from gridworld_sensors.sensors.view import View
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.colors import Color
from gridworld_sensors.world.randomness import stream_number
from gridworld_sensors.world.shapes import Circle, Shape
from gridworld_sensors.wrapping.body_list import BodyList
from gridworld_sensors.wrapping.conventions import Arena, Conventions
from gridworld_sensors.wrapping.snapshot import Snapshot
from gridworld_sensors.wrapping.tracking import followed
from gridworld_sensors.wrapping.vocabulary import Vocabulary, named_tags

BodiesOf = Callable[[Any], Iterable[Shape]]
Corners = Sequence[Sequence[float]]
Locate = Callable[[Any, Any], int | str | None]  # from the game and an agent to its body's index or tag
Look = tuple[dict[str, Any], dict[str, Any]]  # one agent's observations, and its entries for `info`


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
        self._tags, self._vocabulary = _plain_tags(sensors), Vocabulary(sensors if self.has_bodies else ())
        self._static: BodyList | None = None
        self._arena: Arena | None = None
        self._started = self._stepped = False
        self._key, self._steps = secrets.randbits(64), 0  # what the sensors' random numbers are a hash of
        # The latest look. The suite has a row for each agent in `_slots`, in its order.
        self._listed: BodyList | None = None
        self._slots: dict[Hashable, int] = {}
        self._ended = set[Hashable]()  # those for whom it was the last of a life
        self._view: View | None = None

    def require_started(self) -> None:
        if not self._started:
            raise ResetNeeded("call reset() before step() or peek()")

    def reset(self, env: Any, seed: int | None) -> None:
        """Begin an episode, once `env` has been reset."""
        self._key, self._steps = int(stream_number(f"after {self._key}" if seed is None else str(seed))), -1
        self._listed, self._slots, self._ended, self._view, self._started = None, {}, set(), None, False
        if self._stepped:  # a time limit outside the wrapper ends an episode unseen
            self._vocabulary.report()
        self._begin(env)
        self._started = True

    def _begin(self, env: Any) -> None:
        self._arena = None
        self._vocabulary.members.clear()
        if self._read_static is not None:
            self._static = BodyList.of(self._read_static(env.unwrapped))

    def look(self, env: Any, agents: Sequence[Any], locate: Locate, leaving: Collection[Any]) -> list[Look]:
        """Read the game, and then the sensors of each of `agents`. Some are `leaving`, after this look.

        An agent that did not look last time, or that left then, starts with empty stacks and memory.
        """
        if not agents:
            self._ended = set(self._slots)
            self._vocabulary.report()
            return []
        if self._ended and len(self._ended) == len(self._slots):  # the game has restarted by itself
            self._begin(env)
        self._steps += 1
        listed, slots, view = self._find(env, agents, locate, leaving)
        if self.suite.trackers:
            self._follow(view.world)
        if self._ended or list(slots) != list(self._slots):
            self._regroup(agents)
        self._stepped |= self._listed is not None
        self._listed, self._slots, self._view = listed, slots, view
        self._arena = view.world.arena  # type: ignore[assignment]  # a Snapshot's is an Arena
        self._ended = set(leaving)
        looks = _by_row(self.suite.look(view), len(slots))
        if len(self._ended) == len(slots):
            self._vocabulary.report()
        return looks

    def peek(self, env: Any, locate: Locate) -> dict[Any, dict[str, np.ndarray]]:
        """What those who last looked would see now, by agent. It advances nothing."""
        self.require_started()
        if not self._slots:
            return {}
        _, slots, view = self._find(env, self._slots, locate, self._slots)
        before = {name: dict(self.suite.memory[name]) for name in self.suite.trackers}
        try:
            self._follow(view.world)
            looks = _by_row(self.suite.look(view, peek=True), len(slots))
        finally:
            self.suite.memory |= before
        return {agent: seen for agent, (seen, _) in zip(slots, looks, strict=True)}

    def views(self, env: Any) -> dict[Any, View]:
        """What each agent last looked at."""
        if self._listed is None or not self.has_bodies:
            return {}
        if self._view is None:  # in a copy
            world = Snapshot(self._listed, self._tags, self._conventions)
            self._view = self._open(world, self._slots, env, self._arena)
        views = (self.suite.lend(view, row) for row, view in enumerate(self._view.each()))
        return dict(zip(self._slots, views, strict=True))

    def _follow(self, world: Bodies) -> None:
        """Have what buffers remember stand for the bodies of a new snapshot."""
        self.suite.remember_fields(world.fields)
        if self._listed is None or not self.suite.trackers:
            return
        before = self._view.world if self._view else Snapshot(self._listed, self._tags, self._conventions)
        for name in self.suite.trackers:
            memory = self.suite.memory[name]
            memory["traces"] = followed(memory["traces"], before.records[0], world.records[0])

    def _find(
        self, env: Any, agents: Collection[Any], locate: Locate, leaving: Collection[Any]
    ) -> tuple[BodyList, dict[Hashable, int], View]:
        """The game's bodies, each agent's slot among them, and the view from those.

        A game may remove an agent's body as the agent finishes. So if one of `leaving` has none, a dead body
        stands in, where its own last was.
        """
        game = env.unwrapped
        if self._read_bodies is None:
            listed = _nobodies(len(agents)) if self._static is None else self._static
        else:
            listed = BodyList.of(self._read_bodies(game))
            listed = listed if self._static is None else listed + self._static
        world = Snapshot(listed, self._tags, self._conventions)
        slots, vanished = dict[Hashable, int](), list[Any]()
        for agent in agents:
            observer = locate(game, agent) if self.has_bodies else len(slots)
            slot = None if observer is None else world.slot_of(observer)
            if slot is None:
                if agent not in leaving or agent not in self._slots:
                    raise _missing(observer, len(listed), agent)
                slot = len(listed) + len(vanished)
                vanished.append(agent)
            slots[agent] = slot
        if vanished and self._listed is not None:
            last = self._listed.take([self._slots[agent] for agent in vanished])
            last.records["alive"] = last.records["compound"] = False
            if self._ended.issuperset(vanished):  # or a game that reports its dead would pile these up
                last.sources = None
            listed += last
            world = Snapshot(listed, self._tags, self._conventions)
            world.linger([slots[agent] for agent in vanished])
        given = self._given_arena
        arena = self._conventions.arena(given(game)) if callable(given) else given or self._arena
        return listed, slots, self._open(world, slots, env, arena)

    def _open(self, world: Snapshot, slots: Mapping[Any, int], env: Any, arena: Arena | None) -> View:
        """The view from `slots`, of a snapshot that is told what lies outside its list."""
        if arena:
            world.arena = arena
        world.arena_is_given, world.has_bodies = self._given_arena is not None, self.has_bodies
        world.absent, world.render = self._vocabulary.zeros, env.render
        world.episode = self._key, self._steps
        self._vocabulary.count(world)
        return world.view(list(slots.values()), env.unwrapped)

    def _regroup(self, agents: Sequence[Any]) -> None:
        """Give the suite a row for each of `agents`: the one that it had in this life, or a fresh one."""
        earlier = {agent: row for row, agent in enumerate(self._slots) if agent not in self._ended}
        rows = np.array([earlier.get(agent, -1) for agent in agents])
        size = sum(spec.size * spec.dtype.itemsize for spec in self.suite.specs.values())
        validation.affordable("one batch of observations", len(rows) * size)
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
            "census": dict(vars(self._vocabulary)),
            "started": self._started,
            "stepped": self._stepped,
            "episode": (self._key, self._steps),
            "static": None if self._static is None else self._static.__getstate__(),
            "listed": None if self._listed is None else self._listed.__getstate__(),
            "arena": self._arena and tuple(self._arena),
            "slots": self._slots,
            "ended": self._ended,
        }

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Observers":
        self = cls(*state["arguments"])
        self.suite.stacks.update(state["stacks"])
        self.suite.memory.update(state["memory"])
        vars(self._vocabulary).update(state["census"])
        self._static = state["static"] and BodyList.restored(state["static"])
        self._listed = state["listed"] and BodyList.restored(state["listed"])
        self._arena = state["arena"] and Arena(*state["arena"])
        self._started, self._stepped = state["started"], state["stepped"]
        self._key, self._steps = state.get("episode", (0, 0))  # 1.1.0 stored neither this nor "ended"
        self._slots, self._ended = state["slots"], state.get("ended", set())
        return self


def observe(
    sensors: Iterable[Any], bodies: Any, observer: int | str = 0, seed: int = 0
) -> dict[str, np.ndarray]:
    """One look with some `sensors` at a list of `bodies`: by name, an array of each spec's shape.

    `bodies` are shapes, or what a reader such as `from_pymunk` gives. `observer` is the index of the one that
    looks, or a tag, for the first body with it. `seed` fixes any noise and dropout.
    """
    chosen = choose(sensors)
    world = Snapshot(BodyList.of(bodies), _plain_tags(chosen), Conventions())
    world.episode = int(stream_number(str(validation.seed(seed)))), 0
    slot = world.slot_of(observer)
    if slot is None:
        raise _missing(observer, world.given_count, None)
    if world.has_teams:
        world.paint_teams(world.members())
    view, suite = world.view([slot]), SensorSuite(chosen, 1)
    try:
        return _by_row(suite.look(view), 1)[0][0]
    finally:
        suite.close()


@functools.lru_cache(maxsize=16)
def _nobodies(count: int) -> BodyList:
    """Unseen stand-ins for some agents, in a game that gives no bodies."""
    return BodyList.of([Circle(tag="observer", position=(0, 0), alive=False)] * count)


def _plain_tags(sensors: Iterable[Sensor]) -> tuple[str, ...]:
    """The tags that some sensors read, in an order that does not depend on theirs."""
    return tuple(sorted({split_tag(name, ())[0] for name in named_tags(sensors)}))


def _by_row(look: Observed, count: int) -> list[Look]:
    looks: list[Look] = [({}, {}) for _ in range(count)]
    for part, arrays in enumerate(look):
        for name, rows in arrays.items():
            for row in range(count):
                looks[row][part][name] = rows[row]
    return looks


def _missing(observer: int | str | None, bodies: int, agent: Any) -> ValueError:
    who = "the observer" if agent is None else f"the observer of agent {agent!r}"
    if observer is None:
        return ValueError(f"{who} is missing: `observer` gave None, which it may only as an agent finishes")
    if isinstance(observer, str):
        return ValueError(f"{who} is missing: none of the {bodies} bodies has tag {observer!r}")
    return ValueError(f"{who} is missing: its index is {observer}, among {bodies} bodies")
