import math

import gymnasium as gym
import numpy as np
import oracles
import pytest
from oracles import ME, TAGS
from worlds import FOOD, begun

import gridworld_sensors as gs

UNITYS = [
    gs.Box(tag="P", position=(0, 10)),
    gs.Circle(tag="R", position=(-5, 5)),
    gs.Circle(tag="unlisted", position=(5, 5)),
]


def look(*bodies, observer=ME, **settings):
    sensor = gs.RaySensor(**{"tags": ["P", "R"], "rays_per_side": 0} | settings)
    return gs.observe([sensor], [observer, *bodies])["rays"].tolist()


def test_unitys_three_rays():
    expected = [1, 0, 0, 0.475, 0, 0, 0, 0.32855, 0, 1, 0, 0.32855]
    assert look(*UNITYS, rays_per_side=1, half_angle=math.pi / 4) == pytest.approx(expected, abs=1e-5)


def test_unitys_ray_in_an_empty_world():
    assert look() == [0, 0, 1, 1]


def test_a_swept_circle_reports_how_far_its_centre_went():
    assert look(UNITYS[0], radius=0.5) == pytest.approx([1, 0, 0, 0.45])
    aside = gs.Circle(tag="R", position=(0.6, 10))
    assert look(aside) == [0, 0, 1, 1]
    assert look(aside, radius=0.5) == pytest.approx([0, 1, 0, (10 - 0.8) / 20])


@pytest.mark.parametrize("seed", range(24))
def test_random_scenes_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    sensor = gs.RaySensor(
        tags=TAGS,
        rays_per_side=rng.integers(7),
        half_angle=rng.uniform(0, math.pi),
        length=rng.uniform(3, 10),
        radius=seed % 2 * rng.uniform(0, 0.6),
    )
    bodies = oracles.scene(rng, count=20, spread=8)
    np.testing.assert_allclose(gs.observe([sensor], bodies)["rays"], oracles.rays(sensor, bodies), atol=1e-6)


@pytest.mark.parametrize("quarters", range(4))
def test_a_ray_does_not_slip_between_two_tiles(quarters):
    angle = quarters * math.pi / 2
    tiles = [gs.Box(tag="P", position=oracles.turned((x, 5.5), angle)) for x in (-0.5, 0.5)]
    observer = gs.Circle(tag="me", position=(0, 0), angle=angle)
    assert look(*tiles, observer=observer) == pytest.approx([1, 0, 0, 0.25])


def test_a_ray_meets_the_end_of_a_segment_that_lies_along_it():
    assert look(gs.Segment(tag="P", start=(0, 9), end=(0, 5))) == pytest.approx([1, 0, 0, 0.25])


def test_a_ray_that_starts_inside_bodies_reports_the_smallest_at_zero():
    pad, block = gs.Box(tag="P", position=(0, 0), size=5), gs.Box(tag="R", position=(0, 0))
    assert look(pad, block) == look(block, pad) == [0, 1, 0, 0]


def test_without_tags_it_is_a_range_finder():
    assert look(*UNITYS, tags=[]) == pytest.approx([0, 0.475])


def test_channels_name_the_ray_and_the_column():
    channels = gs.RaySensor(tags=["wall", "miss"], rays_per_side=2).spec.channels
    assert channels[:4] == ("ahead/wall", "ahead/is_miss", "ahead/miss", "ahead/distance")
    assert channels[4::4] == ("right1/wall", "left1/wall", "right2/wall", "left2/wall")


def test_detect_gives_the_listed_hits_and_every_distance():
    sensor = gs.RaySensor(tags=["P", "R"], rays_per_side=2, half_angle=math.pi / 2)
    world = begun([gs.Agent(position=(0, 0), angle=0), *UNITYS], size=(90, 90))
    seen, marks, distances = sensor.detect(gs.View.of(world, slice(0, 1)))
    assert sensor.angles == pytest.approx(np.radians([0, -45, 45, -90, 90]))
    assert (marks["cell"].tolist(), seen.tag.tolist()) == ([0, 2], [0, 1])
    assert distances[0] == pytest.approx([9.5, 6.571, 6.571, 20, 20], abs=1e-3)


def test_a_batch_equals_single_worlds():
    sensors = [gs.RaySensor(tags=["wall", "food"], radius=0.3)]
    batch = gym.make_vec(FOOD, 5, sensors=sensors).reset(seed=3)[0]["rays"]
    env = gym.make(FOOD, sensors=sensors)
    np.testing.assert_array_equal(batch, [env.reset(seed=3 + i)[0]["rays"] for i in range(5)])
