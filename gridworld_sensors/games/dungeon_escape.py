"""One agent gives its life for the key, and another carries it out."""

import numpy as np

import gridworld_sensors as gs

DOOR, PORTAL = (0.0, -7.8), (6.0, 5.0)
LAIR, DRAGON = ((-7.5, 2), (-4, 7.5)), [(1.1, 0), (-0.2, 1.0), (-0.9, 0), (-0.2, -1.0)]
BLADE = [(-0.08, 0), (0.08, 0), (0.25, 0.85), (-0.08, 0.85)]
SEEN = ["agent", "dragon", "key", "door", "portal", "pillar"]


def state(view: gs.View) -> np.ndarray:
    return np.column_stack([np.tanh(gs.rotated(view.velocity, -view.angle) / 4), view["has_key"]])


class DungeonEscape(gs.Task):
    """The team gets +1 when the key reaches the door, and nothing if the dragon reaches its portal first."""

    actions = {"forward": gs.Axis(), "side": gs.Axis(), "turn": gs.Axis()}
    parameters = {"dragon_speed": 1.5}
    parameter_ranges = {"dragon_speed": (0, 10)}
    team_terms = ("escaped", "milestone")
    shaping_terms = ("milestone", "approach")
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
        body_fields={"has_key": False, "gap": 0.0},  # `gap` is what `gaps` gave before this step
    )
    sensors = (
        gs.RenderSensor(shape=(48, 48), extent=24),
        gs.BufferSensor(capacity=7, tags=SEEN, range=20),
        gs.GridSensor(shape=(16, 16), cell_size=1.5, tags=["wall", *SEEN]),
        gs.VectorSensor(read=state, channels=["vx", "vy", "has_key"], low=(-1, -1, 0), high=1),
    )
    extra_sensors = (gs.RaySensor(tags=["wall", *SEEN], rays_per_side=8, half_angle=2.95, radius=0.25),)

    def act(self, world: gs.World, actions: dict) -> dict:
        dragon = world.group("dragon")
        x, y = (PORTAL - dragon.position[:, 0]).T
        dragon.angle[:, 0] = angle = np.arctan2(y, x)
        dragon.velocity[:, 0] = (world["dragon_speed"] * [np.cos(angle), np.sin(angle)]).T
        world.agents["gap"] = gaps(world)
        return actions

    def step(self, world: gs.World) -> gs.Outcome:
        agents, dragon, key = world.agents, world.group("dragon"), world.group("key")
        approach, has_key = 0.02 * (agents["gap"] - gaps(world)), agents["has_key"]
        slayer = one_of(world.touched(agents, "dragon"))
        finder = one_of(world.touched(agents, "key") & ~has_key.any(axis=1, keepdims=True))
        slain, fallen = slayer.any(axis=1), slayer | world.touched(agents, "portal")
        world.emit("key", source="dragon", where=slain)
        world.remove("dragon", slain)
        has_key |= finder
        worlds, carrier = has_key.nonzero()
        key.angle[worlds, 0] = angle = agents.angle[worlds, carrier]
        hand = agents.position[worlds, carrier] + gs.rotated(np.array([0.8, 0.2]), angle)
        key.position[worlds, 0] = hand.clip(-7.6, 7.6)  # not through a wall
        world.emit("blade", source=key, lifetime=0)  # only to make the key look like one
        escaped = (has_key & world.touched(agents, "door")).any(axis=1)
        ends = escaped | world.touched(dragon, "portal")[:, 0] & ~slain | (has_key & fallen).any(axis=1)
        reward = {"escaped": escaped, "milestone": 0.25 * (slayer | finder).any(axis=1), "approach": approach}
        return gs.Outcome(reward=reward, terminated=ends, finished=fallen, info={"is_success": escaped})

    def score_line(self, world: gs.World) -> str:
        if (has_key := world.agents["has_key"]).any():
            return "escaped!" if world.touched("agent", "door")[has_key].any() else "to the door"
        return "slay the dragon" if world.group("dragon").alive.any() else "fetch the key"

    def script(self, world: gs.World) -> np.ndarray:
        """The last agent alive slays the dragon, the first fetches the key, and any other keeps clear."""
        agents, dragon = world.agents, world.group("dragon")
        rank = agents.alive.cumsum(axis=1)
        slays = dragon.alive & (rank == rank[:, -1:])
        fetches = (rank == 1) & ~slays & ~agents["has_key"].any(axis=1, keepdims=True)
        away = np.linalg.norm(dragon.position - agents.position, axis=2, keepdims=True)
        prize = dragon.position + dragon.alive[..., None] * dragon.velocity * away / 8
        target = np.select(
            [each[..., None] for each in (agents["has_key"], slays, fetches & dragon.alive, fetches)],
            [DOOR, prize, dragon.position - (0, 4), prize],
            default=(-6.5, -6.5),
        )
        way = gs.rotated(target - agents.position - 0.15 * agents.velocity, -agents.angle)
        hazard = world.nearest(agents, ["pillar", "portal", "agent"])
        bent = gs.swerve(way, hazard.offset[:, :, None], np.ones((len(world), 1), bool), berth=1.7)
        return gs.steer(bent * (np.linalg.norm(way, axis=2, keepdims=True) > 0.5))


def gaps(world: gs.World) -> np.ndarray:
    """From each agent to the dragon, dead or alive; then from the key's carrier alone to the door."""
    agents = world.agents
    carried = agents["has_key"].any(axis=1, keepdims=True)
    target = np.where(np.expand_dims(carried, 2), DOOR, world.group("dragon").position)
    return np.linalg.norm(target - agents.position, axis=2) * (agents["has_key"] | ~carried)


def one_of(agents: np.ndarray) -> np.ndarray:
    """Of the agents that are marked in each world, the first."""
    return agents & (agents.cumsum(axis=1) == 1)
