from collections import deque

import numpy as np
from worlds import begun, run

import gridworld_sensors as gs
from gridworld_sensors.tasks.scene_file.flood import FAR, distances
from gridworld_sensors.tasks.scene_file.tilemap import TileMap


def random_maps(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        walls = rng.random(rng.integers(1, 10, 2)) < rng.uniform(0.1, 0.9)
        yield walls, TileMap("\n".join("".join(row) for row in np.where(walls, "#", ".")), 1.5)


def test_boxes_cover_exactly_the_wall_tiles_and_no_straight_face_has_a_seam():
    for walls, tilemap in random_maps(60):
        centres = tilemap.centres(np.moveaxis(np.indices(walls.shape), 0, -1))
        covers = [
            (abs(centres - box.position) < np.divide(box.size, 2)).all(axis=-1) for box in tilemap.boxes()
        ]
        covers = np.reshape(covers, (-1, *walls.shape)).astype(bool)
        np.testing.assert_array_equal(covers.any(axis=0), walls)
        for solid, boxes in ((walls, covers), (walls.T, covers.swapaxes(1, 2))):
            beside = np.pad(solid, ((1, 1), (0, 0)))
            for row, line in [*enumerate(solid & ~beside[2:]), *enumerate(solid & ~beside[:-2])]:
                for face in np.split(np.arange(len(line)), np.flatnonzero(np.diff(line)) + 1):
                    assert not line[face[0]] or boxes[:, row, face].all(axis=1).any()


def test_a_room_needs_four_boxes():
    assert len(TileMap("#####\n#...#\n#...#\n#####", 2).boxes()) == 4


def test_an_agent_slides_past_a_junction_as_along_one_box():
    def slide(walls):
        agent = gs.Agent(position=(-7, -1.5), angle=-0.8)
        return run(begun([agent, *walls], size=(18, 6)), 25, (1, 0)).agents.position

    junctions = TileMap("..#.#.#..\n#########\n.........", 2).boxes()
    np.testing.assert_allclose(slide(junctions), slide([gs.Box(tag="wall", position=(0, 0), size=(18, 2))]))


def test_floor_that_is_cut_off_from_every_symbol_is_filled_in():
    tilemap = TileMap("###\n#A####\n#..#.#\n######", 1)
    assert np.argwhere(~tilemap.walls).tolist() == [[1, 1], [2, 1], [2, 2]]
    assert tilemap.enclosed


def test_tiles_and_centres_read_like_a_map():
    tilemap = TileMap("A..\n...", 2)
    assert tilemap.places("A").tolist() == [[-2, 1]]
    assert tilemap.tiles(np.array([[-1.1, 0.1], [2, -1], [99, 99]])).tolist() == [[0, 0], [1, 2], [0, 2]]


def test_distances_match_a_plain_search():
    rng = np.random.default_rng(1)
    for walls, _ in random_maps(40):
        sources = rng.random(walls.shape) < 0.1
        found = {tuple(tile): 0 for tile in np.argwhere(sources).tolist()}
        queue, floor = deque(found), {tuple(tile) for tile in np.argwhere(~walls).tolist()}
        while queue:
            r, c = queue.popleft()
            for tile in ({(r + 1, c), (r - 1, c), (r, c + 1), (r, c - 1)} & floor) - found.keys():
                found[tile] = found[r, c] + 1
                queue.append(tile)
        expected = [found.get(tile, FAR) for tile in np.ndindex(walls.shape)]
        assert distances(sources[None], walls[None]).ravel().tolist() == expected
