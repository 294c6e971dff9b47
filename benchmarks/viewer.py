"""The CPU time that the viewer takes to draw a frame with all panels and overlays, against 1/60 s.

Every frame is of a new step, with the mouse over the first panel so that a tooltip is drawn too.
A wrapped game's time includes its own `render`.
"""

import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from gridworld_sensors import registration
from gridworld_sensors.viewer.screen import Screen
from gridworld_sensors.viewer.sessions import open_session

FRAMES = 300
SIZES = [(1280, 720), (1920, 1080)]
BUDGET = 1000 / 60  # milliseconds


def frame_times(id: str, size: tuple[int, int]) -> list[float]:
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
    return times


def main() -> None:
    ids = registration.registered()
    ids.append(registration.resolve(Path(__file__).parents[1] / "envs" / "pymunk_game.py")[0])
    print("Milliseconds a frame: median (99th percentile)\n")
    print("| Environment |", " | ".join(f"{width}x{height}" for width, height in SIZES), "|")
    print("|---" * (len(SIZES) + 1) + "|")
    slowest = 0.0
    for id in ids:
        figures = [np.percentile(frame_times(id, size), (50, 99)) for size in SIZES]
        print(f"| {gym.spec(id).name} |", " | ".join(f"{a:.1f} ({b:.1f})" for a, b in figures), "|")
        slowest = max(slowest, *(median for median, _ in figures))
    print(f"\nThe slowest median is {slowest / BUDGET:.0%} of a sixtieth of a second.")


if __name__ == "__main__":
    main()
