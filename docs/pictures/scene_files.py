"""Draw docs/images/scene-files.png: the scene files in envs/."""

from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

ID = "gridworld_sensors:GridworldSensors/Scene-v0"
ROOT = Path(__file__).parents[2]
HEIGHT, GAP = 170, 10

panels = []
for name in ("orchard", "maze", "lava", "frozen_lake", "warehouse"):
    with gym.make(ID, path=ROOT / f"envs/{name}.toml", render_mode="rgb_array") as env:
        env.reset(seed=0)
        picture = Image.fromarray(env.render())
    small = picture.resize((picture.width * HEIGHT // picture.height, HEIGHT), Image.Resampling.BOX)
    panels += [np.asarray(small), np.full((HEIGHT, GAP, 3), 255, np.uint8)]
Image.fromarray(np.hstack(panels[:-1])).save(ROOT / "docs/images/scene-files.png", optimize=True)
