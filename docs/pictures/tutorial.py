"""Draw docs/images/tutorial/ from the tutorial's own code.

Its argument is the folder of the tutorial's training run, such as runs/Balloons.
"""

import re
import sys
from pathlib import Path

import gymnasium as gym
from PIL import Image

import gridworld_sensors as gs

DOCS = Path(__file__).parents[1]
IMAGES, RUN = DOCS / "images" / "tutorial", Path(sys.argv[1])


def shrink(source, name):
    with Image.open(source) as picture:
        picture.convert("RGB").quantize(255, Image.Quantize.FASTOCTREE).save(IMAGES / name, optimize=True)


def still(env, name, telling):
    """Save the viewer's picture at the first step of scripted play whose world is `telling`."""
    env.reset(seed=0)
    while not telling(env.unwrapped.world):
        env.step(env.unwrapped.scripted_action())
    steps = int(env.unwrapped.world.steps[0])
    shrink(gs.record(env, IMAGES / name, steps=steps, seed=0, size=(1100, 640)), name)


def in_the_open(world):
    return abs(world.agents.position).max() < 10 and world.nearest("agent", ["food", "poison"]).distance > 3


look, change, game = re.findall(r"^```python\n(.*?)^```", (DOCS / "tutorial.md").read_text(), re.S | re.M)
session = {"__name__": "tutorial"}
IMAGES.mkdir(exist_ok=True)
for code, name in (look, "look.png"), (change, "change.png"):
    exec(code, session)
    still(session["env"], name, in_the_open)

exec(game, session)
balloons = gym.make("Balloons-v0")
still(balloons, "game.png", lambda world: world.group("dart").alive.sum() == 2)

shrink(RUN / "curve.png", "curve.png")
gs.record(
    balloons, IMAGES / "trained.gif", RUN / "model.zip", steps=80, seed=0, world_only=True, size=(400, 400)
)
