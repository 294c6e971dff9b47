"""Find the key, unlock the door and reach the exit, in rooms that are laid out anew for each level."""

import math

import numpy as np

import gridworld_sensors as gs

TILE = 2.0
TOP_SPEED = 6.0  # of a default Agent
GOLD = "#f0e442"
KEY = [(0, 0.8), (-0.6, 0), (0, -0.8), (0.6, 0)]
AROUND = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]  # a tile and those beside it, as (down, right)


@gs.per_body
def state(agent: gs.Body) -> tuple:
    x, y = agent.velocity.rotated(-agent.angle) / TOP_SPEED
    return min(max(x, -1.0), 1.0), min(max(y, -1.0), 1.0), agent.world["carrying"]


class KeyDoor(gs.Game):
    """The exit gives +1 and ends the episode. It lies behind a door that opens to whoever carries the key."""

    rewards = ("exit", "key", "door")
    shaping_terms = ("key", "door")
    info = {"level": 0, "is_success": False}

    def __init__(self, size: int = 9, rooms: int = 3) -> None:
        size = gs.check_count("size", size, low=5, high=64)
        rooms = gs.check_count(f"rooms, on a map of size {size},", rooms, low=2, high=((size - 1) // 2) ** 2)
        self.shape = size, size
        self.parameters = {"level": gs.Uniform(0, 2**31 - 1), "rooms": rooms, "shaping": 0.0}
        self.parameter_ranges = {"level": (0, 2**53), "rooms": (2, rooms)}
        self.scene = gs.Scene(
            tiles=self.shape,
            tile_size=TILE,
            walls=False,  # the map has its own
            max_walls=2 * rooms + 2,  # four round it, and one on each side of each doorway
            bodies=[
                gs.Agent(position=(0, 0), angle=0),
                gs.Polygon(tag="key", position=(0, 0), vertices=KEY, kind="trigger", color=GOLD),
                gs.Box(tag="door", position=(0, 0), size=TILE, color="#d55e00"),
                gs.Box(tag="exit", position=(0, 0), size=0.8 * TILE, kind="trigger", color="#009e73"),
                gs.Circle(tag="carried", position=(0, 0), radius=0.42, alive=False, color=GOLD),
            ],
            world_fields={"carrying": False, "steps_to": np.zeros((2, size, size), np.float32)},  # key, exit
        )
        things, opaque = ["key", "door", "exit"], ["wall", "door"]
        seen = [*things, "carried"]
        self.sensors = [
            gs.RenderSensor(shape=(48, 48), extent=20.0, occluders=opaque),
            gs.BufferSensor(capacity=3, tags=seen, range=20.0, occluders=opaque),
            gs.GridSensor(shape=(19, 19), cell_size=0.8, tags=["wall", *seen], occluders=opaque),
            gs.VectorSensor(read=state, channels=["vx", "vy", "carrying"], low=[-1, -1, 0], high=1),
        ]
        self.extra_sensors = [
            gs.RaySensor(tags=["wall", *things], ignore=["carried"], rays_per_side=10, half_angle=3.0)
        ]

    def reset(self, world: gs.OneWorld, rng: np.random.Generator) -> None:
        rng = np.random.default_rng(world["level"])  # so that nothing else has a say
        walls, doorways = gs.random_rooms(self.shape, world["rooms"], rng)
        door, locked, floor = doorways[0], walls.copy(), ~walls
        locked[*door], floor[*doorways.T] = True, False
        near = gs.reachable(locked, (1, 1)) ^ (rng.random() < 0.5)  # one side of the door, or the other
        start, key = rng.permutation(np.argwhere(floor & near))[:2]
        exit = rng.permutation(np.argwhere(floor & ~near))[0]
        for tag, tile in (("agent", start), ("key", key), ("door", door), ("exit", exit)):
            world.group(tag)[0].position = gs.tile_centres(tile, self.shape, TILE)
        world.agents[0].angle = rng.uniform(-math.pi, math.pi)
        world.agents[0].info["level"] = world["level"]
        world.set_map(walls)
        world["steps_to"] = gs.walking_distances(walls, key), gs.walking_distances(walls, exit)

    def step(self, world: gs.OneWorld) -> None:
        agent, carried = world.agents[0], world.group("carried")[0]
        if world["carrying"] and agent.touched("door"):
            world.group("door")[0].remove()
            world["carrying"] = False  # the key stays in the lock
            agent.add_reward("door", 0.25)
        if agent.touched("key"):
            world.group("key")[0].remove()
            world["carrying"] = True
            agent.add_reward("key", 0.25)
        if agent.touched("exit"):
            agent.add_reward("exit", 1)
            agent.info["is_success"] = True
            world.end()
        agent.info["level"] = world["level"]
        carried.alive, carried.position = world["carrying"], agent.position

    def script(self, world: gs.OneWorld) -> None:
        """Walk to the key and then to the exit, which leads into the door."""
        agent, errand = world.agents[0], 0 if world.group("key")[0].alive else 1
        rows, columns = self.shape
        row, column = int(rows / 2 - agent.position.y / TILE), int(columns / 2 + agent.position.x / TILE)
        best, fewest = (row, column), math.inf
        for down, right in AROUND:
            steps = world["steps_to"][errand, row + down, column + right]
            if steps < fewest:
                best, fewest = (row + down, column + right), steps
        centre = TILE * gs.Vector(best[1] + 0.5 - columns / 2, rows / 2 - best[0] - 0.5)
        agent.steer(centre - 0.2 * agent.velocity)

    def score_line(self, world: gs.OneWorld) -> str:
        stage = "open the door" if world["carrying"] else "reach the exit"
        return f"level {world['level']}: {'find the key' if world.group('key')[0].alive else stage}"
