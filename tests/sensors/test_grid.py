import math
import pickle

import numpy as np
import oracles
import pytest
from oracles import ME, TAGS

import gridworld_sensors as gs


def look(*bodies, observer=ME, **settings):
    sensor = gs.GridSensor(**{"tags": ["P", "R"], "shape": (10, 10)} | settings)
    return gs.observe([sensor], [observer, *bodies])["grid"]


def lit(grid):
    return np.argwhere(grid.any(axis=-1)).tolist()


@gs.encoder(low=-100, high=100)
def across(seen):
    return {"x": seen.position[:, 0]}


@pytest.mark.parametrize(("encode", "value"), [("tag_index", [1]), ("one_hot", [1, 0]), ("count", [1, 0])])
def test_unitys_box_lights_four_cells(encode, value):
    expected = np.zeros((10, 10, len(value)), np.float32)
    expected[1:3, 7:9] = value
    np.testing.assert_array_equal(
        look(gs.Box(tag="P", position=(3, 3)), encode=encode), expected, strict=True
    )


def test_unitys_closest_box_wins_and_count_gives_three():
    boxes = [gs.Box(tag="P", position=(x, 1)) for x in (3, 1, 2)]
    assert look(*boxes, shape=(2, 2), cell_size=10, encode=across)[..., 0].tolist() == [[0, 1], [0, 0]]
    assert look(*boxes, shape=(2, 2), cell_size=10, encode="count")[0, 1].tolist() == [3, 0]


def test_row_0_is_ahead_and_column_0_is_left():
    ahead_left = gs.Circle(tag="P", position=(-3, 1), radius=0.2)
    assert lit(look(ahead_left, shape=(3, 7))) == [[0, 0]]
    facing_west = gs.Circle(tag="me", position=(0, 0), angle=math.pi / 2)
    assert lit(look(ahead_left, observer=facing_west, shape=(7, 3))) == [[0, 2]]
    assert lit(look(ahead_left, observer=facing_west, shape=(3, 7), rotate=False)) == [[0, 0]]


@pytest.mark.parametrize("seed", range(36))
def test_random_scenes_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    sensor = gs.GridSensor(
        tags=TAGS,
        shape=rng.integers(1, 13, 2),
        cell_size=rng.uniform(0.4, 2, 2),
        offset=rng.uniform(-2, 2, 2),
        rotate=seed % 4 > 0,
        encode=["one_hot", "tag_index", "count"][seed % 3],
    )
    bodies = oracles.scene(rng, count=20, centre=[(0, 0), (1e5, -3e5)][seed % 5 == 0])
    np.testing.assert_array_equal(gs.observe([sensor], bodies)["grid"], oracles.grid(sensor, bodies))


@pytest.mark.parametrize("quarters", range(4))
def test_a_tile_that_fills_a_cell_lights_that_cell_alone(quarters):
    observer = gs.Circle(tag="me", position=(100.1, -7.3), angle=quarters * math.pi / 2)
    for shape in (gs.Box, gs.Circle):
        assert len(lit(look(shape(tag="P", position=(101.1, -5.3)), observer=observer, shape=(7, 7)))) == 1


@pytest.mark.parametrize("quarters", range(4))
def test_a_thin_segment_on_a_border_shows_on_both_sides_and_not_past_its_ends(quarters):
    angle = quarters * math.pi / 2
    fence = gs.Segment(tag="P", start=oracles.turned((-1, 2), angle), end=oracles.turned((1, 2), angle))
    observer = gs.Circle(tag="me", position=(0, 0), angle=angle)
    assert lit(look(fence, observer=observer)) == [[2, 4], [2, 5], [3, 4], [3, 5]]


def test_true_shapes_count_and_bounding_boxes_do_not():
    diagonal = gs.Segment(tag="P", start=(-4.5, -4.4), end=(4.4, 4.5))
    assert look(diagonal)[0, 0].sum() == 0
    assert len(lit(look(gs.Circle(tag="P", position=(0.5, 0.5), radius=0.6)))) == 5


def test_a_tie_goes_to_the_smaller_body_and_then_to_the_earlier():
    pad, block = gs.Box(tag="P", position=(2.5, 2.5), size=3), gs.Box(tag="R", position=(2.5, 2.5))
    assert look(pad, block)[2, 7].tolist() == look(block, pad)[2, 7].tolist() == [0, 1]
    twin = gs.Box(tag="P", position=(2.5, 2.5))
    assert look(twin, block)[2, 7].tolist() == [1, 0]
    assert look(block, twin)[2, 7].tolist() == [0, 1]


def test_the_observer_sees_others_with_its_tag_but_not_itself():
    observer, other = (gs.Circle(tag="P", position=(x, 0.5), radius=0.3) for x in (0.5, 3.5))
    assert lit(look(other, observer=observer, shape=(1, 9))) == [[0, 7]]


