"""The walls of a large map are found through a tree, and behave as those of a small one do."""

import numpy as np
import pytest
from numba import njit
from worlds import assert_same, made

import gridworld_sensors as gs
from gridworld_sensors.geometry.fixed_tree import find_fixed
from gridworld_sensors.scene_files.tilemap import TileMap


class Wander(gs.Task):
    sensors = (gs.RaySensor(tags=["wall", "agent"], rays_per_side=8, half_angle=3, length=15, radius=0.1),)

    def __init__(self, walls):
        self.scene = gs.Scene(size=(40, 40), bodies=[gs.Agent(count=3, radius=0.3), *walls])

    def step(self, world):
        world.remove("wall", world.touched("wall", "agent") & (world.steps[:, None] % 5 == 0))
        return gs.Outcome()


def test_indexed_walls_give_the_same_run_as_plain_ones():
    tilemap = TileMap(np.random.default_rng(0).random((40, 40)) < 0.2, 1.0)
    envs = [made(Wander(tilemap.boxes(most)), 2) for most in (0, 9999)]
    assert [len(env.world.fixed_tree) > 1 for env in envs] == [True, False]
    for _ in range(60):
        action = envs[0].action_space.sample()
        assert_same(*((env.step(action)[0], env.world.position, env.world.alive) for env in envs))
    assert not envs[0].world.alive.all()


def test_a_search_along_a_ray_finds_as_few_walls_on_a_large_map_as_on_a_small_one():
    search, counts = njit(lambda tree, *rest: find_fixed(tree, rest[0], rest[1], rest[2], rest[3])), []
    for side in (64, 512):
        walls = TileMap(np.random.default_rng(0).random((side, side)) < 0.2, 1.0).boxes(0)
        tree = gs.Scene(size=(side, side), bodies=[gs.Agent(), *walls]).layout.fixed_tree
        counts.append(search(tree, 0j, 0.6 + 0.8j, 20 + 0j, np.empty(side**2, np.int64)))
    assert counts[1] == pytest.approx(counts[0], rel=0.6)
    assert 0 < counts[1] < 150
