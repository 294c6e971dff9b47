"""How time and memory grow with threads, worlds and bodies, and how long starting takes."""

import math
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable

import gymnasium as gym
import numpy as np
import peers
from peers import FOOD, NO_CAMERA, Contender
from speed import rates, seconds

import gridworld_sensors as gs

FIRST_STEP = f"import gymnasium as gym; env = gym.make('gridworld_sensors:{FOOD}'); env.reset(); env.step(1)"
MEMORY = f"""
import gymnasium as gym
envs = gym.make_vec("gridworld_sensors:{FOOD}", 4096, sensors={NO_CAMERA})
envs.reset(seed=0)
for _ in range(310):
    observations = envs.step(envs.action_space.sample())
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


class Gas(gs.Task):
    """The hard case for a broad phase: every body moves and collides."""

    sensors = (gs.GridSensor(tags=["ball"]), gs.BufferSensor(tags=["ball"]))

    def __init__(self, size: float, bodies: int) -> None:
        balls = gs.Circle(tag="ball", count=bodies, mass=1, bounce=1)
        self.scene = gs.Scene(size=(size, size), bodies=[gs.Agent(), balls])

    def reset(self, world: gs.World, rng: np.random.Generator) -> None:
        world.group("ball").velocity = rng.normal(0, 2, (world.group("ball").count, 2))

    def step(self, world: gs.World) -> gs.Outcome:
        return gs.Outcome()


def crowded(bodies: int, moving: bool) -> Contender:
    """At FoodCollector's density of one body in 40 square units."""
    size = math.sqrt(40 * bodies)
    if not moving:
        return peers.food(16, size=size, food=bodies * 5 // 8, poison=bodies * 3 // 8, sensors=NO_CAMERA)
    envs = gym.make_vec("Gas-v0", 1, size=size, bodies=bodies)
    return peers.batch(envs, envs.reset(seed=0)[0], peers.drawn(9, 101, 1))


def peak_memory(make: Callable[[], Contender]) -> int:
    tracemalloc.start()
    make().run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(name: str, small: Callable[[], Contender], large: Callable[[], Contender]) -> None:
    pair = {"small": small(), "large": large()}
    times = {size: pair[size].steps / rate for size, rate in rates(pair, 3).items()}
    time, memory = np.median(times["large"] / times["small"]), peak_memory(large) / peak_memory(small)
    print(f"| {name} | {time:.1f}x the time, {memory:.1f}x the memory | 15x |")


def main() -> None:
    gs.register("Gas-v0", Gas, max_episode_steps=100)
    print("| Case | Measured | Target |", "|---|---|---|", sep="\n")
    measured = rates({f"{n}": peers.food(4096, sensors=NO_CAMERA, threads=n) for n in (1, 2)}, 3)
    gain, rate = np.median(measured["2"] / measured["1"]), np.median(measured["2"])
    print(f"| `threads=2`, 4,096 worlds, no camera | {gain:.2f}x one thread, {rate:,.0f} steps/s | 1.5x |")
    growth("400 to 4,000 worlds", *(lambda n=n: peers.food(n, sensors=NO_CAMERA) for n in (400, 4000)))
    for moving, kind in ((False, "food and poison"), (True, "colliding balls")):
        growth(f"400 to 4,000 {kind}", *(lambda n=n, m=moving: crowded(n, m) for n in (400, 4000)))
    peak = int(subprocess.check_output([sys.executable, "-c", MEMORY])) * 1024
    print(f"| 4,096 worlds, no camera | {peak / 1e6:.0f} MB at most, the whole process | 500 MB |")
    with tempfile.TemporaryDirectory() as cache:
        command, settings = [sys.executable, "-c", FIRST_STEP], os.environ | {"NUMBA_CACHE_DIR": cache}
        for name, target in (("The first step ever", 30), ("The first step of a later process", 2)):
            wait = seconds(lambda: subprocess.run(command, env=settings, check=True, capture_output=True))
            print(f"| {name} | {wait:.1f} s | {target} s |")


if __name__ == "__main__":
    main()
