"""Draw docs/images/games/: each task's script at play beside its camera, and the README's strip of games.

Arguments name the tasks to draw. With none, it draws all.
"""

import re
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

from gridworld_sensors.drawing.gif import write_gif

IMAGES = Path(__file__).parent.parent / "images/games"
HEIGHT, CAMERA, STRIP_HEIGHT, MARGIN = 256, 128, 144, 6
FRAMES = 80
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
    "KeyDoor": (0, {}),
}
STRIP = ["Soccer", "LaserCollector", "Hallway", "DungeonEscape", "Dodge"]


def film(name):
    """Pairs of the arena and the first agent's camera. An episode's last frame stays a moment."""
    seed, keywords = FILMS[name]
    id = f"gridworld_sensors:GridworldSensors/{name}-v0"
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


def fitted(picture, height, resampling=Image.Resampling.BOX):
    width = round(picture.shape[1] * height / picture.shape[0])
    return Image.fromarray(picture).resize((width, height), resampling)


def side_by_side(pictures):
    row = Image.new(
        "RGB", (sum(each.width + MARGIN for each in pictures) - MARGIN, pictures[0].height), "white"
    )
    left = 0
    for picture in pictures:
        row.paste(picture, (left, 0))
        left += picture.width + MARGIN
    return np.asarray(row)


IMAGES.mkdir(exist_ok=True)
films = {name: film(name) for name in sys.argv[1:] or FILMS}
for name, frames in films.items():
    rows = (
        side_by_side([fitted(arena, HEIGHT), fitted(camera, CAMERA, Image.Resampling.NEAREST)])
        for arena, camera in frames
    )
    slug = re.sub(r"(?<=.)([A-Z])", r"-\1", name).lower()
    write_gif(IMAGES / f"{slug}.gif", rows, fps=4 if name == "GridWorld" else 10)
if films.keys() >= set(STRIP):
    moments = zip(*(films[name] for name in STRIP), strict=True)
    strip = (side_by_side([fitted(arena, STRIP_HEIGHT) for arena, _ in moment]) for moment in moments)
    write_gif(IMAGES / "strip.gif", strip, fps=10)
