"""One world, as a game's hooks have it."""

import functools
import math
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np

from gridworld_sensors.compiling.classes import call_on, compiled_as, compiles, refuse, whole
from gridworld_sensors.compiling.packs import Fixed
from gridworld_sensors.compiling.verbs import Host, Verb
from gridworld_sensors.geometry.arrays import BODY, NONE
from gridworld_sensors.physics.traits import DYNAMIC, TRIGGER
from gridworld_sensors.rules.body import Bodies, Body, body_at
from gridworld_sensors.rules.cells import Named, cells_of
from gridworld_sensors.rules.vector import Pair, Vector
from gridworld_sensors.world import changes, randomness
from gridworld_sensors.world.selection import selectors_of
from gridworld_sensors.world.stage import Stage
from gridworld_sensors.world.world import World

_FIRST_ABSENT, _LAUNCH = Verb(changes.first_absent), Verb(changes.launch)


@Verb
def _draw(stage: Stage, world: int, stream: int, element: int) -> float:
    return randomness.uniform(randomness.stream_of(stage.episodes[world], np.uint64(stream)), element)


class _Streams(dict[str, int]):
    def __missing__(self, name: str) -> int:
        return int(randomness.stream_number(name).view(np.int64))


class Play(Host):
    """A batch as hooks have it: its stage, and each array that they reach by name.

    `strings` are all that compiled hooks can name a random stream by, and `members` are their agents' arrays.
    """

    def __init__(self, batch: World, strings: Iterable[str] = (), **members: Any) -> None:
        scene, layout, streams = batch.scene, batch.scene.layout, _Streams()
        streams.update({name: streams[name] for name in strings})
        declared = {**scene.body_fields, **scene.world_fields}
        fields = {
            name: cells_of(each, 1 + (name in scene.body_fields), declared.get(name))
            for name, each in batch.fields.items()
        }
        self.batch, self.worlds = weakref.proxy(batch), dict[int, OneWorld]()
        super().__init__(
            {
                "stage": batch.stage,
                "agents": layout.agents.stop,
                "size": batch.size,
                "tags": Fixed(batch.tags),
                "selectors": selectors_of(batch.tags),
                "group_numbers": Named("group", {tag: k for k, tag in enumerate(layout.groups)}),
                "body_fields": Named("body field", {name: fields.pop(name) for name in scene.body_fields}),
                "world_fields": Named("world field or parameter", fields),
                "streams": streams,
                **members,
            },
            strided=True,
        )
        self.tags = batch.tags

    @functools.cached_property
    def plain_records(self) -> np.ndarray:
        """The batch's, whose fields Python reads ten times as fast as those of an `np.record`."""
        return self.members["stage"].records.view(np.dtype((np.void, BODY)))

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: Any) -> None:
        """Let go of Python's objects, which refer to each other, so that the arrays do not linger."""
        for world in self.worlds.values():
            world.bodies.clear()
        self.worlds.clear()


@compiles("play", "index")
class OneWorld:
    """One world, as a `Game`'s hooks are handed it. `world["name"]` is a world field or a parameter."""

    __slots__ = ("bodies", "index", "play", "presence")

    def __init__(self, play: Any, index: int) -> None:
        self.play, self.index, self.bodies = play, index, dict[int, Body]()
        self.presence = play.stage.records["alive"][index]

    def __getitem__(self, field: str) -> Any:
        return call_on(self.play.world_fields, field, "read", self.index)

    def __setitem__(self, field: str, value: Any) -> None:
        call_on(self.play.world_fields, field, "write", self.index, value)

    @property
    def size(self) -> Vector:
        """The arena's width and height."""
        return Vector(self.play.size[0], self.play.size[1])

    @property
    def steps(self) -> int:
        """The steps that the episode has taken, the current one included."""
        return whole(self.play.stage.episodes[self.index]["steps"])

    @property
    def agents(self) -> Bodies:
        """The agents of all behaviours."""
        return Bodies(self, 0, self.play.agents)

    def group(self, tag: str) -> Bodies:
        """The bodies that start with this `tag`."""
        number, groups = self.play.group_numbers[tag], self.play.stage.groups
        return Bodies(self, int(groups[number, 0]), int(groups[number, 1]))

    def random(self, stream: str, index: int = 0) -> float:
        """A number in [0, 1), fixed by the episode, the step, the `stream`'s name and the `index`."""
        if index < 0 or index % 1:
            refuse(ValueError, "the index of a random number must be whole and not negative, not {!r}", index)
        return _draw(self.play.stage, self.index, self.play.streams[stream], int(index))

    def spawn(self, tag: str, *, at: Pair = None) -> Body | None:
        """Respawn the first absent body of a `tag`'s group, `at` a point or anywhere. None if none came."""
        group = self.group(tag)
        slot = _FIRST_ABSENT(self.play.stage, self.index, group.start, group.stop)
        if slot < 0:
            return None
        body = body_at(self, slot)
        body.respawn(at=at)
        return body if body.alive else None

    def emit(self, tag: str, *, source: Body, speed: float = 0.0, lifetime: Any = None) -> Body | None:
        """Launch the first absent body of a `tag`'s group from a living `source`. None if none was launched.

        It starts at the source's position and angle, goes straight ahead at `speed`, joins the source's team,
        and never touches the source, which is its `owner`. It lasts for `lifetime` steps of physics.
        """
        stage, group, steps = self.play.stage, self.group(tag), NONE
        if not abs(speed) <= stage.max_speed:
            refuse(ValueError, "speed {} is past the scene's max_speed of {}", speed, stage.max_speed)
        if lifetime is not None:
            if not 0 <= lifetime <= changes.LONGEST_LIFE:
                refuse(ValueError, "a lifetime cannot be {}", lifetime)
            steps = math.ceil(lifetime)
        slot = _FIRST_ABSENT(stage, self.index, group.start, group.stop) if source.alive else NONE
        if slot < 0:
            return None
        kind = stage.traits[0, slot]["kind"]
        if speed and kind != DYNAMIC and kind != TRIGGER:
            refuse(ValueError, "body {!r} is static or decor, so it cannot have a speed", tag)
        _LAUNCH(stage, self.index, slot, source.slot, speed, steps)
        return body_at(self, slot)

    def end(self, *, truncated: bool = False) -> None:
        """End the episode after this step. With `truncated`, it counts as only cut short."""
        self.play.ends[self.index, 1 if truncated else 0] = True

    def set_map(self, walls: Any) -> None:
        """In `reset`, give the world its `walls`: bools of shape (rows, columns), with row 0 at the top.

        Bodies whose places were drawn at random move clear of them, and to where an agent can walk.
        """
        self.alone().set_map(walls)

    @property
    def walls(self) -> np.ndarray:
        """The map that `set_map` was given, read-only. It is for `reset` and `score_line`."""
        return self.alone().walls[0]

    @property
    def batch(self) -> World:
        return self.play.batch

    def alone(self) -> World:
        """This world as a batch of one, with which `reset` can place many bodies at once through NumPy."""
        return self.batch if len(self.batch) == 1 else self.batch.part(slice(self.index, self.index + 1))


@compiled_as(OneWorld)
def world_at(play: Any, index: int) -> OneWorld:
    return play.worlds.get(index) or play.worlds.setdefault(index, OneWorld(play, index))
