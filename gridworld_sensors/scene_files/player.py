"""Scripted play, worked out from a scene file's table of touches."""

import numpy as np

from gridworld_sensors.rules.steering import cheapest, rotated, steer, swerve
from gridworld_sensors.scene_files import braking, routes
from gridworld_sensors.scene_files.tilemap import TileMap
from gridworld_sensors.scene_files.touches import Roles
from gridworld_sensors.world.placement.tiles import bordered
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.world import World

MARGIN = 0.6  # the gap that it tries to leave to a hazard
COSTLY, NARROW, SHUT = 1, 2, 3  # the danger of a tile: it costs, it can be slipped through, or it cannot


class Player:
    """Goes to the nearest body that pays, and keeps clear of those that cost.

    A body that ends the episode waits until no other pays.
    """

    def __init__(self, scene: Scene, tilemap: TileMap | None, roles: Roles) -> None:
        layout = scene.layout
        model, reach = layout.model, layout.model.hulls["reach"]
        goal = roles.prizes * routes.PRIZE + roles.exits * routes.EXIT
        avoided = roles.hazards | (roles.static & ~roles.walls)
        # What fills a tile is passed by the route alone: a swerve would end in the opposite wall.
        small = reach < (tilemap.grid.side / 2 if tilemap else np.inf)
        self.prizes, self.exits = np.flatnonzero(roles.prizes), np.flatnonzero(roles.exits)
        self.goals, self.dodged = np.flatnonzero(goal), np.flatnonzero(avoided & small)
        self.kinds = goal[self.goals], goal[self.dodged]
        self.berth = reach[layout.agents].max() + reach[self.dodged].max(initial=0) + MARGIN

        self.atlas = self.course = None
        if tilemap:
            shut = (roles.barriers | roles.deadly) & avoided & ~small
            danger = np.select([shut, roles.deadly, avoided], [SHUT, NARROW, COSTLY])
            slots = np.flatnonzero(goal | danger)
            marks = np.rec.fromarrays(
                [slots, goal[slots], danger[slots], roles.deadly[slots]], routes.LANDMARK
            )
            safe = sorted({SHUT, *danger[avoided].tolist()})
            plans = [
                (kind, level)
                for levels in (safe, [SHUT + 1])
                for kind in (routes.PRIZE, routes.EXIT)
                for level in levels
            ]
            plans = plans if shut.any() else plans[:-2]
            radius = min(reach[layout.agents].max(), tilemap.grid.side / 2)
            tables = np.asarray(marks), np.array(plans, routes.PLAN), bordered(tilemap.walls)
            self.atlas = routes.Atlas(
                model.hulls, model.corners, model.traits, *tables, tilemap.grid[:], radius
            )
        if (roles.deadly & roles.still).any():
            parts = np.select(
                [roles.deadly & roles.still, roles.exits, roles.barriers],
                [braking.DEADLY, braking.FINAL, braking.SOLID],
            )
            timing = scene.dt / scene.substeps, scene.substeps, scene.max_speed
            self.course = braking.Course(model.hulls, model.corners, model.traits, parts, *timing)

    def commands(self, world: World) -> np.ndarray:
        """(worlds, agents, 2)."""
        records, alive = world.records, world.records["alive"]
        agents = records[:, world.scene.layout.agents]
        wanted = np.where(alive[:, self.exits].any(axis=1), routes.EXIT, 0)  # each world's kind of goal
        if len(self.prizes):
            wanted[alive[:, self.prizes].any(axis=1)] = routes.PRIZE
        if self.atlas:
            steps, ways = np.empty_like(self.atlas.walls), np.empty(agents.shape, complex)
            scratch = steps, steps.ravel(), np.empty(steps.size, np.int32)
            routes.find_ways(records, self.atlas[:], scratch, ways, wanted)
            target = rotated(ways[..., None].view(float), -agents["angle"])
        else:
            offsets = _offsets(agents, records[:, self.goals])
            target = cheapest(offsets, alive[:, self.goals] & (self.kinds[0] == wanted[:, None]))
        if len(self.dodged):
            unwanted = alive[:, self.dodged] & ((self.kinds[1] != wanted[:, None]) | (self.kinds[1] == 0))
            commands = steer(swerve(target, _offsets(agents, records[:, self.dodged]), unwanted, self.berth))
        else:
            commands = steer(target / np.maximum(np.hypot(target[..., :1], target[..., 1:]), 1e-9) + 0.0)
        if self.course:
            near = np.empty(world.count, np.int64)
            braking.keep_safe(records, self.course[:], near, commands.view(complex)[..., 0])
        return commands


def _offsets(agents: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    """As `world.offsets`, for the records of bodies that need not be one group."""
    away = bodies["position"][:, None] - agents["position"][..., None]
    return rotated(away[..., None].view(float), -agents["angle"][..., None])
