import json
import math
import pickle
from dataclasses import asdict, replace

import gymnasium as gym
import numpy as np
import oracles
import pytest
from oracles import ME, TAGS
from worlds import FOOD, begun

import gridworld_sensors as gs
from gridworld_sensors.sensors.sensor_list import from_dict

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


@pytest.mark.parametrize("gap", [0.5, 0.499, 0.1])
def test_a_thick_ray_that_leads_away_from_what_it_starts_on_goes_free(gap):
    wall, far = gs.Box(tag="P", position=(0, gap + 0.5), size=(60, 1)), gs.Circle(tag="R", position=(0, -6))
    rays = np.reshape(look(wall, far, rays_per_side=4, half_angle=math.pi, radius=0.5), (9, 4))
    assert rays[:3].tolist() == [[1, 0, 0, 0]] * 3  # toward the wall
    assert rays[3:7].tolist() == [[0, 0, 1, 1]] * 4  # along it, and away
    np.testing.assert_allclose(rays[7:], [[0, 1, 0, 0.25]] * 2)


def test_an_ignored_body_is_not_there_for_rays():
    pad = gs.Box(tag="pad", position=(0, 0), size=5)
    assert look(pad, *UNITYS) == [0, 0, 0, 0]
    assert look(pad, *UNITYS, ignore=["pad"]) == look(*UNITYS)
    assert look(*UNITYS, ignore=["P"]) == [0, 0, 1, 1]


@pytest.mark.parametrize("seed", range(12))
def test_aimed_rays_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    sensor = gs.RaySensor(
        tags=TAGS,
        angles=rng.uniform(-6, 6, 5),
        rotate=seed % 3 > 0,
        offset=rng.uniform(-3, 3, 2),
        ignore=["b"],
        length=8,
        radius=seed % 2 * 0.9,
    )
    bodies = oracles.scene(rng, count=20, spread=8)
    np.testing.assert_allclose(gs.observe([sensor], bodies)["rays"], oracles.rays(sensor, bodies), atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_rays_that_stay_within_some_bodies_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    me, *rocks = oracles.scene(rng, count=5, spread=6)
    road = [replace(body, tag="road") for body in oracles.scene(rng, count=40, spread=2.5)]
    sensor = gs.RaySensor(
        tags=TAGS, within=["road"], rays_per_side=4, half_angle=3, length=3, radius=seed % 2 / 4
    )
    bodies = [me, *rocks, *road]
    np.testing.assert_allclose(gs.observe([sensor], bodies)["rays"], oracles.rays(sensor, bodies), atol=1e-5)


def test_a_car_finds_the_edges_of_a_road_of_tiles():
    road = [
        gs.Box(tag="P", position=(0.5, y), size=(5, 1)) for y in np.random.default_rng(0).permutation(60) - 9
    ]
    settings = {"rays_per_side": 3, "angles": np.radians([0, 90, -90, 180]), "within": ["P"]}
    expected = [[0, 0, 1, 1], [1, 0, 0, 2 / 20], [1, 0, 0, 3 / 20], [1, 0, 0, 9.5 / 20]]
    np.testing.assert_allclose(np.reshape(look(*road, **settings), (4, 4)), expected, atol=1e-6)
    assert look(*road, offset=(9, 0), **settings) == [0, 0, 0, 0] * 4  # off the road


def test_without_alternating_the_rays_sweep_from_right_to_left():
    sweep = gs.RaySensor(rays_per_side=2, half_angle=1, alternating=False)
    assert sweep.angles.tolist() == [-1, -0.5, 0, 0.5, 1]
    assert sweep.spec.channels[::2] == tuple(
        f"{ray}/miss" for ray in ("right2", "right1", "ahead", "left1", "left2")
    )
    rays = look(*UNITYS, rays_per_side=1, half_angle=math.pi / 4, alternating=False)
    assert rays == pytest.approx([0, 0, 0, 0.32855, 1, 0, 0, 0.475, 0, 1, 0, 0.32855], abs=1e-5)


@pytest.mark.parametrize(
    "settings", [{"rays_per_side": 1}, {"angles": np.array([0.5, 2], np.float32), "within": ["a"]}]
)
def test_rays_survive_their_dict_form_and_a_pickle(settings):
    sensor = gs.RaySensor(offset=(0, 1), rotate=False, **settings)
    for copy in from_dict(json.loads(json.dumps(asdict(sensor)))), pickle.loads(pickle.dumps(sensor)):
        assert (copy, hash(copy), copy.spec) == (sensor, hash(sensor), sensor.spec)
        np.testing.assert_array_equal(copy.angles, sensor.angles)
    assert sensor != gs.RaySensor(offset=(0, 1), rotate=False, angles=[0.5, 1], within=["a"])


def test_angles_that_follow_from_other_settings_follow_a_change_in_those():
    sensor = replace(gs.RaySensor(rays_per_side=1), rays_per_side=2, half_angle=1)
    assert (2 * sensor.angles).tolist() == [0, -1, 1, -2, 2]
    assert replace(gs.RaySensor(angles=[1, 2]), length=3).angles == (1, 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"angles": [0, 45]}, "each angle of sensor 'rays', in radians,"),
        ({"angles": []}, "the number of angles of sensor 'rays' must be at least 1"),
        ({"angles": range(10**12)}, "past the limit of 2,049"),
        ({"angles": 0.5}, "must be a list of numbers"),
        ({"angles": [0], "rays_per_side": 5}, "takes `angles` or `rays_per_side`, not both"),
        ({"ignore": "pad"}, r"must be a list of names, such as \['pad'\]"),
        ({"ignore": ["road"], "within": ["road"]}, "cannot both ignore 'road' and stay within it"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gs.RaySensor(**settings)


def test_aim_gives_each_rays_start_and_direction():
    view = gs.View.of(begun([gs.Agent(position=(1, 2), angle=math.pi / 2)]), slice(0, 1))
    starts, directions = gs.RaySensor(angles=[0, math.pi / 2], offset=(0, 3)).aim(view)
    np.testing.assert_allclose([*starts, *directions[0]], [-2 + 2j, -1, -1j])


def test_an_encoder_adds_values_of_the_very_body_that_each_ray_hit():
    health = gs.encoder(low=1, high=9)(lambda seen: {"health": seen["health"]})
    bodies = [gs.Circle(tag="me", position=(0, 0)), gs.Circle(tag="rock", position=(0, -4))]
    bodies += [
        gs.Circle(tag="foe", position=(x, 0), fields={"health": h}) for x, h in [(-4, 7), (4, 2), (6, 5)]
    ]
    sensor = gs.RaySensor(tags=["foe"], angles=np.arange(4) * np.pi / 2, length=7, encode=health)
    rays = gs.observe([sensor], bodies)["rays"]
    assert rays.reshape(4, 4).tolist() == [[0, 1, 1, 0], [1, 0, 0.5, 7], [0, 0, 0.5, 0], [1, 0, 0.5, 2]]
    assert sensor.spec.channels[7] == "ray1/health"
    assert rays in sensor.spec.space
    bodies[2] = gs.Circle(tag="foe", position=(-4, 0), fields={"health": 10})
    with pytest.raises(
        ValueError, match=r"'rays' got 10, outside its bounds of 1 to 9, in channel '.*health'"
    ):
        gs.observe([sensor], bodies)
