import numpy as np
from worlds import begun, run

import gridworld_sensors as gs
from gridworld_sensors.scene_files.tilemap import TileMap


def drawn(rows, tile_size):
    return TileMap(np.array([list(row) for row in rows.split()]) == "#", tile_size)


def random_maps(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        walls = rng.random(rng.integers(1, 10, 2)) < rng.uniform(0.1, 0.9)
        yield walls, TileMap(walls, 1.5)


def test_boxes_cover_exactly_the_wall_tiles_and_no_straight_face_has_a_seam():
    for walls, tilemap in random_maps(60):
        centres = tilemap.grid.centres(np.moveaxis(np.indices(walls.shape), 0, -1))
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
    assert len(drawn("#####\n#...#\n#...#\n#####", 2).boxes()) == 4


def test_an_agent_slides_past_a_junction_as_along_one_box():
    def slide(walls):
        agent = gs.Agent(position=(-7, -1.5), angle=-0.8)
        return run(begun([agent, *walls], size=(18, 6)), 25, (1, 0)).agents.position

    junctions = drawn("..#.#.#..\n#########\n.........", 2).boxes()
    np.testing.assert_allclose(slide(junctions), slide([gs.Box(tag="wall", position=(0, 0), size=(18, 2))]))


def test_space_for_a_rectangle_matches_trying_every_place():
    for walls, tilemap in random_maps(30):
        expected = np.zeros_like(walls)
        for row, column in np.ndindex(max(len(walls) - 1, 0), max(walls.shape[1] - 2, 0)):
            expected[row : row + 2, column : column + 3] |= not walls[
                row : row + 2, column : column + 3
            ].any()
        np.testing.assert_array_equal(tilemap.space_for((4, 3), walled=True), expected)