def test_an_unlisted_body_hides_nothing():
    target = gs.Box(tag="P", position=(3, 3))
    np.testing.assert_array_equal(look(gs.Box(tag="other", position=(2, 2), size=3), target), look(target))


def keep_least(cell, values):
    np.minimum(cell, values, out=cell)


@pytest.mark.parametrize(
    ("combine", "value"),
    [("closest", -1), ("sum", -6), ("max", -1), (keep_least, -3), (lambda cell, new: 2 * cell + new, -16)],
)
def test_bodies_in_one_cell_combine(combine, value):
    boxes = [gs.Box(tag="P", position=(x, 1)) for x in (-3, -1, -2)]
    grid = look(*boxes, shape=(2, 2), cell_size=10, encode=across, combine=combine)
    assert grid[..., 0].tolist() == [[value, 0], [0, 0]]


def test_an_encoder_sees_bodies_in_the_observers_frame():
    @gs.encoder(channels=["x", "y", "vx", "vy", "angle", "spin", "distance", "area", "red", "is_R"])
    def everything(seen):
        columns = seen.angle, seen.spin, seen.distance, seen.area, seen.color[:, 0], seen.has_tag("R")
        return np.column_stack([seen.position, seen.velocity, *columns])

    facing_west = gs.Circle(tag="me", position=(1, 1), angle=math.pi / 2, velocity=(9, 9))
    body = gs.Box(tag="R", position=(-2, 5), size=(1, 2), velocity=(0, 2), angle=2, spin=3, color=(7, 0, 0))
    cell = look(body, observer=facing_west, shape=(1, 1), cell_size=20, encode=everything)[0, 0]
    np.testing.assert_allclose(cell, [4, 3, 2, 0, 2 - math.pi / 2, 3, 5, 2, 7, 1], atol=1e-6)


def test_an_encoder_gives_the_spec_its_channels_and_bounds_and_pickles():
    sensor = pickle.loads(pickle.dumps(gs.GridSensor(tags=["P"], shape=(2, 3), encode=across)))
    assert (sensor.spec.shape, sensor.spec.channels) == ((2, 3, 1), ("x",))
    assert (sensor.spec.low, sensor.spec.high) == ((-100,), (100,))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda seen: np.zeros((len(seen), 3)), r"'grid' returned shape \(1, 3\)"),
        (lambda seen: {"heat": np.zeros(5)}, r"shape \(5,\) for channel 'heat'"),
        (lambda seen: {"cold": 0}, r"returned channels \['cold'\]"),
        (lambda seen: None, r"returned shape \(\)"),
        (lambda seen: {"heat": np.nan}, "'grid' got NaN in channel 'heat' for a body tagged 'R'"),
        (
            lambda seen: {"heat": 1.5},
            "'grid' got 1.5, outside its bounds of 0 to 1, in channel 'heat' .* 'R'",
        ),
    ],
)
@pytest.mark.parametrize("kind", [gs.GridSensor, gs.BufferSensor])
def test_a_bad_encoder_is_named_with_its_channel_and_tag(kind, function, message):
    sensor = kind(name="grid", tags=["P", "R"], encode=gs.encoder(low=0, high=1, channels=["heat"])(function))
    with pytest.raises(ValueError, match=message):
        gs.observe([sensor], [ME, gs.Box(tag="R", position=(3, 3))])


@pytest.mark.parametrize("combine", ["sum", np.add])
def test_a_total_past_the_bounds_is_not_clamped(combine):
    with pytest.raises(ValueError, match="got 2, outside its bounds of 0 to 1, in channel 'P'"):
        look(*[gs.Box(tag="P", position=(3, 3))] * 2, combine=combine)


def test_png_is_kept_for_normalised_data_alone():
    assert gs.GridSensor(tags=["P"], compression="png").compression == "png"
    with pytest.warns(UserWarning, match="'grid' stays uncompressed"):
        assert gs.GridSensor(tags=["P"], encode="count", compression="png").compression == "none"


@pytest.mark.parametrize("encode", ["tag_index", "one_hot", "count", across])
@pytest.mark.parametrize("subclassed", [False, True])
def test_nothing_shows_of_what_a_fresh_arrays_memory_held(encode, subclassed, monkeypatch):
    class Plus(gs.GridSensor):
        def write(self, view, out):
            assert not out.any()
            super().write(view, out)

    def used_before(shape, dtype=float, empty=np.empty):
        return np.ones(shape, dtype) if dtype == "f4" else empty(shape, dtype)

    sensor = (Plus if subclassed else gs.GridSensor)(tags=["P", "R"], shape=(10, 10), encode=encode)
    monkeypatch.setattr(np, "empty", used_before)
    grid = gs.observe([sensor], [ME, gs.Box(tag="P", position=(3, 3))])["grid"]
    assert lit(grid) == [[1, 7], [1, 8], [2, 7], [2, 8]]
    assert grid.max() == (3 if encode is across else 1)
