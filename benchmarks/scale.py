"""How time and memory grow with threads, worlds, bodies and maps, and how long starting takes."""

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
import timing
from timing import Contender, print_row, rates, seconds, verdict

import gridworld_sensors as gs

FOOD = "GridworldSensors/FoodCollector-v0"
NO_CAMERA = ["entities", "grid", "state"]
FIRST_STEP = f"import gymnasium as gym; env = gym.make('gridworld_sensors:{FOOD}'); env.reset(); env.step(1)"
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
    return ours.task("FoodCollector", 16, size=size, food=bodies * 5 // 8, poison=bodies * 3 // 8)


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


GROWTH = [  # the case, its maker, its two sizes, and the most that the larger may cost over the smaller
    ("worlds", partial(ours.task, "FoodCollector"), 400, 4000, 15),
    ("food and poison", food, 400, 4000, 15),
    ("colliding balls", gas, 400, 4000, 15),
    ("scripted agents", crowd, 100, 1000, 20),
    ("rows of a buffer", long_buffer, 1999, 19990, 20),
    ("balls, in small units", small_units, 300, 3000, 20),
    ("tiles of a maze", maze, 25**2, 79**2, 20),
]


def peak_memory(make: Callable[[int], Contender], size: int) -> int:
    tracemalloc.start()
    make(size).run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(make: Callable[[int], Contender], small: int, large: int, most: int, rounds: int) -> list[str]:
    pair = {"small": make(small), "large": make(large)}
    times = {size: pair[size].steps / rate for size, rate in rates(pair, rounds).items()}
    time = np.median(times["large"] / times["small"])
    memory = peak_memory(make, large) / peak_memory(make, small)
    return [f"{time:.1f}x the time, {memory:.1f}x the memory", verdict(f"{most}x", max(time, memory) <= most)]


def threads(rounds: int) -> list[str]:
    measured = rates({f"{n}": ours.task("FoodCollector", 4096, threads=n) for n in (1, 2)}, rounds)
    gain, rate = np.median(measured["2"] / measured["1"]), np.median(measured["2"])
    return [f"{gain:.2f}x one thread, {rate:,.0f} steps/s", verdict("1.5x", gain >= 1.5)]


def whole_process() -> list[str]:
    peak = int(subprocess.check_output([sys.executable, "-c", MEMORY])) * 1024 / 1e6
    return [f"{peak:.0f} MB at most, the whole process", verdict("500 MB", peak <= 500)]


def print_first_steps() -> None:
    with tempfile.TemporaryDirectory() as cache:
        command, settings = [sys.executable, "-c", FIRST_STEP], os.environ | {"NUMBA_CACHE_DIR": cache}
        for name, target in (("The first step ever", 30), ("The first step of a later process", 2)):
            wait = seconds(lambda: subprocess.run(command, env=settings, check=True, capture_output=True))
            print_row(name, f"{wait:.1f} s", verdict(f"{target} s", wait <= target))


def main() -> None:
    options = timing.parser(__doc__, rounds=3).parse_args()
    rows = {"`threads=2`, 4,096 worlds, no camera": partial(threads, options.rounds)}
    for case, make, small, large, most in GROWTH:
        rows[f"{small:,} to {large:,} {case}"] = partial(growth, make, small, large, most, options.rounds)
    rows["4,096 worlds, no camera"] = whole_process
    timing.print_head("Case", "Measured", "Target")
    for name, measure in rows.items():
        if timing.wanted(name, options):
            print_row(name, *measure())
    if timing.wanted("The first step", options):
        print_first_steps()


if __name__ == "__main__":
    main()
