"""The script's way over a map, tile by tile."""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, record, routine
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.distance import from_body
from gridworld_sensors.geometry.vectors import dot, length, rotation, scaled, within
from gridworld_sensors.world.placement.barriers import shut_near
from gridworld_sensors.world.placement.tiles import BLOCKED, TileGrid, cell_of, centre_of, spread

PRIZE, EXIT = 1, 2
# A body that the script heeds. `goal` is 0, PRIZE or EXIT, and `danger` is 0 for one that may be crossed.
LANDMARK = record(slot=np.int64, goal=np.int64, danger=np.int64, deadly=bool, dodged=bool)
# One search: for a way to a kind of goal, that crosses nothing as dangerous as `danger`.
PLAN = record(goal=np.int64, danger=np.int64)

FORESIGHT = 0.2  # seconds: an agent steers from where it is about to be, so as not to overshoot corners
CRAWL = 0.03  # of an agent's top speed
_AROUND = ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


class Atlas(NamedTuple):
    """All that the worlds of a scene share, and one world's shapes."""

    hulls: np.ndarray
    corners: np.ndarray
    traits: np.ndarray
    landmarks: np.ndarray
    plans: np.ndarray  # in order of preference; none if there is no map
    walls: np.ndarray  # the map, ready to flood
    grid: TileGrid
    radius: float  # of the widest agent that fits a tile
    boxes: tuple[int, int]  # the slots of further walls, which differ by world


@helper
def _prepare(bodies: np.ndarray, atlas: Atlas, plan: Record, steps: np.ndarray, queue: np.ndarray) -> int:
    """Mark what is in the way, and queue the goals' tiles. Returns how many of those there are."""
    grid, tail = atlas.grid, 0
    for row in range(steps.shape[0]):
        for column in range(steps.shape[1]):
            steps[row, column] = atlas.walls[row, column]
    for slot in range(atlas.boxes[0], atlas.boxes[1]):
        if bodies[slot].alive:
            shut_near(bodies[slot], atlas.hulls[slot], atlas.corners, 0.0, grid, steps)
    for mark in atlas.landmarks:
        body = bodies[mark.slot]
        if not body.alive:
            continue
        row, column = cell_of(body.position, grid)
        if mark.goal == plan.goal and steps[row, column] != 0:
            steps[row, column], queue[tail] = 0, row * steps.shape[1] + column
            tail += 1
        elif mark.goal != plan.goal and mark.danger >= plan.danger:
            steps[row, column] = 0 if steps[row, column] == 0 else BLOCKED
            if mark.deadly:
                shut_near(body, atlas.hulls[mark.slot], atlas.corners, 0.99 * atlas.radius, grid, steps)
    return tail


@helper
def _downhill(steps: np.ndarray, row: int, column: int) -> tuple[int, int]:
    """The tile beside one that is nearest to a goal, cutting no corner. With none nearer, the tile itself."""
    best = row, column
    for down, right in _AROUND:
        cost, least = steps[row + down, column + right], steps[best]
        if min(cost, steps[row + down, column], steps[row, column + right]) >= 0 or (
            cost >= 0 and not down * right
        ):
            best = (row + down, column + right) if least < 0 or cost < least else best
    return best


@helper
def _nearest(bodies: np.ndarray, landmarks: np.ndarray, goal: int, point: complex) -> complex:
    place, least = point, math.inf
    for mark in landmarks:
        body = bodies[mark.slot]
        if mark.goal == goal and body.alive and length(body.position - point) < least:
            place, least = body.position, length(body.position - point)
    return place


@helper
def _is_clear(bodies: np.ndarray, atlas: Atlas, agent: int, target: complex) -> bool:
    """Whether an agent would pass everything deadly, going straight to a point."""
    start, berth = bodies[agent].position, 1.2 * atlas.hulls[agent].radius
    way = target - start
    for mark in atlas.landmarks:
        body, hull = bodies[mark.slot], atlas.hulls[mark.slot]
        if mark.deadly and body.alive and within(body.position - start, hull.reach + berth + length(way)):
            for tenth in range(1, 10):
                if from_body(start + scaled(way, tenth / 10), body, hull, atlas.corners)[1] < berth:
                    return False
    return True


@helper
def _follow(bodies: np.ndarray, atlas: Atlas, plan: Record, scratch: tuple, targets: np.ndarray) -> int:
    """Give a target to each agent that has none, and has a way by this plan. Returns how many got one."""
    steps, flat, queue = scratch
    grid = atlas.grid
    head, tail, served = 0, _prepare(bodies, atlas, plan, steps, queue), 0
    for agent in range(len(targets)):
        if not math.isnan(targets[agent].real):
            continue
        body, traits = bodies[agent], atlas.traits[agent]
        row, column = cell_of(body.position, grid)
        while head < tail and not 0 <= steps[row, column] < flat[queue[head]]:  # flood only as far as needed
            tail = spread(flat, steps.shape[1], queue[head], flat[queue[head]] + 1, queue, tail)
            head += 1
        onward = _downhill(steps, row, column)
        if steps[onward] < 0:
            continue
        served += 1
        if steps[row, column] == 0:
            targets[agent] = _nearest(bodies, atlas.landmarks, plan.goal, body.position)
            continue
        targets[agent] = centre_of(onward[0], onward[1], grid)
        backing = dot(body.velocity, rotation(body.angle) * 1j) < -0.9 * length(body.velocity)
        crawling = backing or length(body.velocity) * traits.drag <= CRAWL * traits.acceleration
        if crawling and steps[row, column] > 0 and not _is_clear(bodies, atlas, agent, targets[agent]):
            middle = centre_of(row, column, grid)  # it has stopped at a corner, and must go round
            targets[agent] = middle + scaled(targets[agent] - middle, 0.25)
    return served


@routine
def find_ways(bodies: np.ndarray, atlas: Atlas, goal: int, scratch: tuple, ways: np.ndarray) -> int:
    """Fill `ways`, complex (agents,), with the directions in which agents should head for a kind of `goal`.

    Returns the kind that they head for, which is EXIT where there is no safe way to a prize.
    `scratch` is an array like the map, its flat view, and a queue of that size.
    """
    waiting = len(ways)
    for agent in range(len(ways)):
        ways[agent] = math.nan
    for plan in atlas.plans:
        if waiting and 0 < goal <= plan.goal:
            served = _follow(bodies, atlas, plan, scratch, ways)
            goal = plan.goal if served == len(ways) else goal
            waiting -= served
    for agent in range(len(ways)):
        body = bodies[agent]
        if math.isnan(ways[agent].real):
            ways[agent] = _nearest(bodies, atlas.landmarks, goal, body.position)
        ways[agent] = ways[agent] - body.position - scaled(body.velocity, FORESIGHT) if goal else 0j
    return goal
