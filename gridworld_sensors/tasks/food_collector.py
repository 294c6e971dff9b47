"""Eat food, and leave poison."""

import numpy as np

from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.tasks.steering import cheapest, steer, swerve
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

    def __init__(self, size: float = 40.0, food: int = 25, poison: int = 15, agents: int = 1) -> None:
        bodies = [Agent(count=agents), Circle(tag="food", count=food), Circle(tag="poison", count=poison)]
        self.scene = Scene(size=(size, size), bodies=bodies)

    def step(self, world: World) -> Outcome:
        ate, poisoned = world.touching("agent", "food"), world.touching("agent", "poison")
        world.respawn("food", where=ate.any(axis=1))
        world.respawn("poison", where=poisoned.any(axis=1))
        return Outcome(reward={"food": ate.sum(axis=-1), "poison": -poisoned.sum(axis=-1)})

    def script(self, world: World) -> np.ndarray:
        target = cheapest(world.offsets("agent", "food"), world.group("food").alive)
        return steer(swerve(target, world.offsets("agent", "poison"), world.group("poison").alive, berth=1.6))
