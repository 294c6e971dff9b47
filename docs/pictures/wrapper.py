"""Draw docs/images/wrapper-*.png, from the very environments that the examples in docs/wrapper.md make."""

import os
import re
from pathlib import Path

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

from gridworld_sensors.adapters.pettingzoo import ParallelSensorObservation

DOCS = Path(__file__).parent.parent
SIDE, MARGIN, CAPTION, FINE = 224, 8, 22, 3  # outlines are drawn FINE times as large, and shrunk
FONT, FLOOR, OBSERVER = ImageFont.load_default(13), (24, 24, 24), "white"
COLORS = [(150, 154, 162), (240, 228, 66), (213, 94, 0), (0, 200, 140)]  # in the order of a grid's tags


def outlined(frame, view, tags, arena):
    """The frame, dimmed, with each body's outline and the way that the observer faces."""
    picture = ImageEnhance.Brightness(fitted(frame, FINE * SIDE)).enhance(0.35)
    draw, world, (centre, (width, height)) = ImageDraw.Draw(picture), view.world, arena

    def pixels(points):
        offsets = np.asarray(points) - centre
        x, y = (offsets.real / width + 0.5) * picture.width, (0.5 - offsets.imag / height) * picture.height
        return list(zip(x, y, strict=True))

    forms, corners = world.shapes_of(0)
    for body, form in zip(world.records[0], forms, strict=True):
        core = body.position + corners["point"][form.first : form.last] * np.exp(1j * body.angle)
        solid = shapely.MultiPoint(np.c_[core.real, core.imag]).convex_hull.buffer(form.radius + 1e-6)
        tag = world.tags[body.tag]
        color = COLORS[tags.index(tag)] if tag in tags else OBSERVER
        draw.line(pixels(np.array(solid.exterior.coords) @ [1, 1j]), color, 4)
    eye = complex(*view.position[0])
    draw.line(pixels([eye, eye + 0.1j * height * np.exp(1j * view.angle[0])]), OBSERVER, 5)
    return picture.reduce(FINE)


def fitted(frame, height):
    size = round(height * frame.shape[1] / frame.shape[0]), height
    return Image.fromarray(frame).resize(size, Image.Resampling.LANCZOS)


def cells(grid):
    palette = np.array([*COLORS, FLOOR], np.uint8)
    picture = Image.fromarray(palette[np.where(grid.any(axis=-1), grid.argmax(axis=-1), -1)])
    picture = picture.resize((SIDE, SIDE), Image.Resampling.NEAREST)
    draw = ImageDraw.Draw(picture)
    for at in range(0, SIDE, SIDE // len(grid)):
        draw.line([(at, 0), (at, SIDE)], "#404040")
        draw.line([(0, at), (SIDE, at)], "#404040")
    return picture


def save(name, env, observation, view, sensor, arena=None):
    frame = env.render()
    panels = {
        "the game": fitted(frame, SIDE),
        "its bodies": outlined(frame, view, sensor.tags, arena or view.world.arena),
        "grid: " + ", ".join(sensor.tags): cells(observation["grid"]),
    }
    width = sum(panel.width + MARGIN for panel in panels.values()) - MARGIN
    picture, left = Image.new("RGB", (width, SIDE + CAPTION), "white"), 0
    for caption, panel in panels.items():
        picture.paste(panel, (left, 0))
        ImageDraw.Draw(picture).text((left + panel.width / 2, SIDE + 4), caption, "black", FONT, "ma")
        left += panel.width + MARGIN
    picture.save(DOCS / "images" / f"wrapper-{name}.png", optimize=True)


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
    save("box2d", *played(made["walker"], 170, lambda seen: gait.step_heuristic(seen["observation"])))
    save("pymunk", *played(coins, 12, lambda seen: coins.unwrapped.scripted_action()))
    walk = iter([2, 1, 2, 2, 1, 2, 2])
    save("tiles", *played(made["door_key"], 7, lambda seen: next(walk), seed=3))
    save("sprites", *played(cave, 12, lambda seen: cave.unwrapped.scripted_action()))
    moment = played(tag, 1, lambda seen: dict.fromkeys(seen, 0), seed=2)
    side = 2 * abs(tag.views["agent_0"].world.position).max() / 0.9  # mpe2 zooms to fit its bodies
    save("pettingzoo", *moment, arena=(0j, (side, side)))


if __name__ == "__main__":
    main()
