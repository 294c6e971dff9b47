"""Chasers hunt a runner among obstacles."""

import math

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.vectors import clamp, length, rotation, scaled
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.tasks.groups import Span, changed, span, thin_out
from gridworld_sensors.tasks.steering import bend_for, cost_of, steer, way_to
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
ESCAPES = 2.5 * (np.sin(_BEARINGS) + 1j * np.cos(_BEARINGS))  # places that a runner weighs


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
        groups, places = world.scene.layout.groups, world.records["position"]
        gaps = np.abs(places[:, groups["chaser"], None] - places[:, None, groups["runner"]])
        worlds, chasers, runners = gaps.shape
        terms, moved = np.zeros((2, worlds, chasers + runners)), np.empty((worlds, runners), bool)
        touches = world.touching("chaser", "runner")
        if _judge(world.records, touches, gaps, self.closing, world.fields["gap"], terms, moved):
            world.respawn("runner", where=moved)
        return Outcome(reward={"tag": terms[0], "closing": terms[1]})

    def script(self, world: World) -> np.ndarray:
        chasers, runners = span(world, "chaser"), span(world, "runner")
        ways = np.empty((len(world.records), runners[1], 1), complex)
        _play(world.records, chasers, runners, span(world, "obstacle"), world.size[0] / 2, ways)
        return steer(ways.view(float))


@kernel
def _judge(
    worlds: np.ndarray,
    touches: np.ndarray,
    gaps: np.ndarray,
    closing: np.ndarray,
    before: np.ndarray,
    terms: np.ndarray,
    moved: np.ndarray,
) -> bool:
    """Fill in the two `terms`, and which runners must be `moved`. Returns whether any must.

    `touches` and `gaps` are (worlds, chasers, runners). `before` is the field "gap", which this renews.
    """
    chasers, runners, any_moved = gaps.shape[1], gaps.shape[2], False
    for world in range(len(worlds)):
        tags, nearest, jumps = terms[0, world], terms[1, world], False
        for agent in range(chasers + runners):
            nearest[agent] = math.inf
        for r in range(runners):
            runner = chasers + r
            for chaser in range(chasers):
                gap = gaps[world, chaser, r]
                nearest[chaser], nearest[runner] = min(nearest[chaser], gap), min(nearest[runner], gap)
                if touches[world, chaser, r]:
                    tags[chaser], tags[runner] = tags[chaser] + 1, -1
            # A crowd may have left a runner no room to come back.
            moved[world, r] = tags[runner] < 0 or not worlds[world, runner].alive
            jumps |= moved[world, r]
        for agent in range(chasers + runners):
            now, then = nearest[agent], before[world, agent]
            terms[1, world, agent] = closing[agent] * (then - now) if then > 0 else 0.0
            before[world, agent] = 0.0 if jumps else now
        any_moved |= jumps
    return any_moved


@helper
def _chase(chaser: Record, runners: np.ndarray, half: float) -> complex:
    """Head for where a runner is going to be, from where the chaser's drift is taking it."""
    best, least, edge, back = 0j, math.inf, half - 0.5, rotation(-chaser.angle)
    for k in range(len(runners)):
        runner = runners[k]
        lead = min(0.4 * length((runner.position - chaser.position) * back), 1.5)
        meeting = runner.position + scaled(runner.velocity, lead)
        meeting = complex(clamp(meeting.real, -edge, edge), clamp(meeting.imag, -edge, edge))
        way = (meeting - (chaser.position + scaled(chaser.velocity, 0.25))) * back
        cost = cost_of(way) if len(runners) > 1 else 0.0
        if runner.alive and cost < least:
            best, least = way, cost
    return best


@helper
def _flee(runner: Record, chasers: np.ndarray, half: float) -> complex:
    """Head for the place nearby that is clearest of chasers and walls, and needs the least turning."""
    best, least, turn, edge = 0j, math.inf, rotation(runner.angle), half - 2.5
    for escape in ESCAPES:
        place, danger = runner.position + escape * turn, 0.0
        for k in range(len(chasers)):
            danger += 1 / (0.5 + length(place - (chasers[k].position + scaled(chasers[k].velocity, LEAD))))
        cornered = max(abs(place.real) - edge, 0.0) ** 2 + max(abs(place.imag) - edge, 0.0) ** 2
        cost = danger + 0.03 * cornered - 0.03 * escape.imag
        if cost < least:
            best, least = escape, cost
    return best


@kernel
def _play(
    worlds: np.ndarray, chasers: Span, runners: Span, obstacles: Span, half: float, ways: np.ndarray
) -> None:
    """`half` is half of the arena's side."""
    for world in range(len(worlds)):
        bodies = worlds[world]
        for slot in range(runners[1]):
            agent = bodies[slot]
            if slot < chasers[1]:
                target = _chase(agent, bodies[runners[0] : runners[1]], half)
            else:
                target = _flee(agent, bodies[chasers[0] : chasers[1]], half)
            way, bend, back = way_to(target), 0.0, rotation(-agent.angle)
            for k in range(obstacles[0], obstacles[1]):
                if bodies[k].alive:
                    bend += bend_for(target, way, (bodies[k].position - agent.position) * back, BERTH)
            ways[world, slot, 0] = way + way * 1j * bend
