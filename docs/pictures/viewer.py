"""Draw docs/images/viewer.gif, of FoodCollector, and viewer-soccer.png and viewer-hover.png."""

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


def hovering(env, name, panel, row, steps, seed, size):
    """Save the viewer's picture with the mouse over a row of a table."""
    screen = Screen(open_session(env, "scripted", seed), size)
    for _ in range(steps):
        screen.session.step()
    screen.draw()
    card = next(rect for each, rect in screen.places if each.name == panel)
    surface = screen.draw(mouse=(card.left + 60, card.top + (row + 3) * screen.canvas.line))
    Image.fromarray(pixels_of(surface)).quantize(255, Image.Quantize.FASTOCTREE).save(IMAGES / name)


hovering(gym.make("GridworldSensors/Soccer-v0"), "viewer-soccer.png", "entities", 1, 14, 1, (1280, 680))
game = gym.make(registration.resolve(ROOT / "envs" / "pymunk_game.py")[0], render_mode="rgb_array")
hovering(game, "viewer-hover.png", "rays", 3, 25, 0, (1100, 720))
