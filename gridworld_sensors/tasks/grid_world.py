"""Walk, tile by tile, to whichever of two targets the goal names."""

import functools
import math

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import helper, kernel
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.sensors.view import View
from gridworld_sensors.tasks.groups import changed, span
from gridworld_sensors.tasks.task import Outcome, Task
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Box, Circle
from gridworld_sensors.world.world import World

MOVES = {"idle": (0, 0), "up": (1, 0), "down": (-1, 0), "left": (0, 1), "right": (0, -1)}
COMMANDS = np.array(list(MOVES.values()))
STRIDES = np.ascontiguousarray(COMMANDS[:, ::-1] * (-1, 1))  # the same as (x, y)
TARGETS = ("circle", "square")
NO_WAY = 2**15 - 1  # as a distance

# A board is indexed by (x, y), counted from the lower left corner of the walls round it.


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
        first, last = span(world, "block")
        walls = world["walls"][0] if changed(self, world, "walls") else last - first
        ways, queue = np.empty((2, self.size + 2, self.size + 2), np.int16), np.empty(self.size**2, np.int64)
        while True:
            drawn = rng.choice(self.size**2, 3 + walls, replace=False)
            if _find_ways(drawn, ways, queue):
                break
        starts = 0, span(world, "circle")[0], span(world, "square")[0], first
        _lay_out(drawn, starts, world.records[0], world.fields["open"][0])
        goal = rng.integers(2)
        world.fields["goal"][0, goal], world.fields["distance"][0] = True, ways[goal]

    def act(self, world: World, commands: np.ndarray) -> np.ndarray:
        fields = world.fields
        _walk(
            world.records, np.asarray(commands, float), fields["open"], fields["distance"], fields["before"]
        )
        return commands

    def action_mask(self, world: World) -> np.ndarray:
        return _around(world, "open")[:, None]

    def step(self, world: World) -> Outcome:
        fields, worlds = world.fields, len(world.records)
        terms, ended = np.zeros((3, worlds)), np.zeros(worlds, bool)
        targets = span(world, "circle")[0], span(world, "square")[0]
        boards = fields["goal"], fields["distance"], fields["before"]
        _judge(world.records, world.touching("agent", world), targets, boards, terms, ended)
        reward = {"right": terms[0], "wrong": terms[1], "approach": terms[2], "time": -0.01}
        return Outcome(reward=reward, terminated=ended)

    def script(self, world: World) -> np.ndarray:
        return COMMANDS[_around(world, "distance").argmin(axis=1, keepdims=True)]


def _around(world: World, field: str) -> np.ndarray:
    """A field of the board, at the tile that each move leads to: (worlds, moves)."""
    boards = world.fields[field]
    values = np.empty((len(boards), len(MOVES)), boards.dtype)
    _look_around(world.records, boards, values)
    return values


@helper
def _beside(agent: Record, move: int, board: np.ndarray) -> int:
    """A board's value at the tile that a move leads to. Off the board, that is the value at its edge."""
    last = len(board) - 1
    x = int(np.rint(agent.position.real + last / 2)) + STRIDES[move, 0]
    y = int(np.rint(agent.position.imag + last / 2)) + STRIDES[move, 1]
    return board[min(max(x, 0), last), min(max(y, 0), last)]


@kernel
def _look_around(worlds: np.ndarray, boards: np.ndarray, values: np.ndarray) -> None:
    for world in range(len(worlds)):
        for move in range(len(STRIDES)):
            values[world, move] = _beside(worlds[world, 0], move, boards[world])


@kernel
def _find_ways(drawn: np.ndarray, ways: np.ndarray, queue: np.ndarray) -> bool:
    """Fill `ways` with the fewest moves to each target. Returns whether the agent has a way to both.

    `drawn` numbers the tiles of the agent, the two targets and the blocks, column by column.
    """
    size, both = ways.shape[1] - 2, True
    for target in range(2):
        way = ways[target]
        for x in range(size + 2):
            for y in range(size + 2):
                way[x, y] = -1 if 0 < x <= size and 0 < y <= size else NO_WAY  # -1: free, and not yet reached
        for k in range(1, len(drawn)):
            way[1 + drawn[k] // size, 1 + drawn[k] % size] = 0 if k == 1 + target else NO_WAY
        queue[0], head, tail = drawn[1 + target], 0, 1
        while head < tail:
            x, y, head = 1 + queue[head] // size, 1 + queue[head] % size, head + 1
            for move in range(1, len(STRIDES)):
                to_x, to_y = x + STRIDES[move, 0], y + STRIDES[move, 1]
                if way[to_x, to_y] < 0:
                    way[to_x, to_y] = way[x, y] + 1
                    queue[tail], tail = (to_x - 1) * size + to_y - 1, tail + 1
        both &= way[1 + drawn[0] // size, 1 + drawn[0] % size] >= 0
        for x in range(1, size + 1):
            for y in range(1, size + 1):
                way[x, y] = NO_WAY if way[x, y] < 0 else way[x, y]
    return both


@kernel
def _lay_out(drawn: np.ndarray, starts: tuple[int, ...], bodies: np.ndarray, is_open: np.ndarray) -> None:
    """Put bodies on the `drawn` tiles. `starts` is the slots of the agent, both targets and block 0."""
    size = len(is_open) - 2
    for k in range(len(drawn)):
        x, y, body = 1 + drawn[k] // size, 1 + drawn[k] % size, bodies[starts[min(k, 3)] + max(k - 3, 0)]
        body.position, body.alive = complex(x - (size + 1) / 2, y - (size + 1) / 2), True
        is_open[x, y] = k < 3


@kernel
def _walk(
    worlds: np.ndarray, commands: np.ndarray, is_open: np.ndarray, distance: np.ndarray, before: np.ndarray
) -> None:
    """Make the move that is nearest to each command, if its tile is open."""
    for world in range(len(worlds)):
        agent, best, least = worlds[world, 0], 0, math.inf
        for move in range(len(COMMANDS)):
            up, left = commands[world, 0, 0] - COMMANDS[move, 0], commands[world, 0, 1] - COMMANDS[move, 1]
            gap = math.sqrt(up * up + left * left)
            if gap < least:
                best, least = move, gap
        before[world] = _beside(agent, 0, distance[world])
        if _beside(agent, best, is_open[world]):
            agent.position += complex(STRIDES[best, 0], STRIDES[best, 1])


@kernel
def _judge(
    worlds: np.ndarray,
    touched: np.ndarray,
    targets: tuple[int, int],
    fields: tuple[np.ndarray, np.ndarray, np.ndarray],
    terms: np.ndarray,
    ended: np.ndarray,
) -> None:
    """`touched` is (worlds, 1, slots), and `terms` is right, wrong and approach, by world."""
    goal, distance, before = fields
    for world in range(len(worlds)):
        for target in range(2):
            if touched[world, 0, targets[target]]:
                ended[world] = True
                if goal[world, target]:
                    terms[0, world] = 1
                else:
                    terms[1, world] = -1
        terms[2, world] = 0.1 * np.sign(before[world] - _beside(worlds[world, 0], 0, distance[world]))


def _place(size: int, view: View) -> np.ndarray:
    return view.position / ((size - 1) / 2)
