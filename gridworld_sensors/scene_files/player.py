"""Scripted play, worked out from a scene file's table of touches.

An agent goes to the nearest body that pays, and keeps clear of those that cost. A body that ends the episode
waits until no other pays.
"""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import read_only, shapes_of
from gridworld_sensors.geometry.vectors import rotation
from gridworld_sensors.rules.steering import bend_for, commands_for, cost_of
from gridworld_sensors.scene_files.braking import DEADLY, FINAL, SOLID, Course, keep_safe
from gridworld_sensors.scene_files.routes import EXIT, LANDMARK, PLAN, PRIZE, Atlas, find_ways
from gridworld_sensors.scene_files.tilemap import TileMap
from gridworld_sensors.scene_files.touches import Roles
from gridworld_sensors.world.placement.tiles import TileGrid, bordered
from gridworld_sensors.world.scene import Scene

MARGIN = 0.6  # the gap that it tries to leave to a hazard
COSTLY, NARROW, SHUT = 1, 2, 3  # the danger of a tile: it costs, an agent can squeeze past, or it cannot


class Player(NamedTuple):
    """All that the script knows of a scene. Its types are the same for every scene, and so is the code."""

    atlas: Atlas
    course: Course
    berth: float  # by which an agent passes the centre of a body that it dodges


def player_for(scene: Scene, tilemap: TileMap | None, roles: Roles) -> Player:
    model, reach = scene.layout.model, scene.layout.model.hulls["reach"]
    grid, widest = tilemap.grid if tilemap else TileGrid(0, 0, math.inf), reach[scene.layout.agents].max()
    goal = roles.prizes * PRIZE + roles.exits * EXIT
    avoided = roles.hazards | (roles.static & ~roles.walls)
    # What fills a tile is passed by the route alone: a swerve would end in the opposite wall.
    dodged = avoided & (reach < grid.side / 2)
    shut = (roles.barriers | roles.deadly) & avoided & ~dodged
    danger = np.select([shut, roles.deadly, avoided], [SHUT, NARROW, COSTLY])
    landmarks = np.rec.fromarrays([np.arange(len(goal)), goal, danger, roles.deadly, dodged], LANDMARK)

    safe = sorted({SHUT, *danger[avoided].tolist()})
    plans = [(kind, level) for kind in (PRIZE, EXIT) for level in safe]
    plans += [(PRIZE, SHUT + 1), (EXIT, SHUT + 1)] if shut.any() else []
    atlas = Atlas(
        *model,
        read_only(np.asarray(landmarks)[(goal | danger) != 0]),
        read_only(np.array(plans if tilemap else [], PLAN)),
        read_only(bordered(tilemap.walls if tilemap else np.zeros((0, 0), bool))),
        grid,
        float(min(widest, grid.side / 2)),
        (tiled.slots.start, tiled.slots.stop) if (tiled := scene.layout.map) else (0, 0),
    )
    parts = np.select([roles.deadly & roles.still, roles.exits, roles.barriers], [DEADLY, FINAL, SOLID])
    timing = scene.dt / scene.substeps, scene.substeps, scene.max_speed
    course = Course(*model, read_only(parts if DEADLY in parts else parts[:0]), *timing)
    return Player(atlas, course, float(widest + reach[dodged].max(initial=0) + MARGIN))


@helper
def _offset(bodies: np.ndarray, agent: int, slot: int) -> complex:
    return (bodies[slot].position - bodies[agent].position) * rotation(-bodies[agent].angle)


@helper
def _cheapest(bodies: np.ndarray, agent: int, landmarks: np.ndarray, goal: int) -> complex:
    target, least = 0j, math.inf
    for mark in landmarks:
        if goal and mark.goal == goal and bodies[mark.slot].alive:
            offset = _offset(bodies, agent, mark.slot)
            cost = cost_of(offset.real, offset.imag)
            if cost < least:
                target, least = offset, cost
    return target


@helper
def _swerved(bodies: np.ndarray, agent: int, player: Player, goal: int, target: complex) -> complex:
    bend = 0.0
    for mark in player.atlas.landmarks:
        if mark.dodged and bodies[mark.slot].alive and not (goal and mark.goal == goal):
            hazard = _offset(bodies, agent, mark.slot)
            bend += bend_for(target.real, target.imag, hazard.real, hazard.imag, player.berth)
    return target + target * 1j * bend


@kernel
def play(
    bodies: np.ndarray, shapes: tuple, player: Player, flood: tuple, near: np.ndarray, commands: np.ndarray
) -> None:
    """Fill `commands`, complex (agents,), with forward + turn * 1j.

    `shapes` is the batch's tables and the world's index. `flood` and `near` are scratch space.
    """
    (hulls, corners), goal = shapes_of(shapes[0], shapes[1]), 0
    atlas, course = Atlas(hulls, corners, *player.atlas[2:]), Course(hulls, corners, *player.course[2:])
    for mark in atlas.landmarks:
        if mark.goal and goal != PRIZE and bodies[mark.slot].alive:
            goal = mark.goal
    if len(atlas.plans):
        goal = find_ways(bodies, atlas, goal, flood, commands)
    for agent in range(len(commands)):
        if len(atlas.plans):
            target = commands[agent] * rotation(-bodies[agent].angle)
        else:
            target = _cheapest(bodies, agent, atlas.landmarks, goal)
        way = _swerved(bodies, agent, player, goal, target)
        forward, turn = commands_for(way.real, way.imag)
        commands[agent] = keep_safe(bodies, agent, course, near, complex(forward, turn))
