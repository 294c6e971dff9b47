"""Eat food, and leave poison."""

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.games.foraging import forage
from gridworld_sensors.games.groups import thin_out
from gridworld_sensors.rules.steering import steer
from gridworld_sensors.rules.task import Outcome, Task
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Circle
from gridworld_sensors.world.world import World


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
        food, poison = (world.touched("agent", tag, count=True) for tag in ("food", "poison"))
        world.respawn("food", where=world.touched("food", "agent"))
        world.respawn("poison", where=world.touched("poison", "agent"))
        return Outcome(reward={"food": food, "poison": -poison})

    def script(self, world: World) -> np.ndarray:
        return steer(forage(world))
