"""Chasers hunt a runner among obstacles."""

import math

import numpy as np

import gridworld_sensors as gs

THRUST = 16.0  # of a chaser; against a drag of 4, its top speed is 4
RADIUS = 1.2  # of an obstacle
GAP = 1.2  # the least between an obstacle and another, or a wall: an agent fits through
BERTH = RADIUS + 0.7  # the distance from an obstacle's centre at which an agent passes it
ESCAPES = [gs.Vector(0, 2.5).rotated(-k * math.pi / 8) for k in range(16)]  # places that a runner weighs


class Tag(gs.Game):
    """A chaser that touches a runner gets +1. The runner gets -1, and reappears elsewhere."""

    rewards = ("tag", "closing")
    shaping_terms = ("closing",)

    def __init__(
        self,
        size: float = 14.0,
        chasers: int = 3,
        runners: int = 1,
        obstacles: int = 2,
        runner_speed: float = 1.0,
    ) -> None:
        size = gs.check_number("size", size, low=8)
        chasers = gs.check_count("chasers", chasers, low=1)
        runners = gs.check_count("runners", runners, low=1)
        inner = size / 2 - GAP
        most = 1 + int(((inner - RADIUS) / (2 * RADIUS + GAP)) ** 2 * 1.5)  # so many fit, however they fall
        obstacles = gs.check_count(f"obstacles, in an arena of size {size:g},", obstacles, high=most)
        runner_speed = gs.check_number("runner_speed", runner_speed, low=0, high=2.5)
        thrust = THRUST * runner_speed
        self.parameters = {"obstacles": obstacles, "runner_speed": runner_speed}
        self.parameter_ranges = {"obstacles": (0, obstacles), "runner_speed": (0, max(runner_speed, 1.0))}
        self.scene = gs.Scene(
            size=(size, size),
            bodies=[
                gs.Agent(tag="chaser", count=chasers, thrust=THRUST, clearance=0.5, color="#d55e00"),
                gs.Agent(tag="runner", count=runners, thrust=thrust, clearance=1.5, color="#56b4e9", team=1),
                gs.Circle(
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
        tags, rows = ["chaser", "runner", "obstacle"], min(chasers + runners + obstacles - 1, 16)
        self.sensors = [
            gs.RenderSensor(shape=(48, 48), extent=24.0),
            gs.BufferSensor(capacity=rows, tags=tags, range=size, occluders=["obstacle"]),
            gs.GridSensor(shape=(16, 16), cell_size=1.5, tags=["wall", *tags], occluders=["obstacle"]),
            gs.VectorSensor(),
        ]
        self.extra_sensors = [
            gs.RaySensor(tags=["wall", *tags], rays_per_side=8, half_angle=2.95, radius=0.5, length=size)
        ]

    def reset(self, world: gs.OneWorld, rng: np.random.Generator) -> None:
        if world["obstacles"] < self.parameters["obstacles"]:  # this episode has fewer than the scene holds
            for obstacle in world.group("obstacle"):
                if obstacle.index >= world["obstacles"]:
                    obstacle.remove()
        if world["runner_speed"] != self.parameters["runner_speed"]:
            for runner in world.group("runner"):
                runner.thrust = THRUST * world["runner_speed"]

    def step(self, world: gs.OneWorld) -> None:
        for chaser in world.group("chaser"):
            chaser.add_reward("closing", 0.05 * closed_in(chaser, "runner"))
        for runner in world.group("runner"):
            runner.add_reward("closing", -0.05 * closed_in(runner, "chaser"))
            for chaser in runner.touching("chaser"):
                chaser.add_reward("tag", 1)
            if runner.touched("chaser"):
                runner.add_reward("tag", -1)
                runner.remove()
        for runner in world.group("runner").all():
            if not runner.alive:  # just caught, or a crowd has left it no space so far
                runner.respawn()
                for agent in world.agents.all():
                    agent["gap"] = 0

    def script(self, world: gs.OneWorld) -> None:
        for agent in world.agents:
            goal = detour = chase(world, agent) if agent.has_tag("chaser") else flee(world, agent)
            for obstacle in world.group("obstacle"):
                detour += agent.sidestep(goal, obstacle.position, BERTH)
            agent.steer(detour)


def closed_in(agent: gs.Body, opponents: str) -> float:
    """How much the gap to the nearest opponent has shrunk in this step. The agent keeps the new gap."""
    before, opponent = agent["gap"], agent.nearest(opponents)
    agent["gap"] = 0.0 if opponent is None else (opponent.position - agent.position).length()
    return before - agent["gap"] if before and opponent is not None else 0.0


def chase(world: gs.OneWorld, chaser: gs.Body) -> gs.Vector:
    """Where a runner is going to be, less the chaser's own drift. It picks the one quickest to reach."""
    best, least, edge = chaser.position, math.inf, world.size.x / 2 - 0.5
    for runner in world.group("runner"):
        lead = min(0.4 * (runner.position - chaser.position).length(), 1.5)  # in seconds
        x, y = runner.position + lead * runner.velocity
        goal = gs.Vector(min(max(x, -edge), edge), min(max(y, -edge), edge)) - 0.25 * chaser.velocity
        cost = chaser.cost_to(goal)
        if cost < least:
            best, least = goal, cost
    return best


def flee(world: gs.OneWorld, runner: gs.Body) -> gs.Vector:
    """The place nearby that is clearest of chasers and walls, and needs the least turning."""
    best, least, edge = runner.position, math.inf, world.size.x / 2 - 2.5
    for escape in ESCAPES:
        place, danger = runner.position + escape.rotated(runner.angle), 0.0
        for chaser in world.group("chaser"):
            danger += 1 / (0.5 + (chaser.position + 0.4 * chaser.velocity - place).length())
        cornered = gs.Vector(max(abs(place.x) - edge, 0.0), max(abs(place.y) - edge, 0.0))
        cost = danger + 0.03 * cornered.dot(cornered) - 0.03 * escape.y
        if cost < least:
            best, least = place, cost
    return best
