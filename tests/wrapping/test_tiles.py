"""from_tiles, against boxes made one by one, and against MiniGrid's own view."""

import gymnasium as gym
import minigrid
import numpy as np
import pytest
from minigrid.core.constants import OBJECT_TO_IDX
from worlds import assert_same

import gridworld_sensors as gs

gym.register_envs(minigrid)
KINDS = ["wall", "door", "key", "goal", "ball", "box", "lava"]
AHEAD = {
    "shape": (7, 7),
    "offset": (0, 3),
    "tags": KINDS,
}  # MiniGrid's agent is in the middle of its last row


def minigrid_bodies(game):
    encoded = game.grid.encode().swapaxes(0, 1)
    agent = gs.Circle(tag="agent", position=game.agent_pos, radius=0.3, angle=game.agent_dir * np.pi / 2)
    tags, fields = {OBJECT_TO_IDX[kind]: kind for kind in KINDS}, {"looks": encoded[..., 1:]}
    return [agent] + gs.from_tiles(encoded[..., 0], tags, fields=fields)  # noqa: RUF005


@gs.encoder(channels=["kind", "color", "state"])
def as_minigrid_does(seen):
    kinds = np.array([OBJECT_TO_IDX[kind] for kind in KINDS])
    return np.column_stack([kinds[seen.tag], seen["looks"].reshape(-1, 2)])


def wander(name, sensor, see_through_walls):
    """Our grid, MiniGrid's own picture, and the cells of the two that should agree, at each random step."""
    game = gym.make(name)
    game.unwrapped.see_through_walls = see_through_walls
    env = gs.SensorObservation(game, [sensor], bodies=minigrid_bodies, forward="+x", y_down=True)
    rng, game = np.random.default_rng(0), game.unwrapped
    for seed in range(3):
        env.reset(seed=seed)
        for action in rng.choice([0, 1, 2, 2, 2, 3, 4, 5], 40):
            seen, _, terminated, truncated, _ = env.step(action)
            rows, columns = np.mgrid[:7, :7][..., None]
            x, y = (game.agent_pos + (6 - rows) * game.dir_vec + (columns - 3) * game.right_vec).transpose(
                2, 0, 1
            )
            on_map = (x >= 0) & (x < game.width) & (y >= 0) & (y < game.height)  # beyond, it shows walls
            on_map[6, 3] = False  # and here, what the agent carries
            yield seen["grid"], seen["image"].swapaxes(0, 1), on_map
            if terminated or truncated:
                break


LEVELS = ["DoorKey-6x6", "KeyCorridorS3R2", "LavaGapS7", "Dynamic-Obstacles-8x8"]


@pytest.mark.filterwarnings("ignore:.*in the first episode no body")
@pytest.mark.parametrize("level", LEVELS)
def test_a_grid_equals_minigrids_own_view(level):
    sensor, kinds = gs.GridSensor(**AHEAD, encode=as_minigrid_does), set()
    for ours, theirs, on_map in wander(f"MiniGrid-{level}-v0", sensor, see_through_walls=True):
        theirs = np.where(theirs[..., :1] == OBJECT_TO_IDX["empty"], 0, theirs)
        np.testing.assert_array_equal(ours[on_map], theirs[on_map])
        kinds.update(ours[..., 0].flat)
    assert len(kinds) >= 3


@pytest.mark.filterwarnings("ignore:.*in the first episode no body")
def test_what_a_wall_hides_in_minigrid_it_hides_from_us():
    sensor, hidden = gs.GridSensor(**AHEAD, occluders=["wall"]), 0
    for ours, theirs, on_map in wander("MiniGrid-FourRooms-v0", sensor, see_through_walls=False):
        unseen = on_map & (theirs[..., 0] == OBJECT_TO_IDX["unseen"])
        assert not ours[unseen].any()
        hidden += unseen.sum()
    assert hidden > 100


@pytest.mark.parametrize("size", [1, 0.3, (2, 5)])
def test_tiles_are_boxes_centred_on_their_column_and_row(size):
    array, tags = np.random.default_rng(0).integers(4, size=(5, 8)), {1: "a", 2: "b", 3: "a"}
    boxes = [
        gs.Box(tag=tags[value], position=np.multiply((column, row), size), size=size)
        for (row, column), value in np.ndenumerate(array)
        if value
    ]
    tiles = gs.from_tiles(array, tags=tags, tile_size=size)
    assert [(b.tag, b.position, b.outline) for b in tiles] == [(b.tag, b.position, b.outline) for b in boxes]
    sensors = [kind(tags=["a", "b"]) for kind in (gs.GridSensor, gs.RaySensor, gs.BufferSensor)]
    sensors.append(gs.RenderSensor(follow=False))
    assert_same(gs.observe(sensors, tiles, "b"), gs.observe(sensors, boxes, "b"))


