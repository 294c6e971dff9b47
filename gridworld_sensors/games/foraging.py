"""FoodCollector's script. It is compiled, so that each agent weighs only the bodies near it."""

import math

import numpy as np

from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.games.groups import Span, span
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.broad_phase import NODE, insert, scrambling_stride, search
from gridworld_sensors.geometry.vectors import rotation, scaled
from gridworld_sensors.rules.steering import bend_for, cost_of, way_to
from gridworld_sensors.world.world import World

DRIFT = 0.15  # seconds of an agent's motion before a turn can take effect
BERTH = 1.6  # the distance at which the script passes poison


def forage(world: World) -> np.ndarray:
    """Each agent's way to the food that is quickest to reach, round poison: (worlds, agents, 2)."""
    agents, trees = span(world, "agent"), np.empty((2, world.count), NODE)
    ways = np.empty((len(world), agents[1] - agents[0], 1), complex)
    food, poison = span(world, "food"), span(world, "poison")
    _forage(world.records, agents[0], food, poison, trees, ways)
    return ways.view(float)


@helper
def _plant(bodies: np.ndarray, group: Span, tree: np.ndarray) -> int:
    count, size = group[1] - group[0], 0
    stride = scrambling_stride(count)
    for k in range(count):
        slot = group[0] + k * stride % count
        if bodies[slot].alive:
            size = insert(tree, size, slot, bodies[slot].position, bodies[slot].position)
    return size


@helper
def _search(agent: Record, reach: float, tree: np.ndarray, size: int) -> int:
    place, corner = agent.position + scaled(agent.velocity, DRIFT), complex(reach, reach)
    return search(tree, size, place - corner, place + corner)


@helper
def _offset(agent: Record, body: Record, back: complex) -> complex:
    """To a body, from where an agent's drift takes it. `back` turns the world's frame into the agent's."""
    return (body.position - agent.position) * back - scaled(agent.velocity * back, DRIFT)


@helper
def _best_food(agent: Record, back: complex, bodies: np.ndarray, tree: np.ndarray, size: int) -> complex:
    """Search ever further, until nothing beyond can cost less."""
    best, best_slot, least, reach = 0j, 0, math.inf, 4.0
    while reach < math.inf:
        found = _search(agent, reach, tree, size)
        for k in range(found):
            slot = tree[k].found
            offset = _offset(agent, bodies[slot], back)
            cost = cost_of(offset)
            if cost < least or (cost == least and slot < best_slot):
                best, best_slot, least = offset, slot, cost
        if least < reach or found == size:
            break
        reach *= 2
    return best


@kernel
def _forage(
    worlds: np.ndarray,
    first: int,
    food: Span,
    poison: Span,
    trees: np.ndarray,
    ways: np.ndarray,
) -> None:
    """The way of each agent from slot `first` on."""
    for world in range(len(worlds)):
        bodies = worlds[world]
        foods, poisons = _plant(bodies, food, trees[0]), _plant(bodies, poison, trees[1])
        for k in range(ways.shape[1]):
            agent = bodies[first + k]
            back = rotation(-agent.angle)
            target = _best_food(agent, back, bodies, trees[0], foods)
            way, bend = way_to(target), 0.0
            for n in range(_search(agent, 4.2 * BERTH, trees[1], poisons)):
                bend += bend_for(target, way, _offset(agent, bodies[trees[1, n].found], back), BERTH)
            ways[world, k, 0] = way + way * 1j * bend
