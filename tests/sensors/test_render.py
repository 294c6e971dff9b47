from dataclasses import replace

import gymnasium as gym
import numpy as np
import oracles
import pygame
import pytest
from oracles import ME
from worlds import FOOD

import gridworld_sensors as gs
from gridworld_sensors.sensors.camera.camera import FLOOR

RED, BLUE = (255, 0, 0), (0, 0, 255)


def look(*bodies, **settings):
    return gs.observe([gs.RenderSensor(**settings)], bodies or [ME])["camera"]


def flag(depth=24, size=(24, 16)):
    """Blue, with its top left quarter red."""
    surface = pygame.Surface(size, depth=depth)
    surface.fill(BLUE)
    surface.fill(RED, (0, 0, size[0] // 2, size[1] // 2))
    return surface


def flag_pixels(height, width):
    pixels = np.full((height, width, 3), BLUE, np.uint8)
    pixels[: height // 2, : width // 2] = RED
    return pixels


@pytest.mark.parametrize("source", [None, flag])
@pytest.mark.parametrize(("grayscale", "shape"), [(False, (16, 24, 3)), (True, (16, 24, 1))])
def test_unitys_shapes(source, grayscale, shape):
    picture = look(shape=(16, 24), grayscale=grayscale, source=source)
    assert (picture.shape, picture.dtype) == (shape, np.uint8)


def test_grey_is_the_plain_mean():
    pixels = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    np.testing.assert_array_equal(
        look(source=lambda: pixels, grayscale=True)[..., 0], pixels.mean(-1).round()
    )


@pytest.mark.parametrize("depth", [8, 16, 24, 32])
@pytest.mark.parametrize("shape", [(16, 24), (8, 6), (32, 48)])
def test_a_surface_of_any_depth_is_read_resized_and_left_as_found(depth, shape):
    surface = flag(depth)
    surface.set_clip((1, 1, 3, 3))
    before = surface.get_buffer().raw, surface.get_clip(), pygame.display.get_init()
    np.testing.assert_array_equal(look(shape=shape, source=lambda: surface), flag_pixels(*shape))
    assert (surface.get_buffer().raw, surface.get_clip(), pygame.display.get_init()) == before
    assert not surface.get_locked()


def test_a_subsurface_is_read_and_alpha_is_ignored():
    surface = pygame.Surface((9, 9), pygame.SRCALPHA)
    surface.fill((10, 20, 30, 40), (2, 3, 5, 4))
    assert (look(shape=(4, 5), source=lambda: surface.subsurface((2, 3, 5, 4))) == (10, 20, 30)).all()


def test_shrinking_averages_so_that_thin_lines_survive():
    pixels = np.zeros((4, 4, 3), np.uint8)
    pixels[:, 0] = 200
    assert look(shape=(1, 1), source=lambda: pixels).tolist() == [[[50, 50, 50]]]


def test_a_source_that_takes_the_view_draws_for_each_observer():
    surface = pygame.Surface((2, 2))

    def draw(view):
        surface.fill((int(view.worlds[0]), 0, 0))
        return surface

    envs = gym.make_vec(FOOD, 3, sensors=[gs.RenderSensor(shape=(2, 2), source=draw)])
    assert envs.reset(seed=0)[0]["camera"][:, 0, 0, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda: None, "'camera' has nothing to read: its `source` is None"),
        ("frame", "'camera' has nothing to read: a wrapped environment's frame"),
        (lambda: pygame.Surface((0, 4)), "'camera' .* has no pixels"),
        (lambda: np.zeros((4, 4, 3)), "'camera' .* must be uint8"),
        (lambda: "screen", "'camera' .* must be a pygame Surface or an array, not a str"),
        (pygame.Surface((1, 1)), "`source` of sensor 'camera' must be a function"),
        ("frames", "Did you mean 'frame'"),
    ],
)
def test_a_source_with_no_picture_is_named(source, message):
    with pytest.raises((TypeError, ValueError), match=message):
        look(source=source)


@pytest.mark.parametrize("seed", range(16))
def test_drawn_pixels_match_the_geometry(seed):
    rng = np.random.default_rng(seed)
    extent = [14, 14, 8, 1.2][seed % 4]
    sensor = gs.RenderSensor(shape=rng.integers(40, 130, 2), extent=extent, rotate=seed % 3 > 0)
    bodies = [replace(body, color=rng.integers(256, size=3)) for body in oracles.scene(rng, spread=4)]
    colors, sure = oracles.picture(sensor, bodies, FLOOR)
    assert sure.mean() > 0.5
    np.testing.assert_array_equal(gs.observe([sensor], bodies)["camera"][sure], colors[sure])


def test_bodies_smaller_than_a_pixel_still_show():
    speck = gs.Circle(tag="a", position=(5, 5), radius=1e-3, color=RED)
    hair = gs.Segment(tag="a", start=(-5, -5), end=(5, -5), color=BLUE)
    picture = look(ME, speck, hair)
    assert (picture == RED).all(-1).sum() == 1
    assert (picture == BLUE).all(-1).sum() == pytest.approx(32, abs=1)


def test_a_fixed_camera_frames_the_arena_wherever_the_observer_is():
    env = gym.make(FOOD, sensors=[gs.RenderSensor(shape=(512, 512), follow=False)], render_mode="rgb_array")
    np.testing.assert_array_equal(env.reset(seed=0)[0]["camera"], env.render())


def test_a_fixed_camera_frames_all_bodies_where_there_is_no_arena():
    ground = gs.Box(tag="a", position=(100, 50), size=(24, 16), color=BLUE)
    corner = gs.Box(tag="a", position=(94, 54), size=(12, 8), color=RED)
    np.testing.assert_array_equal(look(ground, corner, shape=(16, 24), follow=False), flag_pixels(16, 24))


def test_a_batch_of_more_than_1024_views_equals_single_ones():
    """Equality also shows that nothing at the edge of one view bleeds into the next."""
    sensors = [gs.RenderSensor(shape=(64, 24), extent=8)]
    batch = gym.make_vec(FOOD, 1100, sensors=sensors).reset(seed=0)[0]["camera"]
    env = gym.make(FOOD, sensors=sensors)
    worlds = [*range(70), *range(505, 520), *range(1015, 1035), 1099]
    assert (batch[worlds][:, [0, -1]] != FLOOR).any(axis=(2, 3)).mean() > 0.1
    np.testing.assert_array_equal(batch[worlds], [env.reset(seed=i)[0]["camera"] for i in worlds])


def test_a_colour_does_not_depend_on_the_other_bodies_or_sensors():
    coin = gs.Circle(tag="coin", position=(0, 5), radius=2)
    alone = look(ME, coin)
    far = [gs.Circle(tag=tag, position=(99, 99)) for tag in ("gem", "food", "key")]
    crowded = gs.observe([gs.RenderSensor(), gs.GridSensor(tags=["axe", "coin"])], [ME, *far, coin])
    np.testing.assert_array_equal(crowded["camera"], alone)
    assert alone[16, 32].tolist() not in (alone[32, 32].tolist(), [FLOOR] * 3)
