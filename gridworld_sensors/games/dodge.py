"""Stay alive among the shots of a ring of turrets."""

import math

import gridworld_sensors as gs

ROUND = 300  # the steps that it takes to win
SPREAD = 0.7  # radians by which a turret may miss, to either side
TIMES = (0.1, 0.2, 0.3, 0.45, 0.6)  # the seconds that the script looks ahead
SEEN = ["shot", "turret"]


def turret_at(degrees: float) -> gs.Polygon:
    angle, barrel = math.radians(degrees), [(0, 0.8), (-0.5, -0.4), (0.5, -0.4)]
    return gs.Polygon(tag="turret", vertices=barrel, position=gs.Vector(0, -11).rotated(angle), angle=angle)


@gs.per_body
def state(agent: gs.Body) -> tuple:
    return agent.position / 12, math.tanh(agent.velocity.x / 4), math.tanh(agent.velocity.y / 4)


class Dodge(gs.Game):
    """Each step gives +0.01, until a shot hits. `guidance` weighs a shaping term."""

    actions = {"forward": gs.Axis(), "side": gs.Axis(keys="ad")}
    parameters = {"fire_rate": 0.8, "shot_speed": 3.0}  # of each turret, a second; units a second
    parameter_ranges = {"fire_rate": (0, 10), "shot_speed": (0.1, 10)}
    rewards: tuple[str, ...] = ("alive",)
    info = {"is_success": False}
    scene = gs.Scene(
        size=(24, 24),
        bodies=[
            gs.Agent(angle=0, radius=0.4, region=((-3, -3), (3, 3))),
            *map(turret_at, range(15, 360, 30)),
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

    def __init__(self, guidance: float = 0.0) -> None:
        self.guidance = float(gs.check_number("guidance", guidance, low=0))
        if guidance:
            self.rewards, self.shaping_terms = ("alive", "risk"), ("risk",)
        self.risk_term = self.rewards[-1]  # a compiled hook may name only a term that is declared

    def step(self, world: gs.OneWorld) -> None:
        agent = world.agents[0]
        if agent.touched("shot"):
            agent.info["is_success"] = world.steps > ROUND
            world.end()
        else:
            agent.info["is_success"] = world.steps >= ROUND
            agent.add_reward("alive", 0.01)
        if self.guidance:
            agent.add_reward(self.risk_term, -self.guidance * exposure(world, agent))
        for shot in world.group("shot"):
            if shot.touched("wall"):
                shot.remove()
        for turret in world.group("turret"):
            if world.random("fire", turret.index) < 0.1 * world["fire_rate"]:
                miss = SPREAD * (2 * world.random("aim", turret.index) - 1)
                turret.angle = (agent.position - turret.position).heading() + miss
                world.emit("shot", source=turret, speed=world["shot_speed"])

    def score_line(self, world: gs.OneWorld) -> str:
        return f"{world.steps / 10:.1f} s   {world.group('shot').count_alive()} shots"

    def script(self, world: gs.OneWorld) -> None:
        """Try each of nine moves against the ten nearest shots, and take the one that stays clearest."""
        agent, reach, least = world.agents[0], -1.0, math.inf
        for _ in range(10):
            reach = next_gap(world, agent, reach)
        for right in (0, 1, -1):
            for up in (0, 1, -1):
                risk = danger(world, agent, gs.Vector(right, up).normalized(), reach)
                if risk < least:
                    agent.action["forward"], agent.action["side"], least = up, -right, risk


def exposure(world: gs.OneWorld, agent: gs.Body) -> float:
    """For straying towards the walls, and for near misses."""
    total = 0.002 * min(max(agent.position.length() - 3, 0.0), 5.0)
    for shot in world.group("shot"):
        total += 0.01 * max(1.5 - (shot.position - agent.position).length(), 0.0) ** 2
    return total


def gap(agent: gs.Body, shot: gs.Body) -> float:
    """To where a shot is about to be."""
    return (shot.position + 0.3 * shot.velocity - agent.position).length()


def next_gap(world: gs.OneWorld, agent: gs.Body, beyond: float) -> float:
    """The smallest gap of any shot that is further off than `beyond`."""
    least = math.inf
    for shot in world.group("shot"):
        if gap(agent, shot) > beyond:
            least = min(least, gap(agent, shot))
    return least


def danger(world: gs.OneWorld, agent: gs.Body, move: gs.Vector, reach: float) -> float:
    """How close the shots within `reach` come to an agent that keeps to a `move`. Sooner is worse."""
    total = 0.001 * foresee(agent, move, TIMES[-1]).length() ** 2  # the middle leaves the most time
    for shot in world.group("shot"):
        if gap(agent, shot) <= reach:
            for time in TIMES:
                distance = (shot.position + time * shot.velocity - foresee(agent, move, time)).length()
                total += max(1.3 - distance, 0.0) ** 3 / time
    return total


def foresee(agent: gs.Body, move: gs.Vector, time: float) -> gs.Vector:
    """Where an agent will be. Its drag is 4, and its top speed 6."""
    coasted = (1 - math.exp(-4 * time)) / 4
    return agent.position + coasted * agent.velocity + 6 * (time - coasted) * move
