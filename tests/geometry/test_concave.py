"""A concave polygon is one body, to sensors, physics, placement and rules."""

import math
from dataclasses import replace

import numpy as np
import oracles
import pygame
import pytest
import shapely
from oracles import ME, TAGS
from worlds import begun, made, run

import gridworld_sensors as gs
from gridworld_sensors.drawing.viewport import Viewport
from gridworld_sensors.geometry.polygons import convex_parts
from gridworld_sensors.sensors.camera.camera import FLOOR

CUP = [(-3, -2), (3, -2), (3, 3), (2, 3), (2, -1), (-2, -1), (-2, 3), (-3, 3)]


def outline(rng, size=3.0):
    """A star, or the rim of some squares, whose corners line up."""
    if rng.random() < 0.5:
        count = rng.integers(5, 14)
        angles = (np.arange(count) + rng.uniform(0, 0.8, count)) * math.tau / count
        return size * rng.uniform(0.25, 1, (count, 1)) * np.c_[np.cos(angles), np.sin(angles)]
    walk = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])[rng.integers(4, size=14)].cumsum(axis=0)
    rim = shapely.union_all([shapely.box(x, y, x + 1, y + 1) for x, y in walk - walk[7]]).simplify(0).exterior
    return oracles.turned(rim.coords, rng.choice([0, 0.3])) * size / rng.uniform(2.8, 3.2)


def concave_scene(rng, count=6, spread=5):
    bodies = oracles.scene(rng, count=3)
    for _ in range(count):
        details = {"position": rng.uniform(-spread, spread, 2), "angle": rng.uniform(-4, 4)}
        tag, radius = str(rng.choice(TAGS)), rng.choice([0, 0.2])
        bodies.append(gs.Polygon(tag=tag, vertices=outline(rng), radius=radius, **details))
    return bodies


def gaps(world, slot, bodies):
    """From the body in a slot to each other, by Shapely. An overlap counts by the root of its area."""
    poses = zip(bodies, world.position[0], world.angle[0], strict=True)
    solids = [oracles.solid(replace(body, position=at, angle=angle)) for body, at, angle in poses]
    ours = solids.pop(slot)
    return [
        ours.core.distance(its.core) - ours.radius - its.radius - ours.core.intersection(its.core).area ** 0.5
        for its in solids
    ]


def test_the_parts_are_convex_and_tile_the_outline():
    rng, turns = np.random.default_rng(0), np.linspace(0, 20, 128)
    spiral = np.r_[(turns + 1) * np.exp(1j * turns), ((turns + 4) * np.exp(1j * turns))[::-1]]
    for vertices in [*(outline(rng) for _ in range(60)), np.c_[spiral.real, spiral.imag]]:
        core, whole = gs.Polygon(tag="a", vertices=vertices).outline.core, shapely.Polygon(vertices)
        parts = [shapely.Polygon([(p.real, p.imag) for p in part]) for part in convex_parts(core)]
        assert sum(part.convex_hull.area for part in parts) == pytest.approx(whole.area)
        assert all(whole.buffer(1e-9).contains(part) and part.area > 1e-6 for part in parts)


def test_exactly_the_outlines_that_cross_or_touch_themselves_are_refused():
    rng = np.random.default_rng(0)
    for vertices in rng.integers(5, size=(300, 5, 2)).tolist():
        if shapely.Polygon(vertices).is_valid:
            gs.Polygon(tag="a", vertices=vertices)
        else:
            with pytest.raises(ValueError, match=r"crosses or touches itself|not in one line"):
                gs.Polygon(tag="a", vertices=vertices)


@pytest.mark.parametrize("seed", range(6))
def test_sensors_match_their_oracles(seed):
    rng, occluders = np.random.default_rng(seed), TAGS[: seed % 2]
    bodies = [replace(body, color=rng.integers(256, size=3)) for body in concave_scene(rng)]
    rays = gs.RaySensor(tags=TAGS[seed % 3 :], within=TAGS[: seed % 3], rays_per_side=5, half_angle=3)
    encode = ["one_hot", "count"][seed % 3 > 0]
    grid = gs.GridSensor(tags=TAGS, shape=(11, 9), cell_size=0.9, encode=encode, occluders=occluders)
    buffer = gs.BufferSensor(tags=TAGS, capacity=12, range=7, occluders=occluders)
    camera = gs.RenderSensor(shape=(90, 110), extent=[14, 4][seed % 2])
    seen = gs.observe([rays, grid, buffer, camera], bodies)
    np.testing.assert_allclose(seen["rays"], oracles.rays(rays, bodies), atol=1e-5)
    np.testing.assert_array_equal(seen["grid"], oracles.grid(grid, bodies))
    np.testing.assert_allclose(seen["entities"], oracles.buffer(buffer, bodies), atol=1e-6)
    colors, sure = oracles.picture(camera, bodies, FLOOR)
    np.testing.assert_array_equal(seen["camera"][sure], colors[sure])