@pytest.mark.parametrize(
    ("array", "wall"),
    [
        (["#..", ".#."], "#"),
        (["#..\r\n", ".#."], "#"),
        (np.array(["#..", ".#."]), "#"),
        (np.array([list("#.."), list(".#.")]), "#"),
        ([[1, None, "a"], [0, 1, 2.5]], 1),
        (np.array([["wall", None, None], [None, "wall", None]]), "wall"),
        (np.eye(2, 3, dtype=bool), True),
        (np.eye(3, 2, dtype=np.uint8).T, 1),
        (np.eye(2, 3), 1),
    ],
)
def test_any_kind_of_array_gives_the_same_tiles(array, wall):
    assert [body.position for body in gs.from_tiles(array, {wall: "wall", -7: "x"})] == [(0, 0), (1, 1)]


def test_a_later_change_to_the_arrays_changes_no_list():
    array, heights = np.eye(2), np.full((2, 2), 5)
    tiles = gs.from_tiles(array, {1: "a"}, fields={"height": heights})
    array[:], heights[:] = 0, 0
    assert [body.fields for body in tiles] == [{"height": 5}] * 2
    assert list(gs.from_tiles(array, {1: "a"})) == list(gs.from_tiles([], {1: "a"})) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"array": np.zeros((2, 2, 3))}, r"shape \(rows, columns\), not \(2, 2, 3\)"),
        ({"array": [1, 2]}, "a list of rows of tiles, not"),
        ({"array": None}, "a list of rows of tiles, not None"),
        ({"array": "#.\n.#"}, "splitlines"),
        ({"array": ["##", "#"]}, "row 1 of the tiles has 1 columns, but row 0 has 2"),
        ({"array": [[[1, 2]]]}, "each tile must be one value"),
        ({"array": np.indices((300, 300)).sum(axis=0) % 2}, "number of bodies is 45000, past the limit"),
        ({"tags": ["wall"]}, "must be a dict by value"),
        ({"tags": {"wall": 1}}, "each tag must be a non-empty string, not 1"),
        ({"tile_size": 0}, "tile_size must be positive"),
        ({"tile_size": 1e9}, "the size of the array of tiles"),
        ({"fields": {"a": np.ones((3, 2))}}, r"field 'a' has shape \(3, 2\), but the tiles have \(2, 3\)"),
        ({"fields": {"a": [list("abc")] * 2}}, "field 'a' must be an array of numbers"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gs.from_tiles(**{"array": np.eye(2, 3), "tags": {1: "wall"}} | arguments)


def test_letters_find_the_bytes_of_gymnasiums_frozen_lake():
    holes = gs.from_tiles(gym.make("FrozenLake-v1").unwrapped.desc, {"H": "hole"})
    assert [hole.position for hole in holes] == [(1, 1), (3, 1), (3, 2), (0, 3)]


def test_an_origin_moves_every_tile():
    tiles = gs.from_tiles(["#.", ".#"], {"#": "wall"}, (32, 8), origin=(16, 4))
    assert [tile.position for tile in tiles] == [(16, 4), (48, 12)]


def test_merged_tiles_look_as_single_ones_do():
    tiles, tags = np.random.default_rng(0).choice(3, (20, 30), p=[0.6, 0.3, 0.1]), {1: "a", 2: "b"}
    tiles[8:13, 8:13], me = 0, gs.Circle(tag="me", position=(10.1, 25.2), angle=0.3)
    sensors = [gs.GridSensor(tags=["a", "b"], combine="max"), gs.RaySensor(tags=["a", "b"], half_angle=3)]
    single, merged = (gs.from_tiles(tiles, tags, (1, 2), origin=(0, 5), merge=each) for each in (False, True))
    assert len(merged) < len(single)
    assert_same(gs.observe(sensors, [me, *merged]), gs.observe(sensors, [me, *single]))


def test_of_too_many_tiles_the_commonest_are_merged():
    tiles = np.ones((2048, 2048), np.uint8)
    tiles[80:121, 80:121], tiles[90, 90:93] = 0, 2
    bodies = gs.from_tiles(tiles, {1: "wall", 2: "coin"})
    assert [body.tag for body in bodies] == ["coin"] * 3 + ["wall"] * 4
    seen = gs.observe(
        [gs.RaySensor(angles=[0], length=41)], [gs.Circle(tag="me", position=(100, 100)), *bodies]
    )
    assert seen["rays"][-1] == pytest.approx(0.5)


@pytest.mark.parametrize("upright", [False, True])
def test_the_longest_level_is_merged_whole_and_a_longer_one_is_refused(upright):
    def merged(length):
        return gs.from_tiles(np.ones((length, 1) if upright else (1, length)), {1: "ground"})

    [ground] = merged(65_535)
    assert (max(ground.position), np.max(ground.vertices)) == (32_767, 32_767.5)
    with pytest.raises(ValueError, match="longer side of tiles that are merged is 65536"):
        merged(65_536)
