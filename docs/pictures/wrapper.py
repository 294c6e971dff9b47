"""Draw docs/images/wrapper-*.png, from the very environments that the examples in docs/wrapper.md make."""

import os
import re
from pathlib import Path

import numpy as np
import shapely
from panels import SIDE, cells, fitted, save
from PIL import Image, ImageDraw, ImageEnhance

from gridworld_sensors.adapters.pettingzoo import ParallelSensorObservation

DOCS = Path(__file__).parent.parent
FINE = 3  # outlines are drawn so many times as large, and shrunk
OBSERVER, SMOOTH = "white", Image.Resampling.LANCZOS
COLORS = [(150, 154, 162), (240, 228, 66), (213, 94, 0), (0, 200, 140)]  # in the order of a grid's tags


def outlined(frame, view, tags, arena):
    """The frame, dimmed, with each body's outline and the way that the observer faces."""
    picture = ImageEnhance.Brightness(fitted(frame, FINE * SIDE, SMOOTH)).enhance(0.35)
    draw, world, (centre, (width, height)) = ImageDraw.Draw(picture), view.world, arena

    def pixels(points):
        offsets = np.asarray(points) - centre
        x, y = (offsets.real / width + 0.5) * picture.width, (0.5 - offsets.imag / height) * picture.height
        return list(zip(x, y, strict=True))

    hulls, corners = world.shapes_of(0)
    for body, hull in zip(world.records[0], hulls, strict=True):
        core = body.position + corners["point"][hull.first : hull.last] * np.exp(1j * body.angle)
        solid = shapely.MultiPoint(np.c_[core.real, core.imag]).convex_hull.buffer(hull.radius + 1e-6)
        tag = world.tags[body.tag]
        color = COLORS[tags.index(tag)] if tag in tags else OBSERVER
        draw.line(pixels(np.array(solid.exterior.coords) @ [1, 1j]), color, 4)
    observer = complex(*view.position[0])
    draw.line(pixels([observer, observer + 0.1j * height * np.exp(1j * view.angle[0])]), OBSERVER, 5)
    return picture.reduce(FINE)


def draw_game(name, env, observation, view, sensor, arena=None):
    frame = env.render()
    panels = {
        "the game": fitted(frame, SIDE, SMOOTH),
        "its bodies": outlined(frame, view, sensor.tags, arena or view.world.arena),
        "grid: " + ", ".join(sensor.tags): cells(observation["grid"], COLORS),
    }
    save(f"wrapper-{name}.png", panels)


def played(env, steps, decide, seed=0):
    observation = env.reset(seed=seed)[0]
    for _ in range(steps):
        observation = env.step(decide(observation))[0]
    if isinstance(env, ParallelSensorObservation):
        return env, observation["agent_0"], env.views["agent_0"], env.sensors["agent_0"]["grid"]
    return env, observation, env.view, env.sensors["grid"]


def main():
    from gymnasium.envs.box2d.bipedal_walker import BipedalWalkerHeuristics

    os.chdir(DOCS.parent)
    made = {}
    for example in re.findall(
        r"^```python\n(.*?)^```", (DOCS / "wrapper.md").read_text("utf-8"), re.S | re.M
    ):
        exec(example, made)
    gait, coins, cave, tag = BipedalWalkerHeuristics(), made["coins"], made["cave"], made["tag"]
    draw_game("box2d", *played(made["walker"], 170, lambda seen: gait.step_heuristic(seen["observation"])))
    draw_game("pymunk", *played(coins, 12, lambda seen: coins.unwrapped.scripted_action()))
    walk = iter([2, 1, 2, 2, 1, 2, 2])
    draw_game("tiles", *played(made["door_key"], 7, lambda seen: next(walk), seed=3))
    draw_game("sprites", *played(cave, 12, lambda seen: cave.unwrapped.scripted_action()))
    moment = played(tag, 1, lambda seen: dict.fromkeys(seen, 0), seed=2)
    side = 2 * abs(tag.views["agent_0"].world.position).max() / 0.9  # mpe2 zooms to fit its bodies
    draw_game("pettingzoo", *moment, arena=(0j, (side, side)))


if __name__ == "__main__":
    main()
