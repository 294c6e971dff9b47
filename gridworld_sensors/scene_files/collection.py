"""A scene file whose map is a collection of levels, of which the parameter `level` picks one."""

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from gridworld_sensors.scene_files.bodies import Entry, draws_of, members_of, walls_for
from gridworld_sensors.scene_files.maps import MapText
from gridworld_sensors.scene_files.touches import Touch
from gridworld_sensors.world.placement.placer import Placer
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent
from gridworld_sensors.world.world import World


class Level(NamedTuple):
    walls: np.ndarray
    positions: np.ndarray  # (bodies on the map,) complex, and NaN for those that the level lacks
    placer: Placer  # draws the tiles of those that have a `count`


class Collection:
    """The scene has a slot for as many of each body as any level needs."""

    def __init__(
        self, written: MapText, entries: list[Entry], scene: Scene, touches: Mapping[str, Touch]
    ) -> None:
        self.written, self.entries, self.scene = written, entries, scene
        self.slots = [
            scene.layout.groups[entry.shape.tag].start + np.arange(at.start, at.stop if entry.symbols else 0)
            for entry, at in zip(entries, members_of(entries), strict=True)
        ]
        for index, (shape, symbols, _, count) in enumerate(entries):
            most = len(self.slots[index])
            respawns = shape.tag in touches and touches[shape.tag].respawn
            counts = written.counts(symbols)
            with written.source.at("bodies", index):
                if (count or respawns or isinstance(shape, Agent)) and min(counts) < most:
                    raise ValueError(
                        f"level {np.argmin(counts)} has {min(counts)} tiles for body {shape.tag!r}, which "
                        f"needs {most} in every level, since it is an agent, respawns or has a `count`"
                    )
        self.level: Callable[[int], Level] = functools.lru_cache(maxsize=4096)(self._level)

    def _level(self, number: int) -> Level:
        written, layout = self.written.level(number), self.scene.layout
        entries = [entry._replace(places=written.places(entry.symbols)) for entry in self.entries]
        tilemap = walls_for(written, entries, self.scene.walls)
        positions = [np.full(len(slots), np.nan, complex) for slots in self.slots]
        for entry, own in zip(entries, positions, strict=True):
            own[: len(entry.places)] = entry.places[: len(own)] @ (1, 1j)
        draws = [(self.slots[index], entries[index].places @ (1, 1j)) for index in draws_of(entries)]
        placer = Placer(layout.start, layout.scattered[:0], layout.spun[:0], draws=draws)
        return Level(tilemap.walls, np.concatenate(positions), placer)

    def lay_out(self, world: World, rng: np.random.Generator) -> None:
        """Set up a batch of one world."""
        (walls, positions, placer), slots = self.level(int(world["level"][0])), np.concatenate(self.slots)
        bodies, moved = world.records[0], np.zeros(world.records.shape, bool)
        bodies["position"][slots], bodies["alive"][slots] = np.nan_to_num(positions), ~np.isnan(positions)
        placer.begin(world, [rng])
        world.set_map(walls)
        moved[0, slots] = True
        if world.draft:
            world.placer.settle(world, world.draft, moved, "level")
