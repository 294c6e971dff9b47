"""Stay alive among the shots of a ring of turrets."""

import numpy as np

import gridworld_sensors as gs

ROUND = 300  # the steps that it takes to win
SPREAD = 0.7  # radians by which a turret may miss, to either side
SEEN = ["shot", "turret"]


def turret(angle: float) -> gs.Polygon:
    place, barrel = (11 * np.sin(angle), -11 * np.cos(angle)), [(0, 0.8), (-0.5, -0.4), (0.5, -0.4)]
    return gs.Polygon(tag="turret", vertices=barrel, position=place, angle=angle)


def state(view: gs.View) -> np.ndarray:
    return np.hstack([view.position / 12, np.tanh(view.velocity / 4)])


class Dodge(gs.Task):
    """Each step gives +0.01, until a shot hits."""

    actions = {"forward": gs.Axis(), "side": gs.Axis(keys="ad")}
    parameters = {"fire_rate": 0.8, "shot_speed": 3.0}  # of each turret, a second; units a second
    parameter_ranges = {"fire_rate": (0, 10), "shot_speed": (0.1, 10)}
    scene = gs.Scene(
        size=(24, 24),
        bodies=[
            gs.Agent(angle=0, radius=0.4, region=((-3, -3), (3, 3))),
            *map(turret, np.radians(range(15, 360, 30))),
            gs.Circle(tag="shot", radius=0.2, count=100, alive=False, ignore=SEEN, color="#ff6f61"),
        ],
        substeps=1,
    )
    sensors = (
        gs.RenderSensor(shape=(48, 48), extent=12, stack=2),
        gs.BufferSensor(capacity=24, tags=SEEN, range=5),
        gs.GridSensor(shape=(16, 16), cell_size=0.6, tags=["wall", *SEEN], stack=2),
        gs.VectorSensor(read=state, channels=["x", "y", "vx", "vy"], low=-1, high=1),
    )
    extra_sensors = (gs.RaySensor(tags=["wall", *SEEN], rays_per_side=12, half_angle=3, length=6, stack=2),)

    def step(self, world: gs.World) -> gs.Outcome:
        hit, turrets = world.touched("agent", "shot")[:, 0], world.group("turret")
        world.remove("shot", world.touched("shot", "wall"))
        fires = world.random("fire", turrets.count) < 0.1 * world["fire_rate"][:, None]
        x, y = np.moveaxis(world.agents.position - turrets.position, 2, 0)
        aim = np.arctan2(-x, y) + SPREAD * (2 * world.random("aim", turrets.count) - 1)
        turrets.angle[fires] = aim[fires]
        world.emit("shot", source=turrets, where=fires, speed=world["shot_speed"])
        survived = world.steps - hit >= ROUND
        return gs.Outcome(reward={"alive": 0.01 * ~hit}, terminated=hit, info={"is_success": survived})

    def score_line(self, world: gs.World) -> str:
        return f"{world.steps[0] / 10:.1f} s   {world.group('shot').alive.sum()} shots"

    def script(self, world: gs.World) -> dict:
        """Try each of nine moves against the nearest shots, and take the one that stays clearest of them."""
        agents, shots = world.agents, world.group("shot")
        vectors = agents.position, agents.velocity, shots.position, shots.velocity
        me, motion, places, speeds = (each.view(complex)[..., 0] for each in vectors)
        places = np.where(shots.alive, places, 1e3)
        near = np.arange(len(world))[:, None], abs(places + 0.3 * speeds - me).argpartition(10)[:, :10]
        threats = places[near][..., None] + speeds[near][..., None] * TIMES  # (worlds, shots, times)
        paths = (me + motion * COASTED)[:, None] + MOVES[:, None] * PUSHED  # (worlds, moves, times)
        gaps = abs(paths[:, :, None] - threats[:, None])
        danger = (np.maximum(1.3 - gaps, 0) ** 3 / TIMES).sum(axis=(2, 3))
        danger += 0.001 * abs(paths[..., -1]) ** 2  # the middle leaves the most time
        best = MOVES[danger.argmin(axis=1), None]
        return {"forward": np.sign(best.imag), "side": -np.sign(best.real)}


# What the script foresees: by each of TIMES, how far an agent's velocity and its thrust carry it.
TIMES = np.array([0.1, 0.2, 0.3, 0.45, 0.6])
COASTED = (1 - np.exp(-4 * TIMES)) / 4
PUSHED = 6 * (TIMES - COASTED)
MOVES = np.array([complex(x, y) / max(np.hypot(x, y), 1) for x in (0, 1, -1) for y in (0, 1, -1)])
