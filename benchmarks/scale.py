"""How time and memory grow with threads, worlds, bodies and maps, and how long starting takes."""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial

import gymnasium as gym
import numpy as np
import ours
from timing import Contender, Rows, race, seconds, wanted

import gridworld_sensors as gs

FOOD = "GridworldSensors/FoodCollector-v0"
NO_CAMERA = ["entities", "grid", "state"]
FIRST_STEP = f"import gymnasium as gym; env = gym.make('gridworld_sensors:{FOOD}'); env.reset()"
FIRST_STEP += "; env.step(1)" * 3
EDIT = "from gridworld_sensors.games.food_collector import FoodCollector as Game; step = Game.step; "
EDIT += "Game.step = lambda self, world: step(self, world); "
MEMORY = f"""
import gymnasium as gym
envs = gym.make_vec("gridworld_sensors:{FOOD}", 4096, sensors={NO_CAMERA})
envs.reset(seed=0)
for _ in range(310):
    observations = envs.step(envs.action_space.sample())
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


class Idle(gs.Task):
    """A scene and its sensors, with no rules."""

    def __init__(self, scene: gs.Scene, seen_by: list[gs.Sensor]) -> None:
        self.scene, self.sensors = scene, seen_by

    def step(self, world: gs.World) -> gs.Outcome:
        return gs.Outcome()


class Gas(Idle):
    def reset(self, world: gs.World, rng: np.random.Generator) -> None:
        world.group("ball").velocity = rng.normal(0, 2, (world.group("ball").count, 2))


class Maze(Idle):
    def reset(self, world: gs.World, rng: np.random.Generator) -> None:
        world.set_map(gs.random_maze(self.scene.tiles, rng))


def playing(kind: type[Idle], scene: gs.Scene, sensors: list[gs.Sensor], worlds: int = 1) -> Contender:
    """Episodes of 100 steps."""
    if (id := f"{kind.__name__}-v0") not in gym.registry:
        gs.register(id, kind, max_episode_steps=100)
    return ours.episode(gym.make_vec(id, worlds, scene=scene, seen_by=sensors), 100)


def food(bodies: int) -> Contender:
    """At FoodCollector's density of one body in 40 square units."""
    size = math.sqrt(40 * bodies)
    return ours.batch("FoodCollector", 16, size=size, food=bodies * 5 // 8, poison=bodies * 3 // 8)


def gas(bodies: int) -> Contender:
    """The hard case for a broad phase: every body moves and collides."""
    size, balls = math.sqrt(40 * bodies), gs.Circle(tag="ball", count=bodies, mass=1, bounce=1)
    scene = gs.Scene(size=(size, size), bodies=[gs.Agent(), balls])
    return playing(Gas, scene, [gs.GridSensor(tags=["ball"]), gs.BufferSensor(tags=["ball"])])


def crowd(agents: int) -> Contender:
    """The script plays all of them but one, and there is as much food, and poison, as there are agents."""
    keywords = {"agents": agents, "food": agents, "poison": agents, "size": 8 * math.sqrt(agents)}
    return ours.episode(gym.make_vec(FOOD, 4, sensors=["state"], max_episode_steps=20, **keywords), 20)


def long_buffer(bodies: int) -> Contender:
    size = 4 * math.sqrt(bodies)
    scene = gs.Scene(size=(size, size), bodies=[gs.Agent(), gs.Circle(tag="ball", count=bodies)])
    return playing(Idle, scene, [gs.BufferSensor(tags=["ball"], capacity=bodies, range=1e4)])


def small_units(bodies: int) -> Contender:
    """Slow balls, each of which `max_speed` would carry across the arena in a step."""
    size = math.sqrt(bodies) / 25
    balls = gs.Circle(tag="ball", radius=0.005, clearance=0.001, mass=1, count=bodies, velocity=(0.01, 0.01))
    scene = gs.Scene(size=(size, size), bodies=[gs.Agent(radius=0.01), balls])
    return playing(Idle, scene, [gs.VectorSensor()])


def maze(tiles: int) -> Contender:
    """A new maze in each episode, whose walls block the grid's sight."""
    side = round(math.sqrt(tiles))
    scene = gs.Scene(tiles=(side, side), bodies=[gs.Agent()])
    return playing(Maze, scene, [gs.GridSensor(tags=["wall"], occluders=["wall"])], worlds=16)


GROWTH = [  # the case, its maker, and its two sizes
    ("worlds", partial(ours.batch, "FoodCollector"), 400, 4000),
    ("food and poison", food, 400, 4000),
    ("colliding balls", gas, 400, 4000),
    ("scripted agents", crowd, 100, 1000),
    ("rows of a buffer", long_buffer, 1999, 19990),
    ("balls, in small units", small_units, 300, 3000),
    ("tiles of a maze", maze, 25**2, 79**2),
]


def peak_memory(make: Callable[[int], Contender], size: int) -> int:
    tracemalloc.start()
    make(size).run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(make: Callable[[int], Contender], small: int, large: int, rounds: int) -> str:
    few, many = make(small), make(large)
    time = race(few, many, rounds).ratio * many.steps / few.steps
    return f"{time:.1f}x the time, {peak_memory(make, large) / peak_memory(make, small):.1f}x the memory"


def threads(rounds: int) -> str:
    finish = race(*(ours.batch("FoodCollector", 4096, threads=count) for count in (2, 1)), rounds)
    return f"{finish.ratio:.2f}x the rate of one thread"


def whole_process() -> str:
    peak = int(subprocess.check_output([sys.executable, "-c", MEMORY])) * 1024 / 1e6
    return f"{peak:.0f} MB at most, for the whole process"


def table(options: argparse.Namespace) -> Rows:
    rows = {"4,096 worlds with `threads=2`": partial(threads, options.rounds), "4,096 worlds": whole_process}
    for case, make, small, large in GROWTH:
        rows[f"{small:,} to {large:,} {case}"] = partial(growth, make, small, large, options.rounds)
    yield "Case", "Measured"
    for name in wanted(rows, options):
        yield name, rows[name]()


def first_steps(options: argparse.Namespace) -> Rows:
    """Each row needs the cache that the first one fills, so none can be left out."""
    programs = {
        "ever": FIRST_STEP,
        "of a later process": FIRST_STEP,
        "after an edit to `step`": EDIT + FIRST_STEP,
    }
    yield "The first step", "Seconds"
    with tempfile.TemporaryDirectory() as cache:
        run = partial(subprocess.run, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
        for name, program in programs.items():
            yield name, f"{seconds(partial(run, [sys.executable, '-c', program])):.1f}"
