"""The placement kernel and its broad phase."""

import numpy as np
import pytest
from worlds import begun

import gridworld_sensors as gs
from gridworld_sensors.compiling import kernel
from gridworld_sensors.geometry.broad_phase import NODE, insert, search


@pytest.mark.parametrize("coins", [3, 100])
def test_one_bodys_lack_of_room_leaves_the_others_their_places(coins):
    blocked = gs.Circle(tag="coin", alive=False, region=((-1, -1), (1, 1)))
    free = gs.Circle(tag="coin", alive=False, radius=0.1, count=coins)
    world = begun([blocked, free, gs.Box(tag="lid", position=(0, 0), size=3)], worlds=5)
    world.respawn("coin")
    assert (world.group("coin").alive == [False] + [True] * coins).all()


def test_many_bodies_keep_their_clearance():
    bodies = [
        gs.Circle(tag="ball", radius=0.2, clearance=0.15, count=400),
        gs.Box(tag="bar", position=(0, 0), size=(18, 1)),
    ]
    places = begun(bodies).group("ball").position[0]
    apart = np.linalg.norm(places[:, None] - places, axis=-1) + np.eye(400)
    assert 0.55 <= apart.min() < 0.56
    assert np.linalg.norm(np.maximum(abs(places) - (9, 0.5), 0), axis=-1).min() >= 0.35


def test_decor_neither_takes_room_nor_needs_it():
    pitch = gs.Box(tag="pitch", kind="decor", position=(0, 0), size=20)
    mark = gs.Circle(tag="mark", kind="decor", region=((-1, -1), (1, 1)))
    world = begun([gs.Agent(), pitch, mark, gs.Box(tag="lid", position=(0, 0), size=3)], worlds=5)
    assert world.alive.all()


@kernel
def find_overlaps(boxes, tree, table):
    size = 0
    for item in range(len(boxes)):
        for k in range(search(tree, size, boxes[item, 0], boxes[item, 1])):
            table[item, tree[k].found] += 1
        size = insert(tree, size, item, boxes[item, 0], boxes[item, 1])


def test_the_tree_finds_each_overlap_once_among_boxes_of_any_size_and_nan():
    rng = np.random.default_rng(0)
    middles = rng.normal(size=(300, 2)) * 10.0 ** rng.integers(-6, 6, (300, 1))
    halves = abs(middles) * rng.choice([0, 0.1, 2], (300, 2))
    middles[::50], middles[1::50] = np.nan, middles[2::50]
    low, high, table = middles - halves, middles + halves, np.zeros((300, 300), int)
    find_overlaps(np.hstack([low, high]).view(complex), np.empty(300, NODE), table)
    np.testing.assert_array_equal(
        table, np.tril(((low[:, None] <= high) & (low <= high[:, None])).all(-1), -1)
    )
    assert table.sum() > 300
