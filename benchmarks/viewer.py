"""The CPU time that the viewer takes to draw a frame with all panels and overlays.

Every frame is of a new step, with the mouse over the first panel so that a tooltip is drawn too.
A wrapped game's time includes its own `render`.
"""

import argparse
import statistics
import time

import gymnasium as gym
from ours import ROOT
from races import game_names
from timing import Rows, wanted

import gridworld_sensors as gs
from gridworld_sensors.viewer.screen import Screen
from gridworld_sensors.viewer.sessions import open_session

FRAMES = 60
SIZES = [(1280, 720), (1920, 1080)]


def milliseconds(name: str, size: tuple[int, int]) -> float:
    id, _ = gs.resolve(ROOT / name if "/" in name else name)
    with gym.make(id, render_mode="rgb_array") as env:
        screen = Screen(open_session(env, "scripted", seed=0), size)
        screen.draw()
        assert len(screen.places) == len(screen.panels) + 1, "a panel does not fit"
        times = []
        for _ in range(FRAMES):
            screen.session.step()
            start = time.process_time()
            screen.draw(mouse=screen.places[0][1].center)
            times.append(1000 * (time.process_time() - start))
    return statistics.median(times)


def table(options: argparse.Namespace) -> Rows:
    yield "Window", "The fastest game", "The median game", "The slowest game"
    names = wanted([*game_names(), "envs/pymunk_game.py"], options)
    for size in SIZES:
        times = {name: milliseconds(name, size) for name in names}
        least, median = min(times.values()), statistics.median(times.values())
        slowest = max(times, key=times.get)
        yield f"{size[0]}x{size[1]}", f"{least:.1f}", f"{median:.1f}", f"{times[slowest]:.1f} ({slowest})"
