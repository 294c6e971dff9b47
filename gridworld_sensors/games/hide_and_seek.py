"""Two hiders get a head start on two seekers, in rooms with boxes to carry and to lock."""

import math

import numpy as np

import gridworld_sensors as gs

SHAPE, MIDDLE, TILE = (11, 11), 5, 1.6
FOV, REACH = math.radians(135), 1.7  # a box can be handled when its centre is within reach
BOXES = ("box", "carried", "hider_box", "seeker_box")  # the last two are locked
OPAQUE, AGENTS = ("wall", *BOXES), ("hider", "seeker")
COLORS = {"carried": "#f0e442", "hider_box": "#0072b2", "seeker_box": "#a8400a"}
CONE = [(0, 0), *(gs.Vector(0, 2.4).rotated(FOV * k / 8) for k in range(-4, 5))]
GLOW = ((26, 46, 64), (62, 38, 26), (150, 52, 40))  # of a hider's cone, a seeker's, and a finder's
CORNERS = [(1, 1), (1, 9), (9, 9), (9, 1)]
AROUND = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]  # a tile and those beside it, as (down, right)


@gs.per_body
def state(agent: gs.Body) -> tuple:
    (right, ahead), world = agent.velocity.rotated(-agent.angle), agent.world
    waiting = max(world["head_start"] - world.steps, 0) / max(world["head_start"], 1)
    return math.tanh(right / 4), math.tanh(ahead / 4), agent.attached, waiting


class HideAndSeek(gs.Game):
    """After the head start, a step gives seekers +1 and hiders -1 if a hider is seen, or else the reverse."""

    actions = {
        "forward": gs.Axis(),
        "side": gs.Axis(),
        "turn": gs.Axis(),
        "grab": gs.Button(keys="g"),
        "lock": gs.Button(keys="f"),
    }
    parameters = {"head_start": 60, "rooms": 3}
    parameter_ranges = {"head_start": (0, 10_000), "rooms": (2, 6)}
    rewards = team_terms = ("sight",)
    info = {"seen": False, "locked": 0}
    sensors = (
        gs.RenderSensor(shape=(48, 48), extent=20.0, occluders=OPAQUE, fov=FOV),
        gs.BufferSensor(capacity=7, tags=AGENTS + BOXES, range=24, occluders=OPAQUE, fov=FOV),
        gs.GridSensor(shape=(19, 19), cell_size=0.8, tags=AGENTS + OPAQUE, occluders=OPAQUE, fov=FOV),
        gs.VectorSensor(read=state, channels=["vx", "vy", "carrying", "waiting"], low=(-1, -1, 0, 0), high=1),
    )
    extra_sensors = (gs.RaySensor(tags=OPAQUE, ignore=AGENTS, rays_per_side=8, half_angle=2.95),)

    def __init__(self, boxes: int = 4) -> None:
        boxes = gs.check_count("boxes", boxes, high=12)
        swatches = [gs.Box(tag=tag, color=color, alive=False) for tag, color in COLORS.items()]
        self.scene = gs.Scene(
            tiles=SHAPE,
            tile_size=TILE,
            walls=False,  # the map has its own
            max_walls=14,
            bodies=[
                gs.Agent(tag="hider", count=2, color="#56b4e9"),
                gs.Agent(tag="seeker", count=2, color="#e69f00", team=1),
                gs.Box(tag="box", size=1.3, count=boxes, mass=0.5, drag=6, color="#b9a37e"),
                gs.Polygon(tag="cone", vertices=CONE, kind="decor", count=4, alive=False, color=GLOW[1]),
                *swatches,  # they only give the tags their colours
            ],
            world_fields={"spots": np.zeros((2, 2)), "steps_to": np.zeros((4, *SHAPE), np.float32)},
            substeps=2,
        )

    def reset(self, world: gs.OneWorld, rng: np.random.Generator) -> None:
        """The hiders start on the smaller side of the first doorway, and the seekers on the other."""
        walls, doorways = gs.random_rooms(SHAPE, world["rooms"], rng)
        door, shut, floor = doorways[0], walls.copy(), ~walls
        shut[*door], floor[*doorways.T] = True, False
        side = gs.reachable(shut, CORNERS[0])
        home, rest = sorted((rng.permutation(np.argwhere(floor & each)) for each in (side, ~side)), key=len)
        tiles = [*home[:2], *rest[:2], *rng.permutation(np.vstack([home[2:], rest[2:]]))]
        places = gs.tile_centres(tiles, SHAPE, TILE)
        for body, place in zip([*world.agents, *world.group("box")], places, strict=False):
            body.position = place
        world.set_map(walls)
        nook = home[abs(home - door).sum(axis=1).argmax()]  # the rest is for the script
        world["spots"] = gs.tile_centres([door, nook], SHAPE, TILE)
        world["steps_to"] = [gs.walking_distances(walls, corner) for corner in CORNERS]

    def act(self, world: gs.OneWorld) -> None:
        for seeker in world.group("seeker"):
            if world.steps < world["head_start"]:
                seeker.freeze()
            else:
                seeker.unfreeze()
        for agent in world.agents:
            if not agent.action["grab"]:
                agent.detach()
            if not agent.frozen and (agent.action["lock"] or (agent.action["grab"] and not agent.attached)):
                handle(agent, agent.nearest(BOXES))
        for box in world.group("box"):
            if not box.frozen:
                box.retag("carried" if box.attached else "box")

    def step(self, world: gs.OneWorld) -> None:
        playing, seen = world.steps > world["head_start"], False
        for agent in world.agents:
            finds = playing and agent.has_tag("seeker") and agent.sees("hider", occluders=OPAQUE, fov=FOV)
            seen, cone = seen or finds, world.group("cone")[agent.slot]
            cone.alive, cone.position, cone.angle = True, agent.position, agent.angle
            cone.color = GLOW[agent.team + finds]
        locked = sum([box.frozen for box in world.group("box")])
        for agent in world.agents:
            agent.add_reward("sight", (1 if seen == agent.has_tag("seeker") else -1) if playing else 0)
            agent.info["seen"], agent.info["locked"] = seen, locked

    def score_line(self, world: gs.OneWorld) -> str:
        if world.steps <= world["head_start"]:
            return f"the seekers start in {world['head_start'] - world.steps}"
        return "seen!" if any(cone.color == GLOW[2] for cone in world.group("cone")) else "hidden"

    def script(self, world: gs.OneWorld) -> None:
        spots = world["spots"]
        for hider in world.group("hider"):
            hide(hider, gs.Vector(spots[0, 0], spots[0, 1]), gs.Vector(spots[1, 0], spots[1, 1]))
            seek(world.group("seeker")[hider.index], hider)


