"""Walk, tile by tile, to whichever of two targets the goal names."""

import functools

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.rules.task import Outcome, Task
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.sensors.view import View
from gridworld_sensors.world.levels import walking_distances
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Box, Circle
from gridworld_sensors.world.world import World

MOVES = {"idle": (0, 0), "up": (1, 0), "down": (-1, 0), "left": (0, 1), "right": (0, -1)}
COMMANDS = np.array(list(MOVES.values()))
STRIDES = COMMANDS[:, ::-1] * (-1, 1)  # the same as (x, y)
# The move m nearest to a command c is the one with the most c @ m - |m| ** 2 / 2.
_COLUMNS, _HALF_SQUARES = COMMANDS.T.astype(float), (COMMANDS**2).sum(axis=1) / 2
TARGETS = ("circle", "square")
NO_WAY = 2**15 - 1  # as a distance

# A board is indexed by (x, y), counted from the lower left corner of the walls round the board


class GridWorld(Task):
    """The target that the goal names gives +1, and the other -1. Either ends the episode."""

    moves = MOVES
    shaping_terms = ("approach",)

    def __init__(self, size: int = 7, walls: int = 0) -> None:
        self.size = size = validation.whole("size", size, 32, low=3)
        walls = validation.whole(f"walls, on a board of size {size},", walls, size**2 // 3, low=0)
        self.parameters, self.parameter_ranges = {"walls": walls}, {"walls": (0, walls)}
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
        while True:
            drawn = rng.choice(self.size**2, 3 + world["walls"][0], replace=False)
            tiles = 1 + np.transpose(np.divmod(drawn, self.size))  # of the agent, the targets and the blocks
            taken = ~world["open"][0]
            taken[*tiles[1:].T] = True
            ways = [np.minimum(walking_distances(taken, target), NO_WAY) for target in tiles[1:3]]
            if all(way[*tiles[0]] < NO_WAY for way in ways):
                break
        placed = slice(len(tiles))
        world.position[0, placed], world.alive[0, placed] = tiles - (self.size + 1) / 2, True
        goal = rng.integers(2)
        world["goal"][0, goal], world["distance"] = True, ways[goal]
        world["open"][0, *tiles[3:].T] = False

    def act(self, world: World, commands: np.ndarray) -> np.ndarray:
        move, here = (commands @ _COLUMNS - _HALF_SQUARES).argmax(axis=-1), self._here(world)
        allowed = world["open"].take(here + _flat_strides(self.size + 2)[move])
        world["before"] = world["distance"].take(here[:, 0])
        world.agents.position += STRIDES.take(move * allowed, axis=0)
        return commands

    def action_mask(self, world: World) -> np.ndarray:
        return world["open"].take(self._around(world))[:, None]

    def step(self, world: World) -> Outcome:
        nearer = np.sign(world["before"] - world["distance"].take(self._here(world)[:, 0]))
        reward = {"right": 0.0, "wrong": 0.0, "approach": 0.1 * nearer, "time": -0.01}
        if not len(world.contacts):  # most steps of a single world
            return Outcome(reward=reward)
        reached = np.concatenate([world.touched("agent", tag) for tag in TARGETS], axis=1)
        right, wrong = (reached & world["goal"]).any(axis=1), (reached & ~world["goal"]).any(axis=1)
        return Outcome(reward=reward | {"right": right, "wrong": 0.0 - wrong}, terminated=right | wrong)

    def script(self, world: World) -> np.ndarray:
        return COMMANDS[world["distance"].take(self._around(world)).argmin(axis=1, keepdims=True)]

    def _here(self, world: World) -> np.ndarray:
        """The agent's tile, counted through all the boards: (worlds, 1)."""
        tiles = np.rint(world.agents.position + (self.size + 1) / 2).astype(int)
        places = np.arange(len(tiles)), tiles[:, 0, 0], tiles[:, 0, 1]
        return np.ravel_multi_index(places, world["open"].shape)[:, None]

    def _around(self, world: World) -> np.ndarray:
        """The tile that each move leads to, likewise: (worlds, moves)."""
        return self._here(world) + _flat_strides(self.size + 2)


@functools.cache
def _flat_strides(side: int) -> np.ndarray:
    return STRIDES @ (side, 1)


def _place(size: int, view: View) -> np.ndarray:
    return view.position / ((size - 1) / 2)
