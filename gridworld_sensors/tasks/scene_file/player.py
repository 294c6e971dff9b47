"""Scripted play, worked out from a scene file's table of touches."""

from collections.abc import Mapping

import numpy as np

from gridworld_sensors.tasks.scene_file.loader import Touch
from gridworld_sensors.tasks.scene_file.tilemap import TileMap
from gridworld_sensors.tasks.steering import cheapest, rotated, steer, swerve
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.traits import STATIC
from gridworld_sensors.world.world import World

MARGIN = 0.6  # the gap that it tries to leave to a hazard
FORESIGHT = 0.2  # seconds: on a map it steers from where it is about to be, so as not to overshoot corners


class Player:
    """Goes to the nearest body that pays, and keeps clear of those that cost.

    A body that ends the episode waits until no other pays. If time costs, so that the agent is `hurried`,
    an end that is free is worth going to. Masks have one element for each slot.
    """

    def __init__(
        self, scene: Scene, tilemap: TileMap | None, touches: Mapping[str, Touch], hurried: bool
    ) -> None:
        layout = scene.layout
        reward, ends = np.zeros(layout.start.count), np.zeros(layout.start.count, bool)
        for tag, touch in touches.items():
            if tag != "wall" and tag not in layout.teams:
                reward[layout.groups[tag]], ends[layout.groups[tag]] = touch.reward, touch.end is True
        self.tilemap = tilemap
        self.prizes = (reward > 0) & ~ends
        self.exits = ends & ((reward >= 0) if hurried else (reward > 0))
        self.hazards = (reward < 0) | ends
        self.obstacles = layout.model.traits["kind"] == STATIC
        self.obstacles[layout.groups.get("wall", slice(0))] = False
        reach = layout.model.forms["reach"]
        # What fills a tile is passed by the route alone: a swerve would end in the opposite wall.
        self.dodged = (self.hazards | self.obstacles) & (
            reach < (tilemap.tile_size / 2 if tilemap else np.inf)
        )
        self.berth = reach[layout.agents].max() + reach[self.dodged].max(initial=0) + MARGIN

    def commands(self, world: World) -> np.ndarray:
        prizes = world.alive & self.prizes
        wanted = np.where(prizes.any(axis=1, keepdims=True), prizes, world.alive & self.exits)
        unwanted = world.alive & ~wanted
        offsets = world.offsets(world.agents, world)
        if self.tilemap:
            target = _route(self.tilemap, world, wanted, unwanted & (self.hazards | self.obstacles))
        else:
            target = cheapest(offsets, wanted)
        return steer(swerve(target, offsets[:, :, self.dodged], unwanted[:, self.dodged], self.berth))


def _route(tilemap: TileMap, world: World, wanted: np.ndarray, avoided: np.ndarray) -> np.ndarray:
    """Where each agent should head, in its own frame. It crosses an avoided body's tile only if it must."""
    agents, tiles = world.agents, tilemap.tiles(world.position)

    def holding(bodies: np.ndarray) -> np.ndarray:
        held = np.zeros((len(world), *tilemap.walls.shape), bool)
        held[bodies.nonzero()[0], *tiles[bodies].T] = True
        return held

    here, goals = tiles[:, agents.slots], holding(wanted)
    careful = tilemap.next_tiles(here, goals, tilemap.walls | holding(avoided))
    direct = tilemap.next_tiles(here, goals, np.broadcast_to(tilemap.walls, goals.shape))
    onward = np.where((careful == here).all(axis=-1, keepdims=True), direct, careful)

    gaps = np.linalg.norm(world.position[:, None] - agents.position[:, :, None], axis=-1)
    nearest = np.where(wanted[:, None], gaps, np.inf).argmin(axis=-1)
    prize = np.take_along_axis(world.position, nearest[..., None], axis=1)
    arrived = (onward == here).all(axis=-1, keepdims=True)
    away = np.where(arrived, prize, tilemap.centres(onward)) - agents.position - FORESIGHT * agents.velocity
    return rotated(away, -agents.angle) * wanted[..., None].any(axis=1, keepdims=True)
