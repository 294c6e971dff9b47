"""Walk, tile by tile, to whichever of two targets the goal names."""

import functools

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.sensors.view import View
from gridworld_sensors.tasks.task import Outcome, Task
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Box, Circle
from gridworld_sensors.world.world import World

MOVES = {"idle": (0, 0), "up": (1, 0), "down": (-1, 0), "left": (0, 1), "right": (0, -1)}
COMMANDS = np.array(list(MOVES.values()))
STRIDES = COMMANDS[:, ::-1] * (-1, 1)  # the same as (x, y)
TARGETS = ("circle", "square")
NO_WAY = 2**15 - 1  # as a distance

Tile = tuple[int, int]  # (x, y), counted from the lower left corner of the walls round the board


class GridWorld(Task):
    """The target that the goal names gives +1, and the other -1. Either ends the episode."""

    moves = MOVES
    shaping_terms = ("approach",)

    def __init__(self, size: int = 7, walls: int = 0) -> None:
        self.size = size = validation.whole("size", size, 32, low=3)
        walls = validation.whole(f"walls, on a board of size {size},", walls, size**2 // 3, low=0)
        self.scene = Scene(
            size=(size, size),
            bodies=[
                Agent(position=(0, 0), angle=0, radius=0.4, thrust=0, turn_speed=0),
                Circle(tag="circle", radius=0.4, alive=False, color="#009e73"),
                Box(tag="square", kind="trigger", size=0.7, alive=False, color="#e69f00"),
                Box(tag="block", count=walls, alive=False, color="#80848c"),
            ],
            world_fields={
                "goal": np.zeros(2, bool),
                "open": np.pad(np.ones((size, size), bool), 1),
                "distance": np.full((size + 2, size + 2), NO_WAY, np.int16),  # in moves, to the goal
                "before": 0,  # the agent's distance, before its move
            },
            substeps=1,
        )
        side, tags = max(2 * size - 1, 9), [*TARGETS, "block"]  # the whole board shows from any tile
        self.sensors = [
            RenderSensor(shape=(4 * side, 4 * side), extent=side),
            BufferSensor(capacity=2 + walls, tags=tags, range=1.5 * (size - 1)),
            VectorSensor(name="goal", fields=["goal"], channels=TARGETS, low=0, high=1, goal=True),
            GridSensor(shape=(side, side), tags=["wall", *tags]),
            VectorSensor(read=functools.partial(_place, size), channels=["x", "y"], low=-1, high=1),
        ]
        self.extra_sensors = [RaySensor(tags=["wall", *tags], rays_per_side=4, half_angle=np.pi, length=size)]

    def reset(self, world: World, rng: np.random.Generator) -> None:
        """Draw boards until each target can be reached without crossing the other."""
        board = {(x + 1, y + 1) for x in range(self.size) for y in range(self.size)}
        while True:
            drawn = rng.choice(self.size**2, 3 + world.group("block").count, replace=False)
            tiles = 1 + np.stack(np.divmod(drawn, self.size), axis=-1)
            start, *taken = map(tuple, tiles.tolist())
            ways = [_distances(target, board.difference(taken)) for target in taken[:2]]
            if all(start in way for way in ways):
                break
        places = tiles - (self.size + 1) / 2
        for tag, at in zip(("agent", *TARGETS, "block"), np.split(places, [1, 2, 3]), strict=True):
            world.respawn(tag, at=at[None])
        goal = rng.integers(2)
        world["goal"][0, goal] = True
        world["open"][0, *tiles[3:].T] = False
        world["distance"][0, *np.transpose(list(ways[goal]))] = list(ways[goal].values())

    def act(self, world: World, commands: np.ndarray) -> np.ndarray:
        move = np.linalg.norm(commands - COMMANDS, axis=-1).argmin(axis=-1, keepdims=True)
        allowed = np.take_along_axis(self._around(world, "open"), move, axis=1)
        world["before"] = self._around(world, "distance")[:, 0]
        world.agents.position += STRIDES[move * allowed]
        return commands

    def action_mask(self, world: World) -> np.ndarray:
        return self._around(world, "open")[:, None]

    def step(self, world: World) -> Outcome:
        reached = np.hstack([world.touching("agent", tag)[:, 0] for tag in TARGETS])
        right, wrong = (reached & world["goal"]).any(axis=1), (reached & ~world["goal"]).any(axis=1)
        nearer = np.sign(world["before"] - self._around(world, "distance")[:, 0])
        reward = {"right": right, "wrong": 0.0 - wrong, "approach": 0.1 * nearer, "time": -0.01}
        return Outcome(reward=reward, terminated=right | wrong)

    def script(self, world: World) -> np.ndarray:
        return COMMANDS[self._around(world, "distance").argmin(axis=1, keepdims=True)]

    def _around(self, world: World, field: str) -> np.ndarray:
        """A field of the board, at the tile that each move leads to: (worlds, moves)."""
        tiles = np.rint(world.agents.position + (self.size + 1) / 2).astype(int) + STRIDES
        return world[field][np.arange(len(world))[:, None], tiles[..., 0], tiles[..., 1]]


def _distances(target: Tile, free: set[Tile]) -> dict[Tile, int]:
    """The fewest moves to a target, from each of the free tiles that has a way to it."""
    distances, queue = {target: 0}, [target]
    for x, y in queue:
        for tile in ((x, y + 1), (x, y - 1), (x - 1, y), (x + 1, y)):
            if tile in free and tile not in distances:
                distances[tile] = distances[x, y] + 1
                queue.append(tile)
    return distances


def _place(size: int, view: View) -> np.ndarray:
    return view.position / ((size - 1) / 2)
