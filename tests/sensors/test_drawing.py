"""The camera among bodies: seams, decor and occluders."""

import math
from dataclasses import replace

import numpy as np
import oracles
import pygame
import pytest
import shapely
from worlds import begun

import gridworld_sensors as gs
from gridworld_sensors.sensors.camera import camera
from gridworld_sensors.sensors.camera.camera import FLOOR
from gridworld_sensors.sensors.suite import SensorSuite

WHITE, RED, BLUE, GREEN = (255, 255, 255), (255, 0, 0), (0, 0, 255), (0, 255, 0)
SPOTS = [(x, y) for x in range(-7, 8) for y in range(-7, 8)]
HEXAGON = [(math.sin(k * math.pi / 3), math.cos(k * math.pi / 3)) for k in range(6)]
HALVES = [[(0, 0), (1, 0), (0, 1)], [(1, 0), (1, 1), (0, 1)]]
FLOORS = {
    "squares": [gs.Box(tag="t", position=spot, color=WHITE) for spot in SPOTS],
    "overlapping": [gs.Box(tag="t", position=spot, size=1.03, color=WHITE) for spot in SPOTS],
    "bricks": [gs.Box(tag="t", position=(2 * x + y % 2, y), size=(2, 1), color=WHITE) for x, y in SPOTS],
    "planks": [gs.Box(tag="t", position=(0, y / 2), size=(99, 0.5), color=WHITE) for y in range(-15, 16)],
    "triangles": [
        gs.Polygon(tag="t", position=s, vertices=half, color=WHITE) for s in SPOTS for half in HALVES
    ],
    "hexagons": [
        gs.Polygon(tag="t", position=(3**0.5 * (x + y % 2 / 2), 1.5 * y), vertices=HEXAGON, color=WHITE)
        for x, y in SPOTS
    ],
    "logs": [gs.Segment(tag="t", start=(-9, y), end=(9, y), radius=0.5, color=WHITE) for y in range(-7, 8)],
}


def look(*bodies, position=(0, 0), angle=0.0, **settings):
    unseen = gs.Circle(tag="me", position=position, angle=angle, alive=False)
    world = begun([gs.Agent(alive=False), *bodies], walls=False) if settings.pop("scene", False) else None
    if world is None:
        return gs.observe([gs.RenderSensor(**settings)], [unseen, *bodies])["camera"]
    return (
        SensorSuite([gs.RenderSensor(**settings)], 1)
        .look(gs.View.of(world, slice(0, 1)))
        .observations["camera"][0]
    )


def poses(count):
    rng = np.random.default_rng(0)
    for k in range(count):
        side = int(rng.choice([5, 16, 40, 64, 150]))
        if k % 2:
            position, angle, extent = rng.uniform(-1, 1, 2), rng.uniform(0, 7), rng.uniform(0.5, 7)
        else:  # edges fall on the centres and the borders of pixels
            position, angle, extent = rng.integers(-4, 5, 2) / 4, k * math.pi / 8, rng.choice([1, 4, 5])
        yield {"position": position, "angle": angle, "extent": float(extent), "shape": (side, side)}


@pytest.mark.parametrize("floor", FLOORS)
def test_shapes_that_abut_leave_no_holes(floor):
    for pose in poses(40):
        assert (look(*FLOORS[floor], **pose) == WHITE).all(), pose


def test_what_is_beneath_a_floor_does_not_show_through_and_what_is_on_it_is_left_whole():
    pad = gs.Box(tag="t", position=(0, 0), size=40, color=RED)
    tiles = [replace(tile, color=(WHITE, BLUE)[int(sum(tile.position)) % 2]) for tile in FLOORS["squares"]]
    for pose, color in zip(poses(20), [RED, (FLOOR,) * 3] * 10, strict=True):
        ball = gs.Circle(tag="t", position=(0.5, 0.5), color=color)
        picture, on_ball = (
            look(pad, *tiles, ball, **pose),
            (look(replace(ball, color=GREEN), **pose) == GREEN).all(-1),
        )
        assert (picture[on_ball] == color).all()
        halo = replace(ball, color=GREEN, radius=0.5 + 3 * pose["extent"] / pose["shape"][1])
        assert (picture[(look(halo, **pose) != GREEN).any(-1)][:, 2] == 255).all()


def test_a_seam_is_closed_only_where_a_shape_has_the_pixels_centre():
    """So nothing is fatter, and a true gap stays open."""
    wall = [gs.Box(tag="t", position=(x, 0), color=WHITE) for x in (-2, -1, 0, 1.3, 2.3)]
    for pose in poses(12):
        sensor = gs.RenderSensor(extent=pose["extent"], shape=pose["shape"])
        me = gs.Circle(tag="me", position=pose["position"], angle=pose["angle"], alive=False)
        added = look(*wall, **pose) > np.max([look(tile, **pose) for tile in wall], axis=0)
        grown = [replace(tile, size=1 + 0.03 * sensor.extent / sensor.shape[1]) for tile in wall]
        assert (oracles.picture(sensor, [me, *grown], FLOOR)[0][added] == 255).all()


def test_a_body_on_another_is_drawn_as_it_is_alone():
    pad, box = (
        gs.Box(tag="t", position=(0, 0), size=30, color=BLUE),
        gs.Box(tag="t", position=(0, 0), color=RED),
    )
    for pose in poses(20):
        np.testing.assert_array_equal(look(pad, box, **pose)[..., 0] == 255, look(box, **pose)[..., 0] == 255)


