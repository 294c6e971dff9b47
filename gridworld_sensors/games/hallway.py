"""See a cue, walk out of its sight, and pick the goal that matches it."""

import math

import numpy as np

import gridworld_sensors as gs

GATE = 4.0  # the y of the doorway between the two rooms
GOALS = np.array([(-2.5, 10.5), (2.5, 10.5)])
FUNNEL = np.array([(1.0, GATE + 0.2), (4.0, GATE + 0.2), (4.0, GATE - 3.0), (1.0, GATE - 0.2)])
CUES: dict = {"region": ((-3, -8), (3, -5)), "kind": "static", "clearance": 1.2, "alive": False}
GREEN, ORANGE = "#009e73", "#e69f00"
SHAPES = ("circle", "square")
SEEN = ["circle_cue", "square_cue", *SHAPES]


@gs.per_body
def pose(agent: gs.Body) -> tuple:
    """Where the agent is in the hall, and which way it faces."""
    return agent.position.x / 4, agent.position.y / 12, math.sin(agent.angle), math.cos(agent.angle)


class Hallway(gs.Game):
    """The goal that has the cue's shape gives +1, and the other -0.1. Either ends the episode."""

    actions = {"forward": gs.Axis(), "turn": gs.Axis()}
    rewards = ("right", "wrong", "time", "progress")
    shaping_terms = ("progress",)
    info = {"is_success": False}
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

    def reset(self, world: gs.OneWorld, rng: np.random.Generator) -> None:
        world["cue"] = rng.integers(2)
        world.spawn(f"{SHAPES[world['cue']]}_cue")
        world.group("circle")[0].position, world.group("square")[0].position = rng.permutation(GOALS)

    def act(self, world: gs.OneWorld) -> None:
        world["before"] = world.agents[0].position.y

    def step(self, world: gs.OneWorld) -> None:
        agent, door = world.agents[0], world.group("door")[0]
        if agent.position.y > GATE + 0.7 and not door.alive:
            # Everyone enters the far room alike. Otherwise a place or a heading could stand in for memory.
            agent.respawn(at=(0, GATE + 1))
            world.group("circle_cue")[0].remove()
            world.group("square_cue")[0].remove()
            door.alive = True
        agent.add_reward("progress", 0.03 * (agent.position.y - world["before"]))
        agent.add_reward("time", -0.005)
        if agent.touched(SHAPES[world["cue"]]):
            agent.add_reward("right", 1)
            agent.info["is_success"] = True
            world.end()
        elif agent.touched(SHAPES):
            agent.add_reward("wrong", -0.1)
            world.end()

    def score_line(self, world: gs.OneWorld) -> str:
        return f"cue: {SHAPES[world['cue']]}"

    def script(self, world: gs.OneWorld) -> None:
        """Go round the cue to the doorway, and from there to the right goal."""
        agent, goal = world.agents[0], gs.Vector(0, GATE + 1.5)
        if world.group("door")[0].alive:
            goal = world.group(SHAPES[world["cue"]])[0].position
        goal -= 0.15 * agent.velocity  # a turn takes that long to have an effect
        cue = agent.nearest(("circle_cue", "square_cue"))
        if cue is not None:
            goal += agent.sidestep(goal, cue.position, 1.8)
        agent.steer(goal)
