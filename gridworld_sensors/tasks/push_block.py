"""Push boxes onto a strip. A heavy box takes two agents."""

from dataclasses import replace

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.tasks.steering import steer, swerve
from gridworld_sensors.tasks.task import Outcome, Task
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Box
from gridworld_sensors.world.world import World

SIDE = 2.0  # of a box
STRIP = 1.5  # its depth
BEHIND = np.array([0.0, -SIDE / 2 - 0.5])  # where an agent stands to push, from the box's centre


class PushBlock(Task):
    """Each box that reaches the strip gives the team +1, and goes. The episode ends with the last one."""

    team_terms = ("delivered", "progress", "time")

    def __init__(self, size: float = 14.0, boxes: int = 1, heavy: int = 0, agents: int = 1) -> None:
        size = validation.number("size", size, low=12)
        boxes = validation.whole("boxes", boxes, limits.BODIES)
        heavy = validation.whole("heavy", heavy, limits.BODIES, low=0)
        agents = validation.whole("agents", agents, limits.BODIES)
        if heavy > boxes:
            raise ValueError(f"heavy counts among the boxes, so heavy={heavy} needs boxes={heavy} or more")
        if heavy and agents < 2:
            raise ValueError(f"a heavy box takes two agents, so heavy={heavy} needs agents=2 or more")
        half = size / 2
        box = Box(
            tag="box", size=SIDE, friction=1, region=((1 - half, 3 - half), (half - 1, half - STRIP - 3))
        )
        self.scene = Scene(
            size=(size, size),
            bodies=[
                Agent(count=agents, friction=1),
                # An agent thrusts with a force of 24. It takes 4 to shift a light box, and 34 a heavy one.
                replace(box, count=heavy, mass=20, floor_friction=1.7, color="#cc79a7"),
                replace(box, count=boxes - heavy, mass=1, floor_friction=4, color="#e69f00"),
                Box(
                    tag="strip",
                    kind="trigger",
                    position=(0, half - STRIP / 2),
                    size=(size, STRIP),
                    color="#009e73",
                ),
            ],
            tags=["heavy"],
            body_fields={"height": 0.0, "distance": 0.0},
        )
        self.heavy = np.arange(boxes) < heavy
        tags = ["agent", "box", "heavy", "strip"]
        self.sensors = [
            RenderSensor(shape=(48, 48), extent=24.0),
            BufferSensor(capacity=min(agents + boxes, 16), tags=tags, range=1.25 * size),
            GridSensor(shape=(16, 16), cell_size=1.5, tags=["wall", *tags]),
            VectorSensor(),
        ]

    def reset(self, world: World, rng: np.random.Generator) -> None:
        world.retag("box", "heavy", where=self.heavy[None])
        world.group("box").color[:, self.heavy] = (204, 121, 167)

    def act(self, world: World, commands: np.ndarray) -> np.ndarray:
        world["height"], world.agents["distance"] = world.position[..., 1], _distance(world)
        return commands

    def step(self, world: World) -> Outcome:
        boxes = world.group("box")
        delivered = world.touching("box", "strip")[..., 0]
        reward = {
            "delivered": delivered.sum(axis=1),
            "progress": 0.2 * (boxes.position[..., 1] - boxes["height"]).sum(axis=1),
            "approach": 0.05 * (world.agents["distance"] - _distance(world)),
            "time": -0.01,
        }
        world.remove("box", where=delivered)
        return Outcome(reward=reward, terminated=~boxes.alive.any(axis=1))

    def script(self, world: World) -> np.ndarray:
        """Get behind a box and push. While a heavy one is left, all go to it, and stand side by side."""
        agents, boxes, offsets = world.agents, world.group("box"), world.offsets("agent", "box")
        heavy = boxes.alive & self.heavy
        together = heavy.any(axis=1, keepdims=True)
        chosen = np.where(together, heavy.argmax(axis=1, keepdims=True), _distances(world).argmin(axis=2))
        box = np.take_along_axis(offsets, chosen[..., None, None], axis=2)[:, :, 0]
        north = np.stack([np.sin(agents.angle), np.cos(agents.angle)], axis=-1)  # in each agent's frame
        east = north[..., ::-1] * (1, -1)
        across, along = (box * east).sum(axis=-1), (box * north).sum(axis=-1)
        rank = (-across).argsort(axis=1).argsort(axis=1)
        across = across + together * (rank - (agents.count - 1) / 2)
        ready = (along > 1.0) & (np.abs(across) < 0.6 * along)
        push = north + east * (0.7 * across)[..., None]
        stand = east * across[..., None] + north * (along - 2.2)[..., None]
        return steer(np.where(ready[..., None], push, swerve(stand, offsets, boxes.alive, berth=2.0)))


def _distances(world: World) -> np.ndarray:
    """From each agent to the place behind each box: (worlds, agents, boxes). Infinite if the box is gone."""
    boxes = world.group("box")
    gaps = boxes.position[:, None] + BEHIND - world.agents.position[:, :, None]
    return np.where(boxes.alive[:, None], np.hypot(gaps[..., 0], gaps[..., 1]), np.inf)


def _distance(world: World) -> np.ndarray:
    return np.nan_to_num(_distances(world).min(axis=2), posinf=0.0)