def test_sprites_have_the_pixels_of_pygames_polygons():
    rng = np.random.default_rng(0)
    for k in range(300):
        (x, y), (far_x, far_y) = rng.integers(12, size=(2, 2)).tolist()
        points = (
            [(x, y), (far_x, y), (far_x, far_y), (x, far_y)]
            if k % 2
            else rng.integers(12, size=(4, 2)).tolist()
        )
        plain, ours = pygame.Surface((12, 12), depth=24), pygame.Surface((12, 12), depth=24)
        pygame.draw.polygon(plain, RED, points)
        pygame.draw.lines(plain, RED, True, points)
        ours.blit(camera._tile(0xFF0000, points), (0, 0))
        assert ours.get_buffer().raw == plain.get_buffer().raw


def test_decor_is_seen_by_cameras_alone():
    beam = gs.Box(tag="beam", position=(0, 3), size=(9, 1), kind="decor", color=RED)
    ball, tags = gs.Circle(tag="ball", position=(0, 6), color=BLUE), ["beam", "ball"]
    sensors = [kind(tags=tags, occluders=["beam"]) for kind in (gs.GridSensor, gs.BufferSensor)]
    sensors += [gs.RaySensor(tags=tags), gs.RenderSensor(occluders=["beam"])]
    with_it, without = (gs.observe(sensors, [oracles.ME, ball, *more]) for more in ([beam], []))
    assert [name for name in with_it if (with_it[name] != without[name]).any()] == ["camera"]
    assert with_it["camera"][[22, 12], 32].tolist() == [[*RED], [*BLUE]]


def test_decor_lies_over_pads_and_under_all_else():
    picture = look(
        gs.Segment(tag="line", start=(-9, 0.25), end=(9, 0.25), kind="decor", color=WHITE),
        gs.Box(tag="grass", position=(0, 0), size=19, kind="decor", color=GREEN),
        gs.Box(tag="pad", position=(-6, 0), size=3, kind="trigger", color=RED),
        gs.Box(tag="wall", position=(0, 0), size=(2, 9), color=BLUE),
        gs.Circle(tag="key", position=(0, 3), radius=0.4, color=RED),
        gs.Circle(tag="coin", position=(6.25, 0.25), radius=0.4, color=RED),
        shape=(40, 40),
        follow=False,
        scene=True,
    )
    assert picture[19, [8, 14, 20, 32]].tolist() == [[*WHITE], [*WHITE], [*BLUE], [*RED]]
    assert picture[[21, 21, 14], [8, 14, 20]].tolist() == [[*RED], [*GREEN], [*RED]]


@pytest.mark.parametrize("seed", range(8))
def test_occluders_hide_the_pixels_that_no_line_reaches(seed):
    rng = np.random.default_rng(seed)
    bodies = oracles.scene(rng, 20, spread=7)
    bodies = [replace(body, color=RED if body.tag in "bx" else BLUE) for body in bodies]
    sensor = gs.RenderSensor(shape=(40, 48), extent=16, rotate=seed % 2 > 0, occluders=["b", "x"])
    picture, plain = (
        gs.observe([each], bodies)["camera"] for each in (sensor, replace(sensor, occluders=()))
    )
    screens_alone = [replace(body, alive=body.alive and body.color == RED) for body in bodies]
    plain[(gs.observe([replace(sensor, occluders=())], screens_alone)["camera"] == RED).all(-1)] = RED
    rows, columns = np.mgrid[:40, :48]
    local = np.stack([columns - 23.5, 19.5 - rows], axis=-1) / 3
    eye = np.array(bodies[0].position)
    places = eye + oracles.turned(local, bodies[0].angle * sensor.rotate)
    lines = shapely.linestrings(np.stack([np.broadcast_to(eye, places.shape), places], axis=-2))
    screens = [each for each in oracles.others(bodies) if each.body.tag in "bx"]
    shown = ~np.any([each.meets(lines) for each in screens], axis=0)
    for at in map(tuple, np.argwhere(~shown & (plain == RED).all(-1))):
        near = [each for each in screens if math.dist(each.nearest(places[at]), places[at]) <= 0.5]
        shown[at] = any(oracles.is_visible(each, places[at], 0.5, eye, screens) for each in near)
    np.testing.assert_array_equal(picture, np.where(shown[..., None], plain, FLOOR))


@pytest.mark.parametrize(
    "wall",
    [
        [gs.Segment(tag="wall", start=(-20, 3), end=(20, 3), color=WHITE)],
        [gs.Box(tag="wall", position=(x, 3.5), color=WHITE) for x in range(-20, 21)],
    ],
)
def test_nothing_behind_a_wall_changes_the_picture(wall):
    behind = [gs.Circle(tag="cue", position=(x, 4.5), color=RED) for x in range(-6, 7, 3)]
    before = gs.Circle(tag="cue", position=(0, 1.5), color=BLUE)
    for angle in np.linspace(0, 6, 13):
        picture = look(*wall, *behind, before, angle=angle, occluders=["wall"])
        np.testing.assert_array_equal(picture, look(*wall, before, angle=angle, occluders=["wall"]))
        assert (picture == BLUE).all(-1).any()
        assert (picture == WHITE).all(-1).sum() > 40


def test_only_a_camera_among_bodies_takes_occluders():
    with pytest.raises(ValueError, match="can have occluders only if its source is the bodies"):
        gs.RenderSensor(source="frame", occluders=["wall"])
