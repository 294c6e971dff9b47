"""Lap a track by lidar, without touching a wall."""

import math

import numpy as np

import gridworld_sensors as gs
from gridworld_sensors.games.tracks import headings, lay, track_for

TOP_SPEED = 6.0  # metres a second
LOCK = 0.7  # the radius of the tightest turn
CHEQUERS = (np.arange(8) - 3.5 + 1j * (np.arange(8) % 2 - 0.5)) / 4  # in halves of the track's width


@gs.per_body
def state(car: gs.Body) -> gs.Vector:
    return car.velocity.rotated(-car.angle) / TOP_SPEED


class Race(gs.Game):
    """Each checkpoint in its turn gives +0.1. A wall gives -1, and ends the run."""

    actions = {"forward": gs.Axis(), "turn": gs.Axis()}
    parameters = {"grip": 9.0}  # the tyres' most, in metres a second squared
    parameter_ranges = {"grip": (1, 100)}
    rewards = ("checkpoint", "crash")
    info = {"laps": 0.0, "is_success": False}
    sensors = (
        gs.RaySensor(rays_per_side=9, half_angle=1.8, alternating=False, length=10, noise=0.005, delay=1),
        gs.VectorSensor(read=state, channels=["vx", "vy"], low=-1.01, high=1.01),
    )
    extra_sensors = (
        gs.RenderSensor(shape=(48, 48), extent=10),
        gs.GridSensor(shape=(16, 16), cell_size=0.5, offset=(0, 3), tags=["wall"]),
    )

    def __init__(self, track: str | gs.Map = "generated", start: tuple = (0, 0), width: float = 3.0) -> None:
        self.track = track_for(track, start, width)
        self.reaches = self.track.reaches
        car = gs.Agent(tag="car", position=(0, 0), radius=0.3, thrust=TOP_SPEED, drag=1, color="#f0c020")
        chequer = gs.Box(tag="line", position=(0, 0), size=self.reaches[0] / 4, kind="decor", color="white")
        gate = gs.Box(
            tag="gate", position=(0, 0), size=(2 * self.reaches[0], 0.1), kind="decor", color="#56b4e9"
        )
        self.scene = gs.Scene(
            size=self.track.size,
            walls=False,
            bodies=[car, gate, *[chequer] * len(CHEQUERS), *self.track.bodies],
            world_fields={"passed": 0, "checkpoints": np.zeros((len(self.reaches), 3))},
            substeps=2,
            max_speed=TOP_SPEED,
        )

    def reset(self, world: gs.OneWorld, rng: np.random.Generator) -> None:
        whole = world.alone()
        places = self.track.draw(whole, rng)
        ahead = headings(places)
        world["checkpoints"] = np.c_[places.real, places.imag, np.angle(ahead / 1j)]
        lay(whole.group("line"), places[0] + CHEQUERS * ahead[0] / 1j * self.reaches[0], ahead[0])
        lay(whole.group("gate"), places[1], ahead[1])
        lay(whole.agents, places[0], ahead[0] * np.exp(1j * rng.uniform(-0.2, 0.2)))

    def act(self, world: gs.OneWorld) -> None:
        """A car turns only as it rolls, does not reverse, and slides once its tyres lose their grip."""
        for car in world.agents:
            slip, speed = car.velocity.rotated(-car.angle)
            slip -= math.copysign(min(abs(slip), 0.1 * world["grip"]), slip)
            car.velocity = gs.Vector(slip, speed).rotated(car.angle)
            car.action["turn"] *= min(max(speed, 0.0) / (4 * LOCK), 1.0)
            car.action["forward"] = max(car.action["forward"], min(-1.5 * speed, 0.0))

    def step(self, world: gs.OneWorld) -> None:
        gate, count = world.group("gate")[0], len(self.reaches)
        for car in world.agents:
            offset = gate.offset(car.position)
            if offset.y >= 0 and offset.length() <= self.reaches[(world["passed"] + 1) % count] + 1:
                car.add_reward("checkpoint", 0.1)
                world["passed"] += 1
                x, y, gate.angle = world["checkpoints"][(world["passed"] + 1) % count]
                gate.position = x, y
            car.info["laps"], car.info["is_success"] = world["passed"] / count, world["passed"] >= count
            if car.touched("wall"):
                car.add_reward("crash", -1)
                world.end()

    def script(self, world: gs.OneWorld) -> None:
        """Aim a little way along the line of checkpoints, and slow down for the bends after that."""
        for car in world.agents:
            line, passed, count = world["checkpoints"], world["passed"], len(self.reaches)
            near, far = line[(passed + 1) % count], line[(passed + 2) % count]
            share = min(max(0.8 - car.offset((near[0], near[1])).length() / 2, 0.0), 1.0)
            aim = car.offset((near[0] + share * (far[0] - near[0]), near[1] + share * (far[1] - near[1])))
            bend = abs(math.sin((far[2] - line[passed % count][2]) / 2))
            car.action["turn"] = min(max(2 * math.atan2(-aim.x, aim.y), -1.0), 1.0)
            car.action["forward"] = (
                1.0 if car.velocity.length() < math.sqrt(world["grip"] / (bend + 0.1)) else -1.0
            )

    def score_line(self, world: gs.OneWorld) -> str:
        lap, checkpoint = divmod(world["passed"], len(self.reaches))
        speed = world.agents[0].velocity.length()
        return (
            f"lap {lap + 1}   {checkpoint}/{len(self.reaches)}   {world.steps / 10:.1f} s   {speed:.1f} m/s"
        )
