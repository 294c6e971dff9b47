"""Eat food, and leave poison."""

import math

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.broad_phase import NODE, insert, scrambling_stride, search
from gridworld_sensors.geometry.vectors import rotation, scaled
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.tasks.groups import Span, span, thin_out
from gridworld_sensors.tasks.steering import bend_for, cost_of, steer, total, way_to
from gridworld_sensors.tasks.task import Outcome, Task
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Circle
from gridworld_sensors.world.world import World

DRIFT = 0.15  # seconds of an agent's motion before a turn can take effect
BERTH = 1.6  # the distance at which the script passes poison


class FoodCollector(Task):
    """Food gives +1 and poison -1 to each agent that touches it. Both then reappear elsewhere."""

    sensors = (
        RenderSensor(),
        BufferSensor(capacity=8, tags=["agent", "food", "poison"], range=14.0),
        GridSensor(tags=["wall", "agent", "food", "poison"]),
        VectorSensor(),
    )
    extra_sensors = (RaySensor(tags=["wall", "agent", "food", "poison"], rays_per_side=6, radius=0.5),)

    def __init__(self, size: float = 40.0, food: int = 25, poison: int = 15, agents: int = 1) -> None:
        size = validation.positive("size", size)
        food = validation.whole("food", food, limits.BODIES, low=0)
        poison = validation.whole("poison", poison, limits.BODIES, low=0)
        agents = validation.whole("agents", agents, limits.BODIES)
        bodies = [Agent(count=agents), Circle(tag="food", count=food), Circle(tag="poison", count=poison)]
        self.scene = Scene(size=(size, size), bodies=bodies)
        self.parameters = {"food": food, "poison": poison}
        self.parameter_ranges = {"food": (0, food), "poison": (0, poison)}

    def reset(self, world: World, rng: np.random.Generator) -> None:
        thin_out(self, world, "food", "food")
        thin_out(self, world, "poison", "poison")

    def step(self, world: World) -> Outcome:
        if not len(world.contacts):  # most steps of a single world
            return Outcome(reward={"food": 0.0, "poison": 0.0})
        groups, reward = world.scene.layout.groups, {}
        for tag, value in (("food", 1.0), ("poison", -1.0)):
            worlds, agents, pieces = len(world.records), groups["agent"], groups[tag]
            reward[tag] = np.zeros((worlds, agents.stop - agents.start))
            eaten = np.zeros((worlds, pieces.stop - pieces.start), bool)
            if _eat(world.contacts, agents.start, pieces.start, value, reward[tag], eaten):
                world.respawn(tag, where=eaten)
        return Outcome(reward=reward)

    def script(self, world: World) -> np.ndarray:
        """Go for the food that is quickest to reach, and swerve round poison."""
        agents, trees = span(world, "agent"), np.empty((2, world.count), NODE)
        ways = np.empty((len(world), agents[1] - agents[0], 1), complex)
        food, poison = span(world, "food"), span(world, "poison")
        _forage(world.records, agents[0], food, poison, trees, np.zeros(poison[1] - poison[0]), ways)
        return steer(ways.view(float))


@kernel
def _eat(
    contacts: np.ndarray,
    first_agent: int,
    first_piece: int,
    value: float,
    reward: np.ndarray,
    eaten: np.ndarray,
) -> bool:
    """Fill in `reward`, (worlds, agents), and `eaten`, (worlds, pieces). Returns whether any piece was."""
    any_eaten = False
    for k in range(len(contacts)):
        world, one, other = contacts[k, 0], contacts[k, 1], contacts[k, 2]
        agent, piece = min(one, other) - first_agent, max(one, other) - first_piece
        if 0 <= agent < reward.shape[1] and 0 <= piece < eaten.shape[1]:
            reward[world, agent] += value
            eaten[world, piece] = any_eaten = True
    return any_eaten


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
    bends: np.ndarray,
    ways: np.ndarray,
) -> None:
    """The way of each agent from slot `first` on. `bends` is scratch: a zero for each piece of poison."""
    for world in range(len(worlds)):
        bodies = worlds[world]
        foods, poisons = _plant(bodies, food, trees[0]), _plant(bodies, poison, trees[1])
        for k in range(ways.shape[1]):
            agent = bodies[first + k]
            back = rotation(-agent.angle)
            target = _best_food(agent, back, bodies, trees[0], foods)
            way, bent = way_to(target), False
            for n in range(_search(agent, 4.2 * BERTH, trees[1], poisons)):
                slot = trees[1, n].found
                bends[slot - poison[0]] = bend_for(target, way, _offset(agent, bodies[slot], back), BERTH)
                bent |= bends[slot - poison[0]] != 0
            ways[world, k, 0] = way + way * 1j * (total(bends) if bent else 0.0)