def handle(agent: gs.Body, box: gs.Body | None) -> None:
    """Lock a box that is within reach and in view, or else grab it. A team's grab undoes its own lock."""
    own = "hider_box" if agent.has_tag("hider") else "seeker_box"
    if box is None or (box.position - agent.position).length() > REACH:
        return
    if not agent.sees(box, occluders="wall", fov=FOV) or (box.frozen and not box.has_tag(own)):
        return
    if agent.action["lock"]:
        box.detach()
        box.freeze()
        box.retag(own)
    else:
        box.unfreeze()
        agent.attach(box)


def hide(hider: gs.Body, door: gs.Vector, nook: gs.Vector) -> None:
    """The first hider stops the doorway with a box that the second can see, and so is in their room."""
    boxes, start, goal = hider.world.group("box"), hider.position, nook
    if hider.index == 0 and not any(box.frozen and (box.position - door).length() < 1.6 for box in boxes):
        least, mate = math.inf, hider.world.group("hider")[1]
        for box in boxes:
            gap = (box.position - hider.position).length()
            if gap < least and not box.frozen and mate.sees(box, occluders="wall"):
                goal, least, hider.action["grab"] = box.position, gap, True
        if hider.attached and least < math.inf:
            start, goal, hider.action["lock"] = goal, door, (goal - door).length() < 1.6
    hider.steer(goal)
    right, ahead = (goal - start - 0.2 * hider.velocity).rotated(-hider.angle)
    most = max(abs(right), abs(ahead), 0.5)
    hider.action["forward"], hider.action["side"] = ahead / most, -right / most


def seek(seeker: gs.Body, hider: gs.Body) -> None:
    """Walk towards the corner that is nearest to a hider, until no wall is between them."""
    steps_to, (row, column), goal = seeker.world["steps_to"], tile_of(hider), hider.position
    if not seeker.sees(hider, occluders="wall"):
        steps, (row, column), fewest = steps_to[steps_to[:, row, column].argmin()], tile_of(seeker), math.inf
        for down, right in AROUND:
            if steps[row + down, column + right] < fewest:
                fewest = steps[row + down, column + right]
                goal = TILE * gs.Vector(column + right - MIDDLE, MIDDLE - row - down)
    seeker.steer(goal - 0.2 * seeker.velocity)


def tile_of(body: gs.Body) -> tuple[int, int]:
    return round(MIDDLE - body.position.y / TILE), round(MIDDLE + body.position.x / TILE)
