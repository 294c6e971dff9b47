"""Chasers hunt a runner among obstacles."""

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.games.groups import changed, thin_out
from gridworld_sensors.games.pursuit import chase_and_flee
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

THRUST = 16.0  # of a chaser; against a drag of 4, its top speed is 4
RADIUS = 1.2  # of an obstacle
GAP = 1.2  # the least between an obstacle and another, or a wall: an agent fits through
BERTH = RADIUS + 0.7  # the distance from an obstacle's centre at which an agent passes it


class Tag(Task):
    """A chaser that touches a runner gets +1. The runner gets -1, and reappears elsewhere."""

    shaping_terms = ("closing",)

    def __init__(
        self,
        size: float = 14.0,
        chasers: int = 3,
        runners: int = 1,
        obstacles: int = 2,
        runner_speed: float = 1.0,
    ) -> None:
        size = validation.number("size", size, low=8)
        chasers = validation.whole("chasers", chasers, limits.BODIES)
        runners = validation.whole("runners", runners, limits.BODIES)
        inner = size / 2 - GAP
        room = 1 + int(((inner - RADIUS) / (2 * RADIUS + GAP)) ** 2 * 1.5)  # so many fit, however they fall
        obstacles = validation.whole(f"obstacles, in an arena of size {size:g},", obstacles, room, low=0)
        runner_speed = float(validation.number("runner_speed", runner_speed, 0, 2.5))
        thrust = THRUST * runner_speed
        self.parameters = {"obstacles": obstacles, "runner_speed": runner_speed}
        self.parameter_ranges = {"obstacles": (0, obstacles), "runner_speed": (0, max(runner_speed, 1.0))}
        self.scene = Scene(
            size=(size, size),
            bodies=[
                Agent(tag="chaser", count=chasers, thrust=THRUST, clearance=0.5, color="#d55e00"),
                Agent(tag="runner", count=runners, thrust=thrust, clearance=1.5, color="#56b4e9", team=1),
                Circle(
                    tag="obstacle",
                    count=obstacles,
                    kind="static",
                    radius=RADIUS,
                    region=((-inner, -inner), (inner, inner)),
                    clearance=GAP,
                    color="#b0b4bc",
                ),
            ],
            body_fields={"gap": 0.0},  # to the nearest opponent, a step ago; 0 while that is unknown
            substeps=1,  # slow circles need no more
            max_speed=max(thrust, THRUST) / 4,
        )
        self.closing = np.repeat([0.05, -0.05], [chasers, runners])
        tags, rows = ["chaser", "runner", "obstacle"], min(chasers + runners + obstacles - 1, 16)
        self.sensors = [
            RenderSensor(shape=(48, 48), extent=24.0),
            BufferSensor(capacity=rows, tags=tags, range=size, occluders=["obstacle"]),
            GridSensor(shape=(16, 16), cell_size=1.5, tags=["wall", *tags], occluders=["obstacle"]),
            VectorSensor(),
        ]
        self.extra_sensors = [
            RaySensor(tags=["wall", *tags], rays_per_side=8, half_angle=2.95, radius=0.5, length=size)
        ]

    def reset(self, world: World, rng: np.random.Generator) -> None:
        thin_out(self, world, "obstacle", "obstacles")
        if changed(self, world, "runner_speed"):
            world.group("runner").thrust = THRUST * world["runner_speed"]

    def step(self, world: World) -> Outcome:
        chasers, runners, before = world.group("chaser"), world.group("runner"), world.agents["gap"]
        gaps = np.abs(chasers.position.view(complex) - runners.position.view(complex).swapaxes(1, 2))
        now = np.concatenate([gaps.min(axis=2), gaps.min(axis=1)], axis=1)
        reward = {"tag": 0.0, "closing": self.closing * np.where(before, before - now, 0.0)}
        before[...] = now
        caught = world.touched("runner", "chaser")
        moved = caught | ~runners.alive  # a crowd may have left a runner no room to come back
        if np.count_nonzero(moved):
            catches = world.touched("chaser", "runner", count=True)
            reward["tag"] = np.concatenate([catches, 0.0 - caught], axis=1)
            before[moved.any(axis=1)] = 0
            world.respawn("runner", where=moved)
        return Outcome(reward=reward)

    def script(self, world: World) -> np.ndarray:
        return steer(chase_and_flee(world, BERTH))
