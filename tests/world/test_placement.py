"""The placer and its broad phase."""

import dataclasses

import numpy as np
import pytest
from worlds import assert_same, begun

import gridworld_sensors as gs
from gridworld_sensors.compiling import kernel
from gridworld_sensors.geometry.broad_phase import NODE, insert, search
from gridworld_sensors.world.placement.respawn import NO_TREE, respawn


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


@kernel
def respawn_one(ground, leash, world, slot):
    respawn(ground, leash, world, slot, NO_TREE)


@pytest.mark.parametrize("tiles", [None, (5, 7)])
def test_compiled_code_respawns_one_body_where_the_world_would(tiles):
    scene = gs.Scene(bodies=[gs.Agent(count=2), gs.Box(tag="crate", count=3, angle=None)], tiles=tiles)
    ours, theirs = (gs.World(scene, 8).fresh(np.arange(8, dtype=np.uint64)) for _ in range(2))
    for world in (ours, theirs):
        if tiles:
            world.set_map(np.tile(np.arange(7) == 4, (5, 1)))
        world.settle()
    before = ours.position.copy()
    for tag, slot in (("agent", 1), ("crate", 2), ("crate", 4)):
        group = theirs.group(tag)
        theirs.respawn(tag, np.tile(np.arange(group.count) == slot - group.slots.start, (8, 1)))
        for index in range(8):
            respawn_one(*scene.layout.placer.arguments(ours), index, slot)
    assert_same(ours.state(), theirs.state())
    assert ((ours.position != before).all(axis=-1)[:, :5] == [False, True, True, False, True]).all()
    assert not tiles or (ours.position[:, :5, 0] < 1).all()


def test_a_map_inside_a_wider_arena_can_be_walked_round():
    scene = gs.Scene(
        bodies=[gs.Agent(position=(-2, 0)), gs.Circle(tag="coin", count=6)], tiles=(3, 3), size=(6, 12)
    )
    walls = np.tile(np.arange(3) == 1, (3, 1))
    for size, crosses in (((6, 12), True), ((12, 6), False)):
        world = gs.World(dataclasses.replace(scene, size=size), 8).fresh(np.arange(8, dtype=np.uint64))
        world.set_map(walls)
        world.settle()
        assert (world.walls == walls).all()
        assert (world.group("coin").position[..., 0] > 1).any() == crosses


def test_an_agent_keeps_the_angle_that_a_reset_gave_it_when_a_map_moves_it():
    world = gs.World(gs.Scene(bodies=[gs.Agent()], tiles=(3, 7)), 16).fresh(np.arange(16, dtype=np.uint64))
    world.agents.angle = 0.5
    world.set_map(np.tile(np.arange(7) == 4, (3, 1)))
    assert (world.agents.position[..., 0] < 1).all()
    assert (world.agents.angle == 0.5).all()
