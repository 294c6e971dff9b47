"""Eat food, and leave poison."""

import numpy as np

import gridworld_sensors as gs

DRIFT = 0.15  # seconds of an agent's motion before a turn can take effect
BERTH = 1.6  # the distance at which the script passes poison


class FoodCollector(gs.Game):
    """Food gives +1 and poison -1 to each agent that touches it. Both then reappear elsewhere."""

    rewards = ("food", "poison")
    sensors = (
        gs.RenderSensor(),
        gs.BufferSensor(capacity=8, tags=["agent", "food", "poison"], range=14.0),
        gs.GridSensor(tags=["wall", "agent", "food", "poison"]),
        gs.VectorSensor(),
    )
    extra_sensors = (gs.RaySensor(tags=["wall", "agent", "food", "poison"], rays_per_side=6, radius=0.5),)

    def __init__(self, size: float = 40.0, food: int = 25, poison: int = 15, agents: int = 1) -> None:
        size = gs.check_number("size", size, low=1)
        food, poison = gs.check_count("food", food), gs.check_count("poison", poison)
        agents = gs.check_count("agents", agents, low=1)
        self.parameters = {"food": food, "poison": poison}
        self.parameter_ranges = {"food": (0, food), "poison": (0, poison)}
        self.scene = gs.Scene(
            size=(size, size),
            bodies=[
                gs.Agent(count=agents),
                gs.Circle(tag="food", count=food),
                gs.Circle(tag="poison", count=poison),
            ],
        )

    def reset(self, world: gs.OneWorld, rng: np.random.Generator) -> None:
        for tag in ("food", "poison"):
            if world[tag] < self.parameters[tag]:  # this episode has fewer than the scene holds
                for body in world.group(tag):
                    if body.index >= world[tag]:
                        body.remove()

    def step(self, world: gs.OneWorld) -> None:
        for tag, worth in (("food", 1), ("poison", -1)):
            for agent in world.agents:
                for body in agent.touching(tag):
                    agent.add_reward(tag, worth)
                    body.remove()
            for body in world.group(tag).all():
                if not body.alive and body.touched("agent"):
                    body.respawn()

    def script(self, world: gs.OneWorld) -> None:
        """Make for the food that is quickest to reach, round any poison in the way."""
        for agent in world.agents:
            drift = DRIFT * agent.velocity
            food = quickest_food(agent, drift)
            if food is not None:
                goal = detour = food.position - drift
                for poison in agent.nearby("poison", 4.2 * BERTH + drift.length()):
                    detour += agent.sidestep(goal, poison.position - drift, BERTH)
                agent.steer(detour)


def quickest_food(agent: gs.Body, drift: gs.Vector) -> gs.Body | None:
    """The nearest food may lie behind, so food that is a little further off can be quicker to reach."""
    best = agent.nearest("food")
    if best is not None:
        least = agent.cost_to(best.position - drift)
        for food in agent.nearby("food", least + drift.length()):
            cost = agent.cost_to(food.position - drift)
            if cost < least:
                best, least = food, cost
    return best
