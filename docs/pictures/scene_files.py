"""Draw docs/images/scene-files.png: the scene files in envs/."""

from pathlib import Path

import gymnasium as gym
from panels import IMAGES, side_by_side
from PIL import Image

ID = "gridworld_sensors:GridworldSensors/Scene-v0"
ROOT = Path(__file__).parents[2]
HEIGHT, GAP = 170, 10

panels = []
for name in ("orchard", "maze", "lava", "frozen_lake", "warehouse"):
    with gym.make(ID, path=ROOT / f"envs/{name}.toml", render_mode="rgb_array") as env:
        env.reset(seed=0)
        picture = Image.fromarray(env.render())
    panels.append(picture.resize((picture.width * HEIGHT // picture.height, HEIGHT), Image.Resampling.BOX))
side_by_side(panels, GAP).save(IMAGES / "scene-files.png", optimize=True)
