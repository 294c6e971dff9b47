"""The task that a scene file describes."""

import copy
import os
from typing import Any, Self

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.rules.task import Outcome, Task
from gridworld_sensors.scene_files.bodies import arena_key, load_scene
from gridworld_sensors.scene_files.placement import placer_for
from gridworld_sensors.scene_files.player import Player
from gridworld_sensors.scene_files.rules import load_touches
from gridworld_sensors.scene_files.sensors import load_sensors
from gridworld_sensors.scene_files.source import Source
from gridworld_sensors.scene_files.tables import check_format
from gridworld_sensors.scene_files.tilemap import TileMap
from gridworld_sensors.scene_files.touches import Roles, TouchTable
from gridworld_sensors.world.world import World

PARSED = ("max_episode_steps", "step_reward", "scene", "sensors", "extra_sensors", "draws", "touches")
_DERIVED = (*PARSED, "_table", "_placer", "_player", "reset")


class SceneTask(Task):
    """The world that the scene file at `path` describes. Given its `text`, and its map's, no file is read."""

    def __init__(
        self, path: str | os.PathLike | None = None, *, text: str | None = None, map_text: str | None = None
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f'give the path of a scene file, as in path="envs/maze.toml", not {path!r}')
        self._load(Source(path, text, map_text))

    @property
    def files(self) -> dict[str, Any]:
        """The keywords that make this task again, whatever becomes of its files."""
        origin = self._origin[0]
        return origin | {"path": os.path.abspath(origin["path"])} if "text" in origin else {}

    def _load(self, source: Source) -> None:
        check_format(source)
        with source.at():
            self.max_episode_steps = validation.time_limit(source.document.get("max_episode_steps", 500))
            self.step_reward = validation.number("step_reward", source.document.get("step_reward", 0))
        self.scene, tilemap, self.draws = load_scene(source)
        self.sensors, self.extra_sensors = load_sensors(source, self.scene)
        self.touches = load_touches(source, self.scene)
        with source.at(arena_key(source)):
            self.prepare(tilemap)
            trial = World(self.scene, 1).fresh(np.zeros(1, np.uint64))  # finds out whether there is room
            self._placer.lay_out(trial, np.random.default_rng(0))
        self.remember({"path": source.path, "text": source.text, "map_text": source.map_text})

    def remember(self, origin: dict[str, Any]) -> None:
        """Keep what the task was made from, which is what a pickle stores."""
        self._origin = origin, {name: vars(self)[name] for name in _DERIVED if name in vars(self)}

    def prepare(self, tilemap: TileMap | None) -> None:
        """Derive the rules, the placer and the script from what was parsed."""
        roles = Roles(self.scene, self.touches, hurried=self.step_reward < 0)
        self._table = TouchTable(self.scene, self.touches)
        self._placer = placer_for(self.scene, tilemap, self.draws, roles)
        self._player = Player(self.scene, tilemap, roles)
        if not (self.draws or self._placer.reach) and type(self).reset is SceneTask.reset:
            vars(self)["reset"] = super().reset  # a batch then makes no call for each world

    def reset(self, world: World, rng: np.random.Generator) -> None:
        self._placer.lay_out(world, rng)

    def step(self, world: World) -> Outcome:
        earned, touched, ended, busy = self._table.apply(world)
        for number, tag, slots, touch in self._table.leaving:
            if touch.respawn:
                due = touched[:, slots] | ~world.alive[:, slots]  # one that found no room tries again
                if np.count_nonzero(due):
                    self._placer.respawn(world, slots, due)
            elif busy[number]:
                world.remove(tag, where=touched[:, slots])
                if touch.end == "last":
                    ended |= touched[:, slots].any(axis=1) & ~world.alive[:, slots].any(axis=1)
        terms = dict(zip(self.touches, earned, strict=True))
        if self.step_reward:
            terms["step"] = terms.get("step", 0.0) + self.step_reward
        late = world.episodes["steps"] >= self.max_episode_steps
        return Outcome(reward=terms, terminated=ended, truncated=late)

    def script(self, world: World) -> np.ndarray:
        return self._player.commands(world)

    def __getstate__(self) -> dict[str, Any]:
        """The text of the files, and any attribute that has been set since they were read."""
        origin, derived = self._origin
        changed = {
            name: value
            for name, value in vars(self).items()
            if name != "_origin" and (name not in derived or derived[name] is not value)
        }
        return {"origin": origin, "changed": changed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._load(Source(**state["origin"]))
        vars(self).update(state["changed"])

    def __copy__(self) -> Self:
        """What was read never changes, so a copy shares it and reads nothing again."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(self.__getstate__()["changed"], memo))
        return twin
