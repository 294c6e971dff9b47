"""Chasers hunt a runner among obstacles."""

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

THRUST = 16.0  # of a chaser; against a drag of 4, its top speed is 4
RADIUS = 1.2  # of an obstacle
GAP = 1.2  # the least between an obstacle and another, or a wall: an agent fits through
BERTH = RADIUS + 0.7  # the distance from an obstacle's centre at which an agent passes it
LEAD = 0.4  # seconds of the chasers' motion that a runner allows for
_BEARINGS = np.arange(16) * np.pi / 8
ESCAPES = 2.5 * np.stack([np.sin(_BEARINGS), np.cos(_BEARINGS)], axis=-1)  # places that a runner weighs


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
        thrust = THRUST * validation.number("runner_speed", runner_speed, 0, 2.5)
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

    def step(self, world: World) -> Outcome:
        chasers, runners, before = world.group("chaser"), world.group("runner"), world.agents["gap"]
        touches = world.touching("chaser", "runner")
        caught = touches.any(axis=1)
        away = chasers.position.view(complex) - runners.position.view(complex).swapaxes(1, 2)
        gaps = np.abs(away)  # (worlds, chasers, runners)
        now = np.hstack([gaps.min(axis=2), gaps.min(axis=1)])
        reward = {
            "tag": np.hstack([touches.sum(axis=2), 0.0 - caught]),
            "closing": self.closing * (before - now) * (before > 0),
        }
        moved = caught | ~runners.alive  # a crowd may have left a runner no room to come back
        before[:] = now * ~moved.any(axis=1, keepdims=True)
        world.respawn("runner", where=moved)
        return Outcome(reward=reward)

    def script(self, world: World) -> np.ndarray:
        ways = {"chaser": _chase(world), "runner": _flee(world)}
        there = world.group("obstacle").alive
        return steer(
            np.hstack([swerve(ways[tag], world.offsets(tag, "obstacle"), there, BERTH) for tag in ways])
        )


def _chase(world: World) -> np.ndarray:
    """Head for where a runner is going to be, from where the chaser's drift is taking it."""
    chasers, runners, edge = world.group("chaser"), world.group("runner"), world.size[0] / 2 - 0.5
    gaps = np.linalg.norm(world.offsets("chaser", "runner"), axis=-1, keepdims=True)
    meeting = runners.position[:, None] + runners.velocity[:, None] * np.minimum(0.4 * gaps, 1.5)
    ways = meeting.clip(-edge, edge) - (chasers.position + 0.25 * chasers.velocity)[:, :, None]
    return cheapest(rotated(ways, -chasers.angle[..., None]), runners.alive)


def _flee(world: World) -> np.ndarray:
    """Head for the place nearby that is clearest of chasers and walls, and needs the least turning."""
    runners, chasers = world.group("runner"), world.group("chaser")
    places = runners.position[:, :, None] + rotated(ESCAPES, runners.angle[..., None])
    threats = chasers.position + LEAD * chasers.velocity
    gaps = places[:, :, :, None] - threats[:, None, None]  # (worlds, runners, escapes, chasers, 2)
    danger = (1 / (0.5 + np.hypot(gaps[..., 0], gaps[..., 1]))).sum(axis=-1)
    cornered = (np.maximum(np.abs(places) - (world.size[0] / 2 - 2.5), 0) ** 2).sum(axis=-1)
    return ESCAPES[(danger + 0.03 * cornered - 0.03 * ESCAPES[:, 1]).argmin(axis=-1)]
