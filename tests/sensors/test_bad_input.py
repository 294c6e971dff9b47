"""Refusals, and the odd geometry that must not be refused."""

import math

import gymnasium as gym
import numpy as np
import oracles
import pytest
from oracles import ME, TAGS
from worlds import FOOD

import gridworld_sensors as gs

A = {"tags": ["a"]}
SETTINGS = [
    (gs.GridSensor, {}, "needs at least one tag"),
    (gs.GridSensor, {"tags": "food"}, r"must be a list of names, such as \['food'\]"),
    (gs.GridSensor, {"tags": ["a", "a"]}, "duplicate name 'a'"),
    (gs.GridSensor, A | {"shape": (4, 4, 4)}, "the world is 2D"),
    (gs.GridSensor, A | {"shape": (0, 4)}, "each side of sensor 'grid' must be at least 1"),
    (gs.GridSensor, A | {"shape": (10**6, 4)}, "past the limit of 1,024"),
    (gs.GridSensor, A | {"cell_size": -1}, "cell_size of sensor 'grid' must be positive"),
    (gs.GridSensor, A | {"offset": (math.nan, 0)}, "offset of sensor 'grid'"),
    (gs.GridSensor, A | {"encode": "onehot"}, "Did you mean 'one_hot'"),
    (gs.GridSensor, A | {"encode": len}, "decorated with @gs.encoder"),
    (gs.GridSensor, A | {"combine": "mean"}, "unknown way to combine"),
    (gs.GridSensor, A | {"compression": "jpeg"}, "unknown compression"),
    (gs.GridSensor, A | {"stack": 0}, "stack of sensor 'grid' must be at least 1"),
    (gs.GridSensor, A | {"stack": 10**6}, "past the limit of 64"),
    (gs.BufferSensor, A | {"capacity": 0}, "capacity of sensor 'entities' must be at least 1"),
    (gs.BufferSensor, A | {"capacity": 10**9}, "past the limit"),
    (gs.BufferSensor, A | {"range": 0}, "range of sensor 'entities' must be positive"),
    (gs.BufferSensor, A | {"stack": 2}, "cannot be stacked: a row holds different entities"),
    (gs.BufferSensor, A | {"fill": print, "row_size": 2}, "cannot have tags"),
    (gs.BufferSensor, {"fill": print}, "row_size of sensor 'entities'"),
    (gs.RaySensor, {"rays_per_side": -1}, "rays_per_side of sensor 'rays' must be at least 0"),
    (gs.RaySensor, {"rays_per_side": 10**9}, "past the limit"),
    (gs.RaySensor, {"rays_per_side": 1000, "tags": list(map(str, range(99)))}, "past the limit"),
    (gs.RaySensor, {"half_angle": 70}, "half_angle of sensor 'rays', in radians"),
    (gs.RaySensor, {"length": 0}, "length of sensor 'rays' must be positive"),
    (gs.RaySensor, {"radius": -1}, "radius of sensor 'rays'"),
    (gs.RenderSensor, {"shape": (64, 64, 3)}, "shape of sensor 'camera' must be two numbers"),
    (gs.RenderSensor, {"shape": (64, 10**5)}, "past the limit of 4,096"),
    (gs.RenderSensor, {"extent": 0}, "extent of sensor 'camera' must be positive"),
    (gs.RenderSensor, {"grayscale": "no"}, "must be True or False"),
    (gs.VectorSensor, {"read": list}, "needs `size` or `channels`"),
    (gs.VectorSensor, {"size": 3}, "needs `read` or `fields`"),
    (gs.VectorSensor, {"size": 1, "read": list, "low": 1, "high": 0}, "low must not exceed high"),
    (gs.VectorSensor, {"name": ""}, "name must be a non-empty string"),
]


