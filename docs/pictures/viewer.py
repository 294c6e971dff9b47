"""Draw docs/images/viewer.gif, the viewer on FoodCollector, and viewer-hover.png, on a wrapped game."""

from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image, ImageSequence

import gridworld_sensors as gs
from gridworld_sensors import registration
from gridworld_sensors.drawing.scoreboard import pixels_of
from gridworld_sensors.viewer.screen import Screen
from gridworld_sensors.viewer.sessions import open_session

ROOT = Path(__file__).parents[2]
IMAGES = ROOT / "docs" / "images"

env = gym.make("GridworldSensors/FoodCollector-v0")
path = gs.record(env, IMAGES / "viewer.gif", steps=38, seed=69, size=(960, 560))

# One small palette for all frames brings the file under a megabyte.
with Image.open(path) as gif:
    frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(gif)]
palette = Image.fromarray(np.vstack(frames[::6])).quantize(56, Image.Quantize.FASTOCTREE)
first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
first.save(path, save_all=True, append_images=rest, duration=100, loop=0)

session = open_session(gym.make(registration.resolve(ROOT / "envs" / "pymunk_game.py")[0]), "scripted", 0)
for _ in range(25):
    session.step()
screen = Screen(session, (1100, 720))
screen.draw()
rays = next(rect for panel, rect in screen.places if panel.name == "rays")
screen.draw(mouse=(rays.left + 60, rays.top + 6 * screen.canvas.line))
Image.fromarray(pixels_of(screen.surface)).quantize(255, Image.Quantize.FASTOCTREE).save(
    IMAGES / "viewer-hover.png"
)
