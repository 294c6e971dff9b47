"""Push boxes onto a strip. A heavy box takes two agents."""

import math

import numpy as np

import gridworld_sensors as gs

SIDE = 2.0  # of a box
STRIP = 1.5  # its depth
BEHIND = gs.Vector(0, -SIDE / 2 - 0.5)  # where an agent stands to push, from the box's centre

# It takes a force of mass * floor_friction to shift a box, and an agent thrusts with 24.
LIGHT: dict = {"mass": 1, "floor_friction": 4, "color": (230, 159, 0)}
HEAVY: dict = {"mass": 20, "floor_friction": 1.7, "color": (204, 121, 167)}


class PushBlock(gs.Game):
    """Each box that reaches the strip gives the team +1, and goes. The episode ends with the last one."""

    rewards = ("delivered", "progress", "approach", "time")
    team_terms = ("delivered", "progress", "time")
    shaping_terms = ("progress", "approach")

    def __init__(self, size: float = 14.0, boxes: int = 1, heavy: int = 0, agents: int = 1) -> None:
        size = gs.check_number("size", size, low=12)
        most = int((size - 2) / 2.5)
        boxes = gs.check_count(f"boxes, in an arena of size {size:g},", boxes, low=1, high=most)
        heavy, agents = gs.check_count("heavy", heavy), gs.check_count("agents", agents, low=1)
        if heavy > boxes:
            raise ValueError(f"heavy counts among the boxes, so heavy={heavy} needs boxes={heavy} or more")
        if heavy and agents < 2:
            raise ValueError(f"a heavy box takes two agents, so heavy={heavy} needs agents=2 or more")
        self.heavy = np.arange(boxes) < heavy
        self.parameters, self.parameter_ranges = {"boxes": boxes}, {"boxes": (1, boxes)}
        top, lanes = size / 2, np.linspace(1 - size / 2, size / 2 - 1, boxes + 1)  # no box blocks another
        crates = [
            gs.Box(
                tag="box",
                size=SIDE,
                region=((lanes[k], 3 - top), (lanes[k + 1], top - STRIP - 3)),
                friction=1,
                **(HEAVY if k < heavy else LIGHT),
            )
            for k in range(boxes)
        ]
        strip = gs.Box(
            tag="strip", kind="trigger", position=(0, top - STRIP / 2), size=(size, STRIP), color="#009e73"
        )
        self.scene = gs.Scene(
            size=(size, size),
            bodies=[gs.Agent(count=agents, friction=1), *crates, strip],
            tags=["heavy"],
            body_fields={"height": 0.0, "distance": 0.0},  # before this step: its y, and `distance_to_work`
        )
        tags = ["agent", "box", "heavy", "strip"]
        self.sensors = [
            gs.RenderSensor(shape=(48, 48), extent=24.0),
            gs.BufferSensor(capacity=min(agents + boxes, 16), tags=tags, range=1.25 * size),
            gs.GridSensor(shape=(16, 16), cell_size=1.5, tags=["wall", *tags]),
            gs.VectorSensor(),
        ]
        self.extra_sensors = [
            gs.RaySensor(tags=["wall", *tags], rays_per_side=8, half_angle=2.95, length=1.25 * size)
        ]

    def reset(self, world: gs.OneWorld, rng: np.random.Generator) -> None:
        for box in world.group("box"):
            if self.heavy[box.index]:
                box.retag("heavy")
                box.color = HEAVY["color"]
            if box.index >= world["boxes"]:
                box.remove()

    def act(self, world: gs.OneWorld) -> None:
        for tag in ("agent", "box", "strip", "wall"):
            for body in world.group(tag).all():
                body["height"] = body.position.y
        for agent in world.agents:
            agent["distance"] = distance_to_work(world, agent)

    def step(self, world: gs.OneWorld) -> None:
        boxes, progress, delivered = world.group("box"), 0.0, 0
        for agent in world.agents:
            agent.add_reward("approach", 0.05 * (agent["distance"] - distance_to_work(world, agent)))
        for box in boxes:
            progress += box.position.y - box["height"]
            if box.touched("strip"):
                delivered += 1
                box.remove()
        for agent in world.agents:
            agent.add_reward("delivered", delivered)
            agent.add_reward("progress", 0.2 * progress)
            agent.add_reward("time", -0.01)
        if boxes.count_alive() == 0:
            world.end()

    def script(self, world: gs.OneWorld) -> None:
        """Box by box, heavy ones first, the nearest free agents go to it. Spare agents idle."""
        busy = np.zeros(len(world.agents), np.bool_)
        for box in world.group("box"):
            first = hire(world, box, busy)
            second = hire(world, box, busy) if box.has_tag("heavy") else None
            if first is not None and second is not None:  # partners stand side by side
                shift = 0.5 * np.sign(first.position.x - second.position.x)
                push(world, first, box.position + gs.Vector(shift, 0))
                push(world, second, box.position - gs.Vector(shift, 0))
            elif first is not None:
                push(world, first, box.position)


def distance_to_work(world: gs.OneWorld, agent: gs.Body) -> float:
    """To the nearest place behind a box, or 0 if no box is left."""
    least = math.inf
    for box in world.group("box"):
        least = min(least, (box.position + BEHIND - agent.position).length())
    return least if least < math.inf else 0.0


def hire(world: gs.OneWorld, box: gs.Body, busy: np.ndarray) -> gs.Body | None:
    """The free agent that is nearest to the place behind a box. It is `busy` from then on."""
    best, least = None, math.inf
    for agent in world.agents:
        distance = (box.position + BEHIND - agent.position).length()
        if distance < least and not busy[agent.slot]:
            best, least = agent, distance
    if best is not None:
        busy[best.slot] = True
    return best


def push(world: gs.OneWorld, agent: gs.Body, spot: gs.Vector) -> None:
    """Drive north at a `spot` of a box, or if that is not ahead yet, first walk round to behind it."""
    across, along = spot - agent.position
    if along > SIDE / 2 and abs(across) < 0.6 * along:
        agent.steer(agent.position + gs.Vector(0.7 * across, 1))
    else:
        goal = detour = spot - (0, 2.2)
        for box in world.group("box"):
            detour += agent.sidestep(goal, box.position, SIDE)
        agent.steer(detour)
