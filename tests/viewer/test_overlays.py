"""The cone of a field of view, and the ghosts of a buffer's memory."""

import gymnasium as gym
import numpy as np
import pytest
from games import Slides
from viewing import Poked, Still

import gridworld_sensors as gs
from gridworld_sensors.drawing import theme

radii = gs.encoder(low=0, high=9)(lambda seen: {"area": seen.area})


def is_lit(app, x, y, reach=0):
    column, row = app.at(x, y)
    return (
        app.pixels()[row - reach : row + reach + 1, column - reach : column + reach + 1] != theme.FLOOR
    ).any()


@pytest.mark.parametrize("kind", ["buffer", "grid", "render"])
def test_a_cone_is_lit_ahead_and_not_behind(kind):
    tags = {} if kind == "render" else {"tags": ["food"]}
    app = Poked(gs.TaskEnv(Still, sensors=[{"kind": kind, "fov": 1.5, **tags}]))
    assert is_lit(app, -4.5, -2.5)
    assert not is_lit(app, 5.5, -2.5)
    assert not is_lit(app, -1.5, 5.5)


@pytest.mark.parametrize("encode", [None, radii])
def test_a_remembered_body_is_a_ring_where_it_was_seen(encode):
    me = gs.Circle(tag="me", position=(0, 0))
    slides = [[me, gs.Circle(tag="foe", position=(3, y), radius=1)] for y in (4, -7, -7, -7, -7)]
    sensor = gs.BufferSensor(tags=["foe"], range=6, memory=2, encode=encode)
    env = gs.SensorObservation(Slides(*slides), [sensor], bodies=Slides.bodies, arena=[(-9, -9), (9, 9)])
    app = Poked(env, "random")
    app.tap("n")
    assert is_lit(app, 4, 4, reach=5)
    assert not is_lit(app, 3.5, 4)
    app.tap("n", "n")
    assert not is_lit(app, 4, 4, reach=5)


def test_every_overlay_and_panel_takes_every_setting():
    flaws = {"tags": ["food", "poison"], "dropout": 0.2, "noise": 0.02}
    sensors = [
        gs.BufferSensor(name="late", delay=2, memory=9, fov=2, **flaws),
        gs.BufferSensor(encode=radii, memory=9, **flaws),
        gs.BufferSensor(name="both", encode=radii, delay=1, **flaws),
        gs.RaySensor(name="beams", encode=radii, stack=2, **flaws),
    ]
    app = Poked(gym.make("GridworldSensors/FoodCollector-v0", sensors=sensors), "scripted", (1920, 1080))
    app.tap(*"nnnn")
    assert app.panel("beams")[0].columns == ["food", "poison", "miss", "distance", "area"]
    reading = next(each for each in app.session.readings if each.name == "entities")
    assert len(reading.marks[0]) == np.count_nonzero(reading.values[:, 0])
