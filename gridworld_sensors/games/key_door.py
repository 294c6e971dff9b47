"""Find the key, unlock the door and reach the exit, in rooms that are laid out anew for each level."""

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.rules.parameters import Uniform
from gridworld_sensors.rules.steering import rotated, steer
from gridworld_sensors.rules.task import Outcome, Task
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.sensors.view import View
from gridworld_sensors.world.levels import random_rooms, reachable, walking_distances
from gridworld_sensors.world.placement.tiles import tile_centres, tiles_at
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Box, Circle, Polygon
from gridworld_sensors.world.world import World

TILE = 2.0
TOP_SPEED = 6.0  # of a default Agent
GOLD = "#f0e442"
KEY = [(0, 0.8), (-0.6, 0), (0, -0.8), (0.6, 0)]
AROUND = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])  # a tile, and those beside it


class KeyDoor(Task):
    """The exit gives +1 and ends the episode. It lies behind a door that opens to whoever carries the key."""

    shaping_terms = ("key", "door")

    def __init__(self, size: int = 9, rooms: int = 3) -> None:
        size = validation.whole("size", size, 64, low=5)
        rooms = validation.whole(f"rooms, on a map of size {size},", rooms, ((size - 1) // 2) ** 2, low=2)
        self.shape = size, size
        self.parameters = {"level": Uniform(0, 2**31 - 1), "rooms": rooms, "shaping": 0.0}
        self.parameter_ranges = {"level": (0, 2**53), "rooms": (2, rooms)}
        self.scene = Scene(
            tiles=self.shape,
            tile_size=TILE,
            walls=False,  # the map has its own
            max_walls=2 * rooms + 2,  # four round it, and one on each side of each doorway
            bodies=[
                Agent(position=(0, 0), angle=0),
                Polygon(tag="key", position=(0, 0), vertices=KEY, kind="trigger", color=GOLD),
                Box(tag="door", position=(0, 0), size=TILE, color="#d55e00"),
                Box(tag="exit", position=(0, 0), size=0.8 * TILE, kind="trigger", color="#009e73"),
                Circle(tag="carried", position=(0, 0), radius=0.42, alive=False, color=GOLD),
            ],
            world_fields={"carrying": False, "steps_to": np.zeros((2, size, size), np.float32)},  # key, exit
        )
        things, opaque = ["key", "door", "exit"], ["wall", "door"]
        self.sensors = [
            RenderSensor(shape=(48, 48), extent=20.0, occluders=opaque),
            BufferSensor(capacity=3, tags=[*things, "carried"], range=20.0, occluders=opaque),
            GridSensor(shape=(11, 11), cell_size=TILE, tags=["wall", *things, "carried"], occluders=opaque),
            VectorSensor(read=_state, channels=["vx", "vy", "carrying"], low=[-1, -1, 0], high=1),
        ]
        self.extra_sensors = [
            RaySensor(tags=["wall", *things], ignore=["carried"], rays_per_side=10, half_angle=3.0)
        ]

    def reset(self, world: World, rng: np.random.Generator) -> None:
        rng = np.random.default_rng(world["level"][0])  # so that nothing else has a say
        walls, doorways = random_rooms(self.shape, world["rooms"][0], rng)
        door, locked, floor = doorways[0], walls.copy(), ~walls
        locked[*door], floor[*doorways.T] = True, False
        near = reachable(locked, (1, 1)) ^ (rng.random() < 0.5)  # one side of the door, or the other
        start, key = rng.permutation(np.argwhere(floor & near))[:2]
        exit = rng.permutation(np.argwhere(floor & ~near))[0]
        places = tile_centres(np.array([start, key, door, exit]), self.shape, TILE)
        for tag, place in zip(("agent", "key", "door", "exit"), places, strict=True):
            world.group(tag).position = place
        world.agents.angle = rng.uniform(-np.pi, np.pi)
        world.set_map(walls)
        world["steps_to"] = walking_distances(walls, key), walking_distances(walls, exit)

    def step(self, world: World) -> Outcome:
        found, out = world.touched("agent", "key")[:, 0], world.touched("agent", "exit")[:, 0]
        opened = world.touched("agent", "door")[:, 0] & world["carrying"]
        world.remove("key", where=found)
        world.remove("door", where=opened)
        world["carrying"] = (world["carrying"] | found) & ~opened  # the key stays in the lock
        carried = world.group("carried")
        carried.alive, carried.position = world["carrying"][:, None], world.agents.position
        return Outcome(
            reward={"exit": out, "key": 0.25 * found, "door": 0.25 * opened},
            terminated=out,
            info={"level": world["level"], "is_success": out},
        )

    def script(self, world: World) -> np.ndarray:
        """Walk to the key and then to the exit, which leads into the door."""
        agents, worlds = world.agents, np.arange(len(world))[:, None]
        around = tiles_at(agents.position, self.shape, TILE) + AROUND
        steps = world["steps_to"][worlds, 1 - world.group("key").alive, around[..., 0], around[..., 1]]
        target = tile_centres(around[worlds, steps.argmin(axis=1, keepdims=True)], self.shape, TILE)
        return steer(rotated(target - agents.position - 0.2 * agents.velocity, -agents.angle))

    def score_line(self, world: World) -> str:
        stage = "open the door" if world["carrying"][0] else "reach the exit"
        return f"level {world['level'][0]}: {'find the key' if world.group('key').alive[0, 0] else stage}"


def _state(view: View) -> np.ndarray:
    velocity = rotated(view.velocity, -view.angle) / TOP_SPEED
    return np.column_stack([velocity.clip(-1, 1), view["carrying"]])
