"""Touch numbered tiles in ascending order."""

import functools

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.games.groups import changed
from gridworld_sensors.rules.steering import steer, swerve
from gridworld_sensors.rules.task import Outcome, Task
from gridworld_sensors.sensors.buffer import BufferSensor
from gridworld_sensors.sensors.encoding import encoder
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.sensors.view import Seen
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Box
from gridworld_sensors.world.world import World

YELLOW, PURPLE = np.array([255, 235, 40]), np.array([130, 20, 200])  # of the lowest number and the highest


class Sorter(Task):
    """The tile with the lowest number gives +1, and goes. Any other gives -1, and ends the episode."""

    shaping_terms = ("approach",)

    def __init__(self, tiles: int = 6, fewest: int = 2, highest: int = 20) -> None:
        tiles = validation.whole("tiles", tiles, 50)
        self.fewest = validation.whole("fewest", fewest, 50)
        self.highest = validation.whole("highest", highest, 200, low=2)  # each has a colour of its own
        if not fewest <= tiles <= highest:
            raise ValueError(
                f"fewest={fewest}, tiles={tiles} and highest={highest} must be in ascending order"
            )
        self.parameters = {"tiles": tiles, "fewest": self.fewest}
        self.parameter_ranges = {"tiles": (1, tiles), "fewest": (1, tiles)}
        places = max(tiles, 8)
        angles, radius = np.arange(places) * 2 * np.pi / places, 0.625 * places
        self.ring = radius * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        size, extent = 2 * radius + 4, 4 * radius + 4  # the extent shows the whole ring from any tile
        self.scene = Scene(
            size=(size, size),
            bodies=[
                Agent(position=(0, 0), color="#eeeeee"),
                Box(tag="tile", kind="trigger", size=1.2, count=tiles, alive=False),
            ],
            body_fields={"number": 0, "distance": 0.0},
            label="number",
        )
        rows = encoder(low=(0, -1, -1), high=1)(functools.partial(_row, highest, 1.5 * size))
        cells = encoder(low=0, high=1)(functools.partial(_cell, highest))
        self.sensors = [
            RenderSensor(shape=(round(2 * extent),) * 2, extent=extent),
            BufferSensor(capacity=tiles, tags=["tile"], range=1.5 * size, encode=rows),
            GridSensor(shape=(round(extent / 1.5),) * 2, cell_size=1.5, tags=["wall", "tile"], encode=cells),
            VectorSensor(),
        ]
        self.extra_sensors = [RaySensor(tags=["wall", "tile"], rays_per_side=6, radius=0.5, length=size)]

    def reset(self, world: World, rng: np.random.Generator) -> None:
        tiles = world.group("tile")
        numbers = 1 + rng.permutation(self.highest)[: tiles.count]
        tiles.position = rng.permutation(self.ring)[: tiles.count]
        tiles["number"] = numbers
        tiles.color = YELLOW + (PURPLE - YELLOW) * (numbers[:, None] - 1) // (self.highest - 1)
        most = world["tiles"][0] if changed(self, world, "tiles") else tiles.count
        fewest = world["fewest"][0] if changed(self, world, "fewest") else self.fewest
        tiles.alive = np.arange(tiles.count) < rng.integers(min(fewest, most), most, endpoint=True)

    def act(self, world: World, commands: np.ndarray) -> np.ndarray:
        world.group("tile")["distance"] = _distances(world)
        return commands

    def step(self, world: World) -> Outcome:
        tiles, due, touched = world.group("tile"), _due(world), world.touched("tile", "agent")
        nearer = (tiles["distance"] - _distances(world)).sum(axis=1, where=due)
        reward = {"right": 0.0, "wrong": 0.0, "approach": 0.1 * nearer, "time": -0.01}
        if not np.count_nonzero(touched):  # most steps of a single world
            return Outcome(reward=reward, terminated=~tiles.alive.any(axis=1))
        wrong = (touched & ~due).any(axis=1)
        reward |= {"right": (touched & due).any(axis=1), "wrong": 0.0 - wrong}
        world.remove("tile", where=touched & due)
        return Outcome(reward=reward, terminated=wrong | ~tiles.alive.any(axis=1))

    def script(self, world: World) -> np.ndarray:
        offsets, due = world.offsets("agent", "tile"), _due(world)
        target = (offsets * due[:, None, :, None]).sum(axis=2)
        return steer(swerve(target, offsets, world.group("tile").alive & ~due, berth=1.8))


def _due(world: World) -> np.ndarray:
    """Which tile is next: (worlds, tiles)."""
    tiles = world.group("tile")
    numbers = np.where(tiles.alive, tiles["number"], np.inf)
    return tiles.alive & (numbers == numbers.min(axis=1, keepdims=True))


def _distances(world: World) -> np.ndarray:
    gaps = world.group("tile").position.view(complex) - world.agents.position.view(complex)
    squares = np.square(gaps.view(float))
    return np.sqrt(squares[..., 0] + squares[..., 1])


def _row(highest: int, reach: float, seen: Seen) -> dict[str, np.ndarray]:
    places = seen.position / reach
    return {"number": seen["number"] / highest, "x": places[:, 0], "y": places[:, 1]}


def _cell(highest: int, seen: Seen) -> dict[str, np.ndarray]:
    return {"wall": seen.has_tag("wall"), "tile": seen.has_tag("tile"), "number": seen["number"] / highest}
