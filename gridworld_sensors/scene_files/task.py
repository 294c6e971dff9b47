"""The task that a scene file describes."""

import copy
import os
from typing import Any, Self

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling.programs import reads_only
from gridworld_sensors.rules.body import Bodies
from gridworld_sensors.rules.game import Game
from gridworld_sensors.rules.one_world import OneWorld
from gridworld_sensors.scene_files.bodies import arena_key, load_scene, tiles_drawn
from gridworld_sensors.scene_files.collection import Collection
from gridworld_sensors.scene_files.maps import load_map
from gridworld_sensors.scene_files.placement import placer_for
from gridworld_sensors.scene_files.player import play, player_for
from gridworld_sensors.scene_files.sensors import load_sensors
from gridworld_sensors.scene_files.source import Source
from gridworld_sensors.scene_files.tables import check_format
from gridworld_sensors.scene_files.tilemap import TileMap
from gridworld_sensors.scene_files.touches import Roles, load_touches, rules_of
from gridworld_sensors.world.world import World

# The hooks know groups and reward terms by number alone, so all files share their compiled code.
_nameless = reads_only("stage", "agents", "table", "earned", "ends", "actions")


class SceneTask(Game):
    """The world that the scene file at `path` describes. Given its `text`, and its map's, no file is read."""

    _origin: dict[str, Any]
    _collection: Collection | None = None
    _changed: tuple[str, ...] = ()  # the attributes that others have set

    def __init__(
        self, path: str | os.PathLike | None = None, *, text: str | None = None, map_text: str | None = None
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f'give the path of a scene file, as in path="envs/maze.toml", not {path!r}')
        earlier = self._changed  # by a subclass
        self._load(Source(path, text, map_text))
        vars(self)["_changed"] = earlier

    @property
    def files(self) -> dict[str, Any]:
        """The keywords that make this task again, whatever becomes of its files."""
        origin = self._origin
        return origin | {"path": os.path.abspath(origin["path"])} if "text" in origin else {}

    @property
    def rewards(self) -> list[str]:  # type: ignore[override]
        return list(dict.fromkeys([*self.touches, "step"] if self.step_reward else self.touches))

    def _load(self, source: Source) -> None:
        check_format(source)
        with source.at():
            self.max_episode_steps = validation.time_limit(source.document.get("max_episode_steps", 500))
            self.step_reward = validation.number("step_reward", source.document.get("step_reward", 0))
        self.scene, tilemap, entries = load_scene(source, written := load_map(source))
        self.draws = tiles_drawn(entries)
        self.sensors, self.extra_sensors = load_sensors(source, self.scene)
        self.touches = load_touches(source, self.scene)
        if written and written.levels[1:]:
            self._collection = Collection(written, entries, self.scene, self.touches)
            self.parameters = {"level": 0, **self.parameters}
            self.parameter_ranges = {"level": (0, len(written.levels) - 1), **self.parameter_ranges}
        with source.at(arena_key(source)):
            self.prepare(tilemap, {"path": source.path, "text": source.text, "map_text": source.map_text})
            fields = {"level": 0} if self._collection else {}
            trial, rng = World(self.scene, 1, fields, self.placer), np.random.default_rng(0)
            fresh = trial.fresh(np.zeros(1, np.uint64), [rng])  # finds out whether the bodies fit
            if self._collection:
                self._collection.lay_out(fresh, rng)

    def prepare(self, tilemap: TileMap | None, origin: dict[str, Any]) -> None:
        """Derive the rules, the placer and the script from what was parsed. A pickle stores the `origin`."""
        roles = Roles(self.scene, self.touches, hurried=self.step_reward < 0)
        self.placer = None if self._collection else placer_for(self.scene, tilemap, self.draws, roles)
        self._rules, self._player = rules_of(self.scene, self.touches), player_for(self.scene, tilemap, roles)
        self._step_term = [*self.touches, "step"].index("step")
        if not self._collection and type(self).reset is SceneTask.reset:
            vars(self)["reset"] = super().reset  # a batch then makes no call for each world
        self._origin = origin

    def reset(self, world: OneWorld, rng: np.random.Generator) -> None:
        if self._collection:
            self._collection.lay_out(world.alone(), rng)

    @_nameless
    def step(self, world: OneWorld) -> None:
        earned = world.play.earned[world.index]
        for term in range(len(self._rules)):
            _apply(self._rules[term], world, earned[:, term])
        for agent in range(len(earned) if self.step_reward else 0):
            earned[agent, self._step_term] += self.step_reward
        if world.steps >= self.max_episode_steps:
            world.end(truncated=True)

    @_nameless
    def script(self, world: OneWorld) -> None:
        bodies, commands = world.play.stage.records[world.index], np.empty(len(world.agents), np.complex128)
        shapes = world.play.stage.shapes, world.index
        rows, columns = self._player.atlas.walls.shape
        steps, queue = np.empty(rows * columns, np.int32), np.empty(rows * columns, np.int32)
        flood = steps.reshape(rows, columns), steps, queue
        play(bodies, shapes, self._player, flood, np.empty(len(bodies), np.int64), commands)
        for slot in range(len(commands)):
            action = world.agents[slot].action
            action["forward"], action["turn"] = commands[slot].real, commands[slot].imag

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        vars(self)["_changed"] = (*self._changed, name)

    def __getstate__(self) -> dict[str, Any]:
        return {"origin": self._origin, "changed": {name: vars(self)[name] for name in self._changed}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._load(Source(**state["origin"]))
        vars(self).update(state["changed"], _changed=tuple(state["changed"]))

    def __copy__(self) -> Self:
        """What was read never changes, so a copy shares it and reads nothing again."""
        twin = object.__new__(type(self))
        vars(twin).update(super().__getstate__())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(self.__getstate__()["changed"], memo))
        return twin


def _apply(rule: Any, world: OneWorld, earned: np.ndarray) -> None:
    """One RULE. What stays pays once a step, so that a corner of two walls costs no more than one."""
    group, touched = Bodies(world, rule["start"], rule["stop"]), False
    for slot in range(len(earned)):
        for body in world.agents[slot].touching(group):
            earned[slot], touched = rule["reward"] + (earned[slot] if rule["leaves"] else 0.0), True
            if rule["leaves"]:
                body.remove()
    if touched and (rule["ends"] or (rule["last"] and not group.count_alive())):
        world.end()
    for index in range(len(group) if rule["respawns"] else 0):
        if not group[index].alive:  # one that found no space tries again
            group[index].respawn()
