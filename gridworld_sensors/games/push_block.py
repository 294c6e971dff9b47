"""Push boxes onto a strip. A heavy box takes two agents."""

import itertools
from typing import Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.games.groups import thin_out
from gridworld_sensors.rules.steering import rotated, steer, swerve
from gridworld_sensors.rules.task import Outcome, Task
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Box
from gridworld_sensors.world.world import World

SIDE = 2.0  # of a box
STRIP = 1.5  # its depth
BEHIND = complex(0.0, -SIDE / 2 - 0.5)  # where an agent stands to push, from the box's centre

# It takes a force of mass * floor_friction to shift a box, and an agent thrusts with 24.
LIGHT: dict[str, Any] = {"mass": 1, "floor_friction": 4, "color": (230, 159, 0)}
HEAVY: dict[str, Any] = {"mass": 20, "floor_friction": 1.7, "color": (204, 121, 167)}


class PushBlock(Task):
    """Each box that reaches the strip gives the team +1, and goes. The episode ends with the last one."""

    team_terms = ("delivered", "progress", "time")
    shaping_terms = ("progress", "approach")

    def __init__(self, size: float = 14.0, boxes: int = 1, heavy: int = 0, agents: int = 1) -> None:
        size = validation.number("size", size, low=12)
        room = min(int((size - 2) / 2.5), limits.BODIES)
        boxes = validation.whole(f"boxes, in an arena of size {size:g},", boxes, room)
        heavy = validation.whole("heavy", heavy, limits.BODIES, low=0)
        agents = validation.whole("agents", agents, limits.BODIES)
        if heavy > boxes:
            raise ValueError(f"heavy counts among the boxes, so heavy={heavy} needs boxes={heavy} or more")
        if heavy and agents < 2:
            raise ValueError(f"a heavy box takes two agents, so heavy={heavy} needs agents=2 or more")
        self.heavy = np.arange(boxes) < heavy
        self.parameters, self.parameter_ranges = {"boxes": boxes}, {"boxes": (1, boxes)}
        top, lanes = size / 2, np.linspace(1 - size / 2, size / 2 - 1, boxes + 1)  # no box blocks another
        crates = [
            Box(
                tag="box",
                size=SIDE,
                region=((left, 3 - top), (right, top - STRIP - 3)),
                friction=1,
                **(HEAVY if index < heavy else LIGHT),
            )
            for index, (left, right) in enumerate(itertools.pairwise(lanes))
        ]
        strip = Box(
            tag="strip", kind="trigger", position=(0, top - STRIP / 2), size=(size, STRIP), color="#009e73"
        )
        self.scene = Scene(
            size=(size, size),
            bodies=[Agent(count=agents, friction=1), *crates, strip],
            tags=["heavy"],
            body_fields={"height": 0.0, "distance": 0.0},
        )
        tags = ["agent", "box", "heavy", "strip"]
        self.sensors = [
            RenderSensor(shape=(48, 48), extent=24.0),
            BufferSensor(capacity=min(agents + boxes, 16), tags=tags, range=1.25 * size),
            GridSensor(shape=(16, 16), cell_size=1.5, tags=["wall", *tags]),
            VectorSensor(),
        ]
        self.extra_sensors = [
            RaySensor(tags=["wall", *tags], rays_per_side=8, half_angle=2.95, length=1.25 * size)
        ]

    def reset(self, world: World, rng: np.random.Generator) -> None:
        thin_out(self, world, "box", "boxes")
        world.retag("box", "heavy", where=self.heavy[None])
        world.group("box").color[:, self.heavy] = HEAVY["color"]

    def act(self, world: World, commands: np.ndarray) -> np.ndarray:
        world["height"], world.agents["distance"] = world.position[..., 1], _distance(world)
        return commands

    def step(self, world: World) -> Outcome:
        boxes = world.group("box")
        delivered = world.touched("box", "strip")
        reward = {
            "delivered": 0.0,
            "progress": 0.2 * (boxes.position[..., 1] - boxes["height"]).sum(axis=1),
            "approach": 0.05 * (world.agents["distance"] - _distance(world)),
            "time": -0.01,
        }
        if np.count_nonzero(delivered):
            reward["delivered"] = delivered.sum(axis=1)
            world.remove("box", where=delivered)
        return Outcome(reward=reward, terminated=~boxes.alive.any(axis=1))

    def script(self, world: World) -> np.ndarray:
        """Get behind a box and push it north. Partners stand side by side, and spare agents idle."""
        agents, offsets, job = world.agents, world.offsets("agent", "box"), self._jobs(world)
        box = np.take_along_axis(offsets, job[..., None, None], axis=2)[:, :, 0]
        east, north = (rotated(axis, -agents.angle) for axis in np.eye(2))  # in each agent's frame
        x = agents.position[..., :1]
        side = (np.sign(x - x.swapaxes(1, 2)) * (job[..., None] == job[:, None])).sum(axis=2, keepdims=True)
        across = (box * east).sum(axis=-1, keepdims=True) + side / 2
        along = (box * north).sum(axis=-1, keepdims=True)
        ready = (along > SIDE / 2) & (np.abs(across) < 0.6 * along)
        walk = swerve(east * across + north * (along - 2.2), offsets, world.group("box").alive, berth=SIDE)
        return steer(np.where(ready, north + 0.7 * across * east, walk) * (job >= 0)[..., None])

    def _jobs(self, world: World) -> np.ndarray:
        """Each agent's box, or -1. Box by box, heavy ones first, the nearest free agents go to it."""
        job = np.full((len(world), world.agents.count), -1)
        for box, distances in enumerate(np.moveaxis(_distances(world), 2, 0)):
            distances = np.where(job < 0, distances, np.inf)
            rank = distances.argsort(axis=1, kind="stable").argsort(axis=1)
            job[(rank < 1 + self.heavy[box]) & np.isfinite(distances)] = box
        return job


def _distances(world: World) -> np.ndarray:
    """From each agent to the place behind each box: (worlds, agents, boxes). Infinite if the box is gone."""
    boxes = world.group("box")
    gaps = boxes.position.view(complex).swapaxes(1, 2) + BEHIND - world.agents.position.view(complex)
    return np.where(boxes.alive[:, None], np.hypot(gaps.real, gaps.imag), np.inf)


def _distance(world: World) -> np.ndarray:
    nearest = _distances(world).min(axis=2)
    nearest[np.isinf(nearest)] = 0
    return nearest
