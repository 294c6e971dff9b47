"""Draw docs/images/task-*.png: each task's arena, beside its first agent's camera."""

from pathlib import Path

import gymnasium as gym
from PIL import Image

IMAGES = Path(__file__).parent.parent / "images"
SIDE, MARGIN = 256, 8
SHOTS = {  # seed, scripted steps, keywords
    "FoodCollector": (0, 10, {}),
    "Tag": (1, 12, {}),
    "PushBlock": (0, 30, {"agents": 3, "boxes": 2, "heavy": 1}),
    "Sorter": (0, 6, {"fewest": 6}),
    "GridWorld": (0, 0, {"walls": 10}),
}

for name, (seed, steps, keywords) in SHOTS.items():
    env = gym.make(f"gridworld_sensors:GridworldSensors/{name}-v0", render_mode="rgb_array", **keywords)
    observation, _ = env.reset(seed=seed)
    for _ in range(steps):
        observation, *_ = env.step(env.unwrapped.scripted_action())
    picture = Image.new("RGB", (2 * SIDE + MARGIN, SIDE), "white")
    picture.paste(Image.fromarray(env.render()).resize((SIDE, SIDE), Image.Resampling.BOX))
    camera = Image.fromarray(observation["camera"]).resize((SIDE, SIDE), Image.Resampling.NEAREST)
    picture.paste(camera, (SIDE + MARGIN, 0))
    picture.save(IMAGES / f"task-{name.lower()}.png", optimize=True)
