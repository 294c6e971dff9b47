"""One agent gives its life for the key, and another carries it out."""

import math

import gridworld_sensors as gs

DOOR, PORTAL, CORNER = gs.Vector(0, -7.8), gs.Vector(6, 5), gs.Vector(-6.5, -6.5)
HAND = gs.Vector(0.8, 0.2)  # where an agent holds the key
LAIR, DRAGON = ((-7.5, 2), (-4, 7.5)), [(1.1, 0), (-0.2, 1.0), (-0.9, 0), (-0.2, -1.0)]
BLADE = [(-0.08, 0), (0.08, 0), (0.25, 0.85), (-0.08, 0.85)]
SEEN = ["agent", "dragon", "key", "door", "portal", "pillar"]


@gs.per_body
def state(agent: gs.Body) -> tuple:
    right, ahead = agent.velocity.rotated(-agent.angle)
    return math.tanh(right / 4), math.tanh(ahead / 4), agent["has_key"]


class DungeonEscape(gs.Game):
    """The team gets +1 when the key reaches the door, and nothing if the dragon reaches its portal first."""

    actions = {"forward": gs.Axis(), "side": gs.Axis(), "turn": gs.Axis()}
    parameters = {"dragon_speed": 1.5}
    parameter_ranges = {"dragon_speed": (0, 10)}
    rewards = ("escaped", "milestone", "approach")
    team_terms = ("escaped", "milestone")
    shaping_terms = ("milestone", "approach")
    info = {"is_success": False}
    scene = gs.Scene(
        size=(16, 16),
        bodies=[
            gs.Agent(count=3, region=((-8, -7), (8, 0))),
            gs.Polygon(tag="dragon", vertices=DRAGON, kind="trigger", region=LAIR, color="#009e73"),
            gs.Circle(tag="portal", radius=1.0, position=PORTAL, color="#aa4499"),
            gs.Box(tag="door", size=(3, 0.4), position=DOOR, color="#d55e00"),
            gs.Circle(tag="key", radius=0.3, color="#f0e442", alive=False),
            gs.Polygon(tag="blade", vertices=BLADE, kind="decor", color="#f0e442", alive=False),
            gs.Circle(tag="pillar", radius=0.8, position=(-4, -1), kind="static", color="gray"),
            gs.Circle(tag="pillar", radius=0.8, position=(4, -1), kind="static", color="gray"),
        ],
        body_fields={"has_key": False, "gap": 0.0},  # `gap` is as it was before this step
    )
    sensors = (
        gs.RenderSensor(shape=(48, 48), extent=24),
        gs.BufferSensor(capacity=7, tags=SEEN, range=20),
        gs.GridSensor(shape=(16, 16), cell_size=1.5, tags=["wall", *SEEN]),
        gs.VectorSensor(read=state, channels=["vx", "vy", "has_key"], low=(-1, -1, 0), high=1),
    )
    extra_sensors = (gs.RaySensor(tags=["wall", *SEEN], rays_per_side=8, half_angle=2.95, radius=0.25),)

    def act(self, world: gs.OneWorld) -> None:
        dragon = world.group("dragon")[0]
        way = PORTAL - dragon.position
        dragon.angle, dragon.velocity = math.atan2(way.y, way.x), world["dragon_speed"] * way.normalized()
        for agent in world.agents.all():
            agent["gap"] = gap(world, agent)

    def step(self, world: gs.OneWorld) -> None:
        dragon, key = world.group("dragon")[0], world.group("key")[0]
        for agent in world.agents:
            agent.add_reward("approach", 0.02 * (agent["gap"] - gap(world, agent)))

        milestone = escaped = False
        for agent in world.agents:
            if agent.touched("key") and carrier_in(world) is None:
                agent["has_key"] = milestone = True
            if agent.touched("dragon") and dragon.alive:  # both die, and the dragon drops the key
                world.emit("key", source=dragon)
                dragon.remove()
                agent.finish()
                milestone = True
            if agent.touched("portal"):
                agent.finish()

        carrier = carrier_in(world)
        if carrier is not None:
            x, y = carrier.position + HAND.rotated(carrier.angle)
            key.position = min(max(x, -7.6), 7.6), min(max(y, -7.6), 7.6)  # not through a wall
            key.angle = carrier.angle
            escaped = carrier.touched("door")
            if escaped or not carrier.alive:
                world.end()
        if dragon.alive and dragon.touched("portal"):
            world.end()
        world.emit("blade", source=key, lifetime=0)  # only to make the key look like one

        for agent in world.agents.all():  # the fallen share in what the team achieves
            agent.add_reward("milestone", 0.25 if milestone else 0.0)
            agent.add_reward("escaped", 1.0 if escaped else 0.0)
            agent.info["is_success"] = escaped

    def score_line(self, world: gs.OneWorld) -> str:
        if carrier := carrier_in(world):
            return "escaped!" if carrier.touched("door") else "to the door"
        return "slay the dragon" if world.group("dragon")[0].alive else "fetch the key"

    def script(self, world: gs.OneWorld) -> None:
        """The last agent alive slays the dragon, the first fetches the key, and any other keeps clear."""
        dragon, last = world.group("dragon")[0], world.agents.count_alive() - 1
        for rank, agent in enumerate(world.agents):
            if agent["has_key"]:
                goal = DOOR
            elif rank == last and dragon.alive:
                goal = dragon.position + dragon.velocity * (dragon.position - agent.position).length() / 8
            elif rank == 0 and carrier_in(world) is None:
                goal = dragon.position - (0, 4) if dragon.alive else dragon.position
            else:
                goal = CORNER
            goal -= 0.15 * agent.velocity  # a turn takes that long to have an effect
            if (goal - agent.position).length() > 0.5:
                hazard = agent.nearest(("pillar", "portal", "agent"))
                if hazard is not None:
                    goal += agent.sidestep(goal, hazard.position, 1.7)
                agent.steer(goal)


def carrier_in(world: gs.OneWorld) -> gs.Body | None:
    for agent in world.agents.all():
        if agent["has_key"]:
            return agent
    return None


def gap(world: gs.OneWorld, agent: gs.Body) -> float:
    """From an agent to the dragon, dead or alive. Once the key is carried, from its carrier to the door."""
    if carrier_in(world) is None:
        return (world.group("dragon")[0].position - agent.position).length()
    return (DOOR - agent.position).length() if agent["has_key"] else 0.0