@pytest.mark.parametrize(("kind", "settings", "message"), SETTINGS, ids=[row[2] for row in SETTINGS])
def test_a_bad_setting_is_named(kind, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        kind(**settings)


@pytest.mark.parametrize(
    ("sensors", "message"),
    [
        ("grid", r"must be a list, such as \['grid'\]"),
        ([], "sensors is empty"),
        (["gird"], "Did you mean 'grid'"),
        (["grid", gs.RaySensor(name="grid")], "duplicate name 'grid'"),
        ([gs.RaySensor(tags=["fod"])], "sensor 'rays' reads but the scene lacks: 'fod'"),
        ([gs.GridSensor(tags=["food"], occluders=["hedge"])], "scene lacks: 'hedge'"),
        ([gs.VectorSensor(name="a.b")], "cannot be named 'a.b'"),
        ([gs.VectorSensor(name="items")], "cannot be named 'items'"),
        ([gs.GridSensor], "must be a name, a Sensor or a sensor's dict"),
        ([{"tags": ["food"]}], "needs a `kind`"),
        ([{"kind": "lidar"}], "unknown kind of sensor 'lidar'"),
        ([{"kind": "ray", "lenght": 3}], "Did you mean 'length'"),
        ([gs.RenderSensor(shape=(4096, 4096), stack=64)], "past the limit of 8 GiB"),
    ],
)
def test_a_bad_list_of_sensors_is_named(sensors, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gym.make_vec(FOOD, 4, sensors=sensors)


@pytest.mark.parametrize(
    ("bodies", "observer", "message"),
    [
        (list, 0, "observer is missing: its index is 0, among 0 bodies"),
        (lambda: [ME], "you", "observer is missing: none of the 1 bodies has tag 'you'"),
        (lambda: [ME], -1, "observer.* must be at least 0"),
        (lambda: [ME], None, "observer, unless it is a tag, must be a whole number"),
        (lambda: None, 0, "bodies must be a list of shapes"),
        (lambda: [ME, (1, 2)], 0, "a body must be a Circle"),
        (lambda: [gs.Circle(tag="a")], 0, "body 'a' needs a position"),
        (lambda: [ME] * 20_001, 0, "number of bodies is 20001, past the limit"),
        (lambda: [gs.Circle(tag="a", position=(0, math.nan))], 0, "position of body 'a' .* not nan"),
        (lambda: [gs.Polygon(tag="a", vertices=[(0, 0), (4, 0), (1, 3), (4, 4)])], 0, r"crosses .* \(4, 0\)"),
        (lambda: [gs.Polygon(tag="a", vertices=[(0, 0), (1, 1), (2, 2)])], 0, "not in one line"),
    ],
)
def test_bad_bodies_and_observers_are_named(bodies, observer, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gs.observe([gs.VectorSensor()], bodies(), observer)


def every_sensor(scale=1.0, shape=(5, 4)):
    return [
        gs.GridSensor(tags=TAGS, shape=shape, cell_size=scale),
        gs.GridSensor(
            name="hidden", tags=TAGS, shape=shape, cell_size=scale, occluders=["a"], encode="count"
        ),
        gs.BufferSensor(tags=TAGS, range=10 * scale, occluders=["b"]),
        gs.RaySensor(tags=TAGS, length=10 * scale),
        gs.RaySensor(name="swept", tags=TAGS, length=10 * scale, radius=scale),
        gs.RenderSensor(shape=shape, extent=scale),
        gs.RenderSensor(name="map", shape=shape, follow=False),
    ]


def test_an_empty_world_gives_empty_observations():
    seen = gs.observe(every_sensor(), [ME])
    assert not any(seen[name].any() for name in ("grid", "hidden", "entities"))
    assert seen["rays"].tolist() == [0, 0, 0, 1, 1] * 7


@pytest.mark.parametrize("size", [1e-9, 1e-4, 1, 1e4, 1e8])
@pytest.mark.parametrize("shape", [(1, 1), (4, 4)])
def test_a_body_of_any_size_at_the_observers_own_centre_is_seen(size, shape):
    thin = gs.Segment(tag="c", start=(-size, 0), end=(size, 0))
    for body in (
        gs.Circle(tag="c", position=(0, 0), radius=size),
        gs.Box(tag="c", position=(0, 0), size=size),
        thin,
    ):
        seen = gs.observe(every_sensor(shape=shape), [ME, body])
        assert seen["grid"][shape[0] // 2, shape[1] // 2].tolist() == [0, 0, 1]
        assert seen["entities"][0].tolist() == [1, 0, 0, 1, 0, 0, 0, 0]
        assert seen["rays"][:5].tolist() == [0, 0, 1, 0, 0]


def test_a_scene_looks_the_same_far_from_the_origin():
    near, far = (
        oracles.scene(np.random.default_rng(0), 30, centre=centre) for centre in [(0, 0), (9e7, -9e7)]
    )
    near, far = gs.observe(every_sensor(2), near), gs.observe(every_sensor(2), far)
    for name in near:
        np.testing.assert_allclose(far[name], near[name], atol=1e-5)


@pytest.mark.parametrize("seed", range(40))
def test_bodies_and_sensors_of_wildly_different_sizes_stay_in_their_spaces(seed):
    rng = np.random.default_rng(seed)

    def magnitude(size=None):
        return 10.0 ** rng.choice([-9, -5, 0, 0, 0, 1, 5, 8], size)

    bodies = []
    for tag in rng.choice(TAGS, 12).tolist():
        place, angle = magnitude(2) * rng.integers(-1, 2, 2), rng.choice([0, math.pi / 2, magnitude()])
        details = {"tag": tag, "angle": angle, "velocity": magnitude(2)}
        bodies += [
            gs.Circle(position=place, radius=magnitude(), **details),
            gs.Box(position=place, size=magnitude(2), **details),
            gs.Segment(start=place, end=place + magnitude(2), radius=magnitude(), **details),
        ]
    sensors = every_sensor(magnitude(), rng.integers(1, 9, 2))
    seen = gs.observe(sensors, bodies, observer=seed % len(bodies))
    assert [sensor.name for sensor in sensors if seen[sensor.name] not in sensor.spec.space] == []


def test_the_most_bodies_allowed_all_fit_in_one_cell():
    crowd = [gs.Circle(tag="a", position=(0, 0))] * 20_000
    assert (
        gs.observe([gs.GridSensor(tags=["a"], shape=(1, 1), encode="count")], crowd)["grid"].item() == 19_999
    )


def test_a_name_with_no_task_to_pick_from_asks_for_the_sensor_itself():
    with pytest.raises(ValueError, match="Give the sensor itself"):
        gs.observe(["grid"], [gs.Agent(position=(0, 0))])


def test_an_encoder_with_no_bounds_needs_no_brackets():
    @gs.encoder
    def far(seen):
        return {"distance": seen.distance}

    bodies = [gs.Agent(position=(0, 0)), gs.Circle(tag="a", position=(3, 4))]
    assert gs.observe([gs.BufferSensor(tags=["a"], encode=far)], bodies)["entities"][0].tolist() == [1, 5]
    with pytest.raises(TypeError, match="as keywords"):
        gs.encoder(0)


def test_an_encoder_that_fails_on_no_bodies_is_told_so():
    with pytest.raises(ValueError, match="was given no bodies"):
        gs.GridSensor(tags=["a"], encode=gs.encoder(lambda seen: {"furthest": seen.distance.max()}))
