"""Draw the pictures of sensors.md and imperfect-sensors.md from what the sensors return."""

import gymnasium as gym
import numpy as np
from panels import FLOOR, FONT, SIDE, cells, fitted, save
from PIL import Image, ImageDraw

import gridworld_sensors as gs

EXTENT = 14
COLORS = {"wall": (128, 132, 140), "food": (0, 158, 115), "poison": (213, 94, 0)}
TAGS = list(COLORS)
BODIES = [
    gs.Agent(position=(0, 0), angle=0),
    gs.Box(tag="wall", position=(-2, 2.5), size=(5, 0.8), angle=0.3),
    gs.Segment(tag="wall", start=(3.5, -1.5), end=(3.5, -5), radius=0.2),
    *(gs.Circle(tag="food", position=place) for place in [(1.9, 4.5), (-3, 5.5), (-3.5, -2.5), (5.5, -4.5)]),
    *(gs.Circle(tag="poison", position=place) for place in [(4.5, 1.2), (-0.5, -4.5)]),
]


def look(sensor):
    return gs.observe([sensor], BODIES)[sensor.name]


def scene(**settings):
    return fitted(look(gs.RenderSensor(shape=(SIDE, SIDE), extent=EXTENT, **settings)))


def grid(**settings):
    return cells(look(gs.GridSensor(shape=(EXTENT, EXTENT), tags=TAGS, **settings)), COLORS.values())


def rays(**settings):
    sensor, picture = (
        gs.RaySensor(tags=TAGS, rays_per_side=4, half_angle=1.75, length=6.5, **settings),
        scene(),
    )
    for angle, ray in zip(sensor.angles, look(sensor).reshape(len(sensor.angles), -1), strict=True):
        reach, middle = ray[-1] * sensor.length * SIDE / EXTENT, SIDE / 2
        end = middle - reach * np.sin(angle), middle - reach * np.cos(angle)
        color = "#484848" if ray[-2] else COLORS[TAGS[ray[:-2].argmax()]]
        ImageDraw.Draw(picture).line([(middle, middle), end], color, 2)
    return picture


def buffer(**settings):
    sensor, picture = (
        gs.BufferSensor(tags=TAGS[1:], range=7, **settings),
        Image.new("RGB", (SIDE, SIDE), FLOOR),
    )
    draw, rows = ImageDraw.Draw(picture), look(sensor)[:, :5]
    for line, row in enumerate([sensor.spec.channels[:5], *rows]):
        color = "white" if not line else COLORS[TAGS[1 + row[1:3].argmax()]] if row[0] else "gray"
        for right, value in zip((52, 88, 136, 176, 216), row, strict=True):
            draw.text(
                (right, 10 + 23 * line), f"{round(float(value), 2):g}" if line else value, color, FONT, "ra"
            )
    return picture


class Passing(gym.Env):
    """A ball of food passes behind a wall."""

    action_space = observation_space = gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self.x = 4.5
        return 0, {}

    def step(self, action):
        self.x -= 1.5
        return 0, 0.0, False, False, {}

    def bodies(self):
        return [*BODIES[:2], gs.Circle(tag="food", position=(self.x, 5))]


def film(sensor, steps):
    env = gs.SensorObservation(Passing(), [sensor], bodies=Passing.bodies)
    return [env.reset()[0][sensor.name]] + [env.step(0)[0][sensor.name] for _ in range(steps)]


def remembered(pixels, row):
    """The scene, with a ring where the buffer has the food."""
    picture, (x, y) = fitted(pixels), SIDE / 2 + row[2:4] * (7, -7) * SIDE / EXTENT
    ImageDraw.Draw(picture).circle((x, y), 12, outline="white", width=2)
    return picture


camera = fitted(look(gs.RenderSensor(shape=(56, 56), extent=EXTENT, grayscale=True))[..., 0])
save(
    "sensors.png",
    {
        "RaySensor, over the scene": rays(),
        "GridSensor": grid(),
        "BufferSensor": buffer(),
        "RenderSensor, grey": camera,
    },
)
save(
    "occlusion.png",
    {
        "the scene": scene(),
        "its grid": grid(),
        'occluders=["wall"]': grid(occluders=["wall"]),
        "a camera with them": scene(occluders=["wall"]),
    },
)
save(
    "fov.png",
    {"the scene": scene(), "a buffer, fov=2": buffer(fov=2), "a grid": grid(fov=2), "a camera": scene(fov=2)},
)
save(
    "noise.png",
    {"rays": rays(), "noise=0.1": rays(noise=0.1), "a camera": scene(), "noise=30": scene(noise=30)},
)
save(
    "dropout.png",
    {"a grid": grid(), "dropout=0.4": grid(dropout=0.4), "rays": rays(), "dropout=0.5": rays(dropout=0.5)},
)
now, late = (film(gs.RenderSensor(shape=(SIDE, SIDE), extent=EXTENT, delay=delay), 4) for delay in (0, 2))
save(
    "delay.png",
    {
        f"step {step}{note}": fitted(frames[step])
        for step in (1, 3)
        for note, frames in [("", now), (", delay=2", late)]
    },
)
rows = film(gs.BufferSensor(tags=["food"], range=7, occluders=["wall"], memory=4), 4)
save("memory.png", {f"step {k}: age {rows[k][0, -1]:g}": remembered(now[k], rows[k][0]) for k in range(1, 5)})
