import math

import numpy as np
import oracles
import pytest
from oracles import TAGS

import gridworld_sensors as gs

SEEN = {"tags": ["wall", "food"], "occluders": ["wall"]}
SENSORS = [gs.GridSensor(shape=(21, 21), encode="count", **SEEN), gs.BufferSensor(capacity=99, **SEEN)]
WALLS = {
    "box": [gs.Box(tag="wall", position=(0, 3), size=(9, 1))],
    "segment": [gs.Segment(tag="wall", start=(-4.5, 3), end=(4.5, 3))],
    "tiles": [gs.Box(tag="wall", position=(x, 3)) for x in range(-4, 5)],
    "tiles with a seam ahead": [gs.Box(tag="wall", position=(x + 0.5, 3)) for x in range(-5, 5)],
    "tiles that meet at corners": [gs.Box(tag="wall", position=(x, 3 - x)) for x in range(-3, 7)],
}


def look(*bodies, angle=0.0, sensors=SENSORS):
    seen = gs.observe(sensors, [gs.Circle(tag="me", position=(0, 0), angle=angle), *bodies])
    return seen["grid"], seen["entities"]


@pytest.mark.parametrize("wall", WALLS)
def test_what_is_behind_a_wall_is_hidden_at_every_heading(wall):
    hidden = [gs.Circle(tag="food", position=place) for place in [(0, 6), (5, 5), (1, 4.01)]]
    in_front = gs.Circle(tag="food", position=(0, 1.5), radius=0.2)
    for angle in np.linspace(0, math.tau, 48, endpoint=False):
        grid, rows = look(*WALLS[wall], *hidden, angle=angle)
        assert (grid[..., 0].any(), grid[..., 1].any()) == (True, False)
        assert (rows[:, 1].any(), rows[:, 2].any()) == (True, False)
        grid, rows = look(*WALLS[wall], in_front, angle=angle)
        assert (grid[..., 1].any(), rows[:, 2].sum()) == (True, 1)


def test_the_near_side_of_a_tile_wall_shows_whole_and_the_row_behind_does_not():
    tiles = [gs.Box(tag="wall", position=(x, y)) for x in range(-10, 11) for y in (1, 2)]
    grid, rows = look(*tiles)
    assert np.argwhere(grid[..., 0]).tolist() == [[9, column] for column in range(21)]
    assert rows[:, 0].sum() == 21


def test_a_gap_in_a_wall_lets_sight_through():
    tiles = [gs.Box(tag="wall", position=(x, 3)) for x in range(-4, 5) if x]
    grid, rows = look(*tiles, gs.Circle(tag="food", position=(0, 8)), gs.Circle(tag="food", position=(4, 8)))
    assert np.argwhere(grid[..., 1]).tolist() == [[2, 10]]
    assert rows[:, 2].sum() == 1


def test_an_occluder_need_not_be_listed_and_a_listed_body_need_not_occlude():
    bodies = [*WALLS["box"], gs.Circle(tag="food", position=(0, 6))]
    unlisted = [kind(tags=["food"], occluders=["wall"]) for kind in (gs.GridSensor, gs.BufferSensor)]
    clear = [kind(tags=["food", "wall"]) for kind in (gs.GridSensor, gs.BufferSensor)]
    assert not any(seen.any() for seen in look(*bodies, sensors=unlisted))
    grid, rows = look(*bodies, sensors=clear)
    assert (grid[..., 0].any(), rows[:, 1].any()) == (True, True)


@pytest.mark.parametrize("seed", range(24))
def test_random_scenes_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    settings = {"tags": TAGS, "occluders": ["b", "x"]}
    grid = gs.GridSensor(
        shape=rng.integers(6, 12, 2),
        cell_size=rng.uniform(0.7, 1.5, 2),
        offset=rng.uniform(-3, 3, 2),
        encode=["one_hot", "count"][seed % 2],
        **settings,
    )
    buffer, bodies = gs.BufferSensor(capacity=12, range=6, **settings), oracles.scene(rng, 18, spread=6)
    seen = gs.observe([grid, buffer], bodies)
    np.testing.assert_array_equal(seen["grid"], oracles.grid(grid, bodies))
    np.testing.assert_allclose(seen["entities"], oracles.buffer(buffer, bodies), atol=1e-6)


@pytest.mark.parametrize("count", [12, 40, 90])
def test_a_wide_grid_among_few_or_many_occluders_matches_the_oracle(count):
    rng = np.random.default_rng(count)
    posts = [gs.Box(tag="b", position=place, size=0.2) for place in rng.uniform(-4, 4, (count, 2)) * (2, 0.6)]
    bodies = [oracles.ME, gs.Box(tag="a", position=(0, 2), size=(30, 0.2), angle=0.01), *posts]
    settings = {"shape": (5, 70), "cell_size": (0.25, 1), "tags": TAGS, "occluders": ["b"]}
    by_kernel, by_marks = gs.GridSensor(**settings), gs.GridSensor(name="max", combine="max", **settings)
    seen, shown = gs.observe([by_kernel, by_marks], bodies), oracles.cells(by_kernel, bodies)
    for cell, inside in shown.items():
        for name, listed in ("grid", inside[:1]), ("max", inside):
            assert seen[name][cell].tolist() == [any(body.tag == tag for body in listed) for tag in TAGS]
    assert seen["grid"][:, 62:].any()


def test_a_body_across_a_wide_grid_reaches_its_encoder_once():
    counts = []

    @gs.encoder(low=0, high=1, channels=["body"])
    def encode(seen):
        counts.append(len(seen))
        return np.ones((len(seen), 1))

    sensor = gs.GridSensor(shape=(3, 200), tags=["a"], encode=encode)
    grid = gs.observe([sensor], [oracles.ME, gs.Box(tag="a", position=(0, 1), size=(300, 2))])["grid"]
    assert (grid.sum(), counts[-1]) == (400, 1)


def test_a_fine_grid_shows_a_floor_wherever_lines_of_sight_reach():
    """A concave occluder has no plain shadow, so these lines take several batches."""
    arrow = gs.Polygon(tag="b", position=(0.01, 2), vertices=[(-1, 0), (0, 0.5), (1, 0), (0, 2)])
    bodies = [oracles.ME, gs.Circle(tag="a", position=(0, 0), radius=20), arrow]
    sensor = gs.GridSensor(shape=(40, 40), cell_size=0.25, tags=["a"], occluders=["b"])
    np.testing.assert_array_equal(gs.observe([sensor], bodies)["grid"], oracles.grid(sensor, bodies))
