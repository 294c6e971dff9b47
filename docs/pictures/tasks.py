"""Draw docs/images/games/: each task's script at play beside its camera, and the README's strip of games.

Arguments name the tasks to draw. With none, it draws all.
"""

import re
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from panels import fitted, side_by_side
from PIL import Image

from gridworld_sensors.drawing.gif import write_gif

IMAGES = Path(__file__).parent.parent / "images/games"
HEIGHT, CAMERA, STRIP_HEIGHT, MARGIN = 256, 128, 144, 6
FRAMES, SMOOTH = 80, Image.Resampling.BOX
FILMS = {  # seed, keywords
    "FoodCollector": (0, {}),
    "Tag": (1, {}),
    "PushBlock": (0, {"agents": 3, "boxes": 2, "heavy": 1}),
    "Sorter": (0, {"fewest": 6}),
    "GridWorld": (0, {"walls": 10}),
    "Soccer": (0, {}),
    "LaserCollector": (0, {}),
    "Hallway": (0, {}),
    "DungeonEscape": (0, {}),
    "Dodge": (0, {}),
    "Race": (0, {}),
    "HideAndSeek": (0, {"head_start": 30}),
    "Commons": (0, {}),
    "KeyDoor": (0, {}),
}
STRIP = ["Soccer", "LaserCollector", "Hallway", "DungeonEscape", "Dodge"]


def film(name):
    """Pairs of the arena and the first agent's camera. An episode's last frame stays a moment."""
    seed, keywords = FILMS[name]
    id = f"gridworld_sensors:GridworldSensors/{name}"
    env = gym.make(id, render_mode="rgb_array", sensors=["camera"], **keywords)
    (observation, _), ended, frames = env.reset(seed=seed), False, []
    while len(frames) < FRAMES:
        frames += [(env.render(), observation["camera"][..., -3:])] * (5 if ended else 1)
        if ended:
            (observation, _), ended = env.reset(), False
        else:
            observation, _, terminated, truncated, _ = env.step(env.unwrapped.scripted_action())
            ended = terminated or truncated
    return frames[:FRAMES]


def row(pictures):
    return np.asarray(side_by_side(pictures, MARGIN))


IMAGES.mkdir(exist_ok=True)
films = {name: film(name) for name in sys.argv[1:] or FILMS}
for name, frames in films.items():
    rows = (row([fitted(arena, HEIGHT, SMOOTH), fitted(camera, CAMERA)]) for arena, camera in frames)
    slug = re.sub(r"(?<=.)([A-Z])", r"-\1", name).lower()
    write_gif(IMAGES / f"{slug}.gif", rows, fps=4 if name == "GridWorld" else 10)
if films.keys() >= set(STRIP):
    moments = zip(*(films[name] for name in STRIP), strict=True)
    strip = (row([fitted(arena, STRIP_HEIGHT, SMOOTH) for arena, _ in moment]) for moment in moments)
    write_gif(IMAGES / "strip.gif", strip, fps=10)
