"""Draw docs/images/sensors.png and occlusion.png from what the sensors return."""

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


def rays():
    sensor, picture = gs.RaySensor(tags=TAGS, rays_per_side=4, half_angle=1.75, length=6.5), scene()
    for angle, ray in zip(sensor.angles, look(sensor).reshape(len(sensor.angles), -1), strict=True):
        reach, middle = ray[-1] * sensor.length * SIDE / EXTENT, SIDE / 2
        end = middle - reach * np.sin(angle), middle - reach * np.cos(angle)
        color = "#484848" if ray[-2] else COLORS[TAGS[ray[:-2].argmax()]]
        ImageDraw.Draw(picture).line([(middle, middle), end], color, 2)
    return picture


def buffer():
    sensor, picture = gs.BufferSensor(tags=TAGS[1:], range=7), Image.new("RGB", (SIDE, SIDE), FLOOR)
    draw, rows = ImageDraw.Draw(picture), look(sensor)[:, :5]
    for line, row in enumerate([sensor.spec.channels[:5], *rows]):
        color = "white" if not line else COLORS[TAGS[1 + row[1:3].argmax()]] if row[0] else "gray"
        for right, value in zip((52, 88, 136, 176, 216), row, strict=True):
            draw.text(
                (right, 10 + 23 * line), f"{round(float(value), 2):g}" if line else value, color, FONT, "ra"
            )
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
