import numpy as np
import pytest
from mazes import steps_from, tiles_in

from gridworld_sensors import random_maze, random_rooms, reachable, tile_centres, tiles_at, walking_distances


def closed(walls):
    return walls[[0, -1]].all() and walls[:, [0, -1]].all()


def test_distances_match_a_plain_search():
    rng = np.random.default_rng(1)
    for _ in range(40):
        walls = rng.random(rng.integers(1, 10, 2)) < rng.uniform(0.1, 0.9)
        starts = rng.random(walls.shape) < 0.1
        found = steps_from(tiles_in(starts), tiles_in(~walls))
        expected = [found.get(tile, np.inf) for tile in np.ndindex(walls.shape)]
        assert walking_distances(walls, starts).ravel().tolist() == expected
        assert tiles_in(reachable(walls.T, (0, 0)).T) == set(steps_from([(0, 0)], tiles_in(~walls)))


@pytest.mark.parametrize("shape", [(3, 3), (3, 9), (11, 7), (21, 21)])
def test_a_maze_has_exactly_one_way_between_any_two_tiles(shape):
    walls = random_maze(shape, np.random.default_rng(0))
    free = ~walls
    links = (free[1:] & free[:-1]).sum() + (free[:, 1:] & free[:, :-1]).sum()
    assert (walls.shape, closed(walls), free[1::2, 1::2].all()) == (shape, True, True)
    assert set(steps_from([(1, 1)], tiles_in(free))) == tiles_in(free)
    assert links == free.sum() - 1


def test_rooms_are_joined_by_their_doorways_and_by_nothing_else():
    rng = np.random.default_rng(0)
    for _ in range(100):
        rows, columns = rng.integers(3, 16, 2)
        count = rng.integers(((rows - 1) // 2) * ((columns - 1) // 2)) + 1
        walls, doors = random_rooms((rows, columns), count, rng)
        assert closed(walls)
        assert set(steps_from([(1, 1)], tiles_in(~walls))) == tiles_in(~walls)
        walls[*doors.T] = True
        left, rooms = tiles_in(~walls), 0
        while left:
            room = list(steps_from([min(left)], left))
            assert len(room) == np.prod(np.ptp(room, axis=0) + 1)
            left, rooms = left.difference(room), rooms + 1
        assert rooms == count == len(doors) + 1


def test_the_generator_alone_fixes_a_level():
    for make in (lambda rng: random_maze((9, 9), rng), lambda rng: random_rooms((13, 13), 4, rng)[0]):
        levels = [make(np.random.default_rng(seed % 20)).tobytes() for seed in range(40)]
        assert levels[:20] == levels[20:]
        assert len(set(levels)) == 20


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda rng: random_maze((8, 9), rng), "must be odd"),
        (lambda rng: random_maze((9, 10**6), rng), "past the limit"),
        (lambda rng: random_rooms((5, 5), 5, rng), "rooms in 5 x 5 tiles is 5, past the limit of 4"),
        (lambda rng: reachable(np.zeros((3, 3)), (0, 0)), "walls must be bools"),
        (lambda rng: reachable(np.zeros((3, 3), bool), (-1, 0)), r"within \(3, 3\).*not \[-1, 0\]"),
    ],
)
def test_bad_input_is_refused(call, advice):
    with pytest.raises(ValueError, match=advice):
        call(np.random.default_rng(0))


def test_tiles_and_positions_read_like_a_map():
    assert tile_centres([(0, 0), (1, 2)], (2, 3), 2).tolist() == [[-2, 1], [2, -1]]
    assert tiles_at([(-1.1, 0.1), (2, -1), (99, 99)], (2, 3), 2).tolist() == [[0, 0], [1, 2], [0, 2]]
    assert tiles_at(np.array([[np.nan, 0.1], [2, -1]])[::-1], (2, 3), 2).tolist() == [[1, 2], [0, 0]]
    with pytest.raises(ValueError, match=r"positions must have shape \(..., 2\), not \(4,\)"):
        tiles_at([0, 0, 1, 1], (2, 3), 2)
