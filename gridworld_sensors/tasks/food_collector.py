"""Eat food, and leave poison."""

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.tasks.steering import cheapest, rotated, steer, swerve
from gridworld_sensors.tasks.task import Outcome, Task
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

    def step(self, world: World) -> Outcome:
        ate, poisoned = world.touching("agent", "food"), world.touching("agent", "poison")
        if not (np.count_nonzero(ate) or np.count_nonzero(poisoned)):  # most steps of a single world
            return Outcome(reward={"food": 0.0, "poison": 0.0})
        world.respawn("food", where=ate.any(axis=1))
        world.respawn("poison", where=poisoned.any(axis=1))
        return Outcome(reward={"food": ate.sum(axis=-1), "poison": -poisoned.sum(axis=-1)})

    def script(self, world: World) -> np.ndarray:
        agents = world.agents
        drift = 0.15 * rotated(agents.velocity, -agents.angle)[:, :, None]  # before a turn can take effect
        target = cheapest(world.offsets("agent", "food") - drift, world.group("food").alive)
        poison = world.offsets("agent", "poison") - drift
        return steer(swerve(target, poison, world.group("poison").alive, berth=1.6))
