"""See a cue, walk out of its sight, and pick the goal that matches it."""

import numpy as np

import gridworld_sensors as gs

GATE = 4.0  # the y of the doorway between the two rooms
GOALS = np.array([(-2.5, 10.5), (2.5, 10.5)])
FUNNEL = np.array([(1.0, GATE + 0.2), (4.0, GATE + 0.2), (4.0, GATE - 3.0), (1.0, GATE - 0.2)])
CUES: dict = {"region": ((-3, -8), (3, -5)), "kind": "static", "clearance": 1.2, "alive": False}
GREEN, ORANGE = "#009e73", "#e69f00"
SHAPES = ("circle", "square")
SEEN = ["circle_cue", "square_cue", *SHAPES]


def pose(view: gs.View) -> np.ndarray:
    """Where the agent is in the hall, and which way it faces."""
    return np.column_stack([view.position / (4, 12), np.sin(view.angle), np.cos(view.angle)])


class Hallway(gs.Task):
    """The goal that has the cue's shape gives +1, and the other -0.1. Either ends the episode."""

    actions = {"forward": gs.Axis(), "turn": gs.Axis()}
    shaping_terms = ("progress",)
    scene = gs.Scene(
        size=(8, 24),
        bodies=[
            gs.Agent(region=((-4, -12), (4, -8))),
            gs.Circle(tag="circle_cue", radius=0.8, color=GREEN, **CUES),
            gs.Box(tag="square_cue", size=1.4, color=ORANGE, **CUES),
            gs.Circle(tag="circle", position=GOALS[0], radius=1.2, kind="static", color=GREEN),
            gs.Box(tag="square", position=GOALS[1], size=2.2, color=ORANGE),
            gs.Box(tag="door", position=(0, GATE), size=(2, 0.4), color="#9c6b3c", alive=False),
            *(gs.Polygon(tag="wall", position=(0, 0), vertices=FUNNEL * (x, 1)) for x in (1, -1)),
        ],
        world_fields={"cue": 0, "before": 0.0},  # an index of SHAPES; the agent's y before this step
    )
    sensors = (
        gs.RenderSensor(shape=(48, 48), extent=16),
        gs.BufferSensor(capacity=3, tags=SEEN, range=8),
        gs.GridSensor(shape=(16, 16), tags=["wall", "door", *SEEN]),
        gs.VectorSensor(read=pose, channels=["x", "y", "sin", "cos"], low=-1, high=1),
    )
    extra_sensors = (gs.RaySensor(tags=["wall", "door", *SEEN], rays_per_side=5, length=12, radius=0.4),)

    def reset(self, world: gs.World, rng: np.random.Generator) -> None:
        world["cue"] = cue = rng.integers(2)
        world.respawn(f"{SHAPES[cue]}_cue")
        world.group("circle").position, world.group("square").position = rng.permutation(GOALS)

    def act(self, world: gs.World, actions: dict) -> dict:
        world["before"] = world.agents.position[:, 0, 1]
        return actions

    def step(self, world: gs.World) -> gs.Outcome:
        y, door = world.agents.position[:, 0, 1], world.group("door")
        through = (y > GATE + 0.7) & ~door.alive[:, 0]
        if through.any():
            # Everyone enters the far room alike. Otherwise a place or a heading could stand in for memory.
            world.respawn("agent", through, at=(0, GATE + 1))
            world.remove("circle_cue", through)
            world.remove("square_cue", through)
            door.alive[through] = True
        circle, square = (world.touched("agent", shape)[:, 0] for shape in SHAPES)
        right = np.where(world["cue"], square, circle)
        wrong, progress = (circle | square) & ~right, y - world["before"]
        reward = {"right": right, "wrong": -0.1 * wrong, "time": -0.005, "progress": 0.03 * progress}
        return gs.Outcome(reward=reward, terminated=right | wrong, info={"is_success": right})

    def score_line(self, world: gs.World) -> str:
        return f"cue: {SHAPES[world['cue'][0]]}"

    def script(self, world: gs.World) -> np.ndarray:
        """Go round the cue to the doorway, and from there to the right goal."""
        agents = world.agents
        circle, square = (world.group(shape).position for shape in SHAPES)
        goal = np.where(world["cue"][:, None, None], square, circle)
        target = np.where(world.group("door").alive[..., None], goal, (0, GATE + 1.5))
        way = gs.rotated(target - agents.position - 0.15 * agents.velocity, -agents.angle)
        cue = world.nearest("agent", ["circle_cue", "square_cue"])
        return gs.steer(gs.swerve(way, cue.offset[:, :, None], cue.found, berth=1.8))