def test_a_thick_ray_that_leaves_one_side_of_a_cup_meets_the_other():
    cup, sensor = gs.Polygon(tag="a", vertices=CUP, position=(1.8, 0)), gs.RaySensor(radius=0.5, length=10)
    seen = gs.observe([replace(sensor, angles=[-math.pi / 2])], [ME, cup])["rays"]
    assert seen[-1] == pytest.approx(0.33)


def test_an_agent_enters_a_cup_stops_at_its_bottom_and_touches_it_once():
    agent = gs.Agent(position=(1.4, 5), angle=math.pi + 0.1)
    world = run(begun([agent, gs.Polygon(tag="cup", vertices=CUP, position=(0, 0))]), 40, (1, 0))
    assert world.position[0, 0] == pytest.approx([1.5, -0.5], abs=0.01)
    assert world.touched("agent", "cup", count=True).tolist() == [[1]]


def test_a_concave_trigger_is_not_touched_from_its_notch():
    cup = gs.Polygon(tag="cup", vertices=CUP, position=(0, 0), kind="trigger")
    world = run(begun([gs.Agent(position=(0, 1)), gs.Agent(position=(2.5, 0)), cup]), 1)
    assert world.touched("agent", "cup").tolist() == [[False, True]]


@pytest.mark.parametrize("seed", range(4))
def test_concave_bodies_are_placed_clear_and_collide_without_sinking_in(seed):
    rng = np.random.default_rng(seed)
    bodies = [gs.Agent(), gs.Polygon(tag="cup", vertices=CUP, position=(0, 0))]
    for _ in range(5):
        motion = {"velocity": rng.uniform(-7, 7, 2), "spin": rng.uniform(-3, 3), "bounce": 0.8}
        bodies.append(gs.Polygon(tag="rock", vertices=outline(rng, 1.5), mass=1, angle=None, **motion))
    world, touched = begun(bodies, seed=seed, size=(14, 14)), False
    bodies += world.scene._walls()
    assert all(min(gaps(world, slot, bodies)[:6]) >= 0.1 - 1e-9 for slot in range(2, 7))
    for _ in range(12):
        touched |= run(world, 3).touched("rock", "rock").any()
        assert min(gaps(world, rng.integers(2, 7), bodies)) > -0.15
    assert touched


def test_a_body_is_placed_in_a_notch():
    ball = gs.Circle(tag="ball", radius=1, region=((-2, -1), (2, 3)))
    assert begun([gs.Polygon(tag="cup", vertices=CUP, position=(0, 0)), ball]).group("ball").alive.all()


def test_a_scaled_cup_is_a_larger_cup():
    class Cups(gs.Task):
        sensors = (gs.RaySensor(angles=[0]), gs.GridSensor(tags=["cup"]), gs.RenderSensor())

        def __init__(self, drawn, scale):
            cup = gs.Polygon(tag="cup", vertices=np.multiply(CUP, drawn), position=(0, 0))
            self.scene, self.scale = gs.Scene(bodies=[gs.Agent(position=(0, 0), angle=1), cup]), scale

        def reset(self, world, rng):
            world.group("cup").scale = self.scale

        def step(self, world):
            return gs.Outcome()

    envs = made(Cups(1, 2)), made(Cups(2, 1))
    for _ in range(15):
        ours, theirs = (env.step(1)[0] for env in envs)
        for name in ours:
            np.testing.assert_allclose(ours[name], theirs[name], atol=1e-6)
    assert envs[0].world.touched("agent", "cup").all()


@pytest.mark.parametrize("radius", [0, 0.4])
def test_the_viewer_leaves_a_notch_empty(radius):
    world = begun([gs.Polygon(tag="cup", vertices=CUP, position=(0, 0), radius=radius, color="red")])
    surface = pygame.Surface((400, 400))
    viewport = Viewport(surface.get_rect(), 0j, 40.0)
    viewport.draw(surface, world, viewport.shown(world))
    for point, slot in ((2.5 + 1j, 1), (-1.5j, 1), (1j, None), (1.3 - 0.3j, None)):
        pixel = tuple(map(int, viewport.pixels(np.array(point))))
        assert viewport.body_at(world, pixel) == slot
        assert surface.get_at(pixel).r == 255 * bool(slot)
