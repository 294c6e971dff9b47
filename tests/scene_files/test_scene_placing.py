import numpy as np
import pytest
from mazes import scene_text, started, steps_from, tiles_in, tiles_of

from gridworld_sensors.scene_files import SceneTask

AGENT = 'shape = "agent", symbol = "A"'
COINS = 'shape = "circle", tag = "coin", radius = 0.3, count = 3'
BLOCK = 'shape = "box", tag = "block", symbol = "B"'
FENCE = 'shape = "segment", tag = "fence", start = [{}], end = [{}]'
RESPAWN = "coin = { reward = 1, respawn = true }\n"


def assert_in_reach(world, free, tag="coin"):
    assert world.group(tag).alive.all()
    for [agent], bodies in zip(tiles_of(world, "agent").tolist(), tiles_of(world, tag).tolist(), strict=True):
        assert set(map(tuple, bodies)) <= set(steps_from([tuple(agent)], free))


def test_what_is_scattered_or_respawned_on_a_random_map_is_in_reach(saved):
    rng, respawns = np.random.default_rng(0), 0
    for _ in range(8):
        tiles = rng.choice(list(".#B~"), (7, 8), p=[0.6, 0.2, 0.1, 0.1])
        tiles[0, :3], tiles[-1, -2:] = ".", list("B~")
        pit = 'shape = "box", tag = "pit", symbol = "~", kind = "trigger"'
        text = scene_text(
            tiles, 'shape = "agent"', COINS, BLOCK, pit, touch=RESPAWN + "pit = { end = true, reward = -1 }"
        )
        envs = started(saved(text), 12)
        for _ in range(3):
            assert_in_reach(envs.world, tiles_in(tiles == "."))
            respawns += sum(envs.step(envs.scripted_action())[1].sum() for _ in range(10))
    assert respawns > 100


def test_a_small_room_in_a_large_map_gets_all_the_bodies(saved):
    tiles = np.full((60, 60), ".")
    tiles[2, :3] = tiles[:3, 2] = "#"
    tiles[0, 0], tiles[-1, -1] = "A", "B"
    envs = started(saved(scene_text(tiles, AGENT, COINS, BLOCK)), 8)
    assert (tiles_of(envs.world, "coin") < 2).all()
    assert len(np.unique(envs.world.group("coin").position)) == 8 * 3 * 2


def test_tiles_are_drawn_in_the_room_of_the_agent_that_was_drawn(saved):
    goal = 'shape = "circle", tag = "coin", symbol = "o", count = 1'
    world = started(saved(scene_text(["A.o#o.A#A#o"], AGENT + ", count = 1", goal))).world
    pairs = np.hstack([tiles_of(world, "agent")[..., 1], tiles_of(world, "coin")[..., 1]])
    assert np.unique(pairs, axis=0).tolist() == [[0, 2], [6, 4]]


def test_an_agent_is_scattered_where_it_can_get_to_the_exit(saved):
    text = scene_text(
        ["E.#...", "..#..B"], 'shape = "agent"', BLOCK, 'shape = "circle", tag = "exit", symbol = "E"'
    )
    assert (tiles_of(started(saved(text)).world, "agent")[..., 1] < 2).all()


def test_barriers_that_are_drawn_cut_nothing_off(saved):
    exit = 'shape = "circle", tag = "exit", symbol = "E"'
    text = scene_text(
        ["ABB", "BBB", "BBE"],
        AGENT,
        BLOCK + ", count = 3",
        exit,
        COINS,
        touch="exit = { reward = 1, end = true }",
    )
    world = started(saved(text), 32).world
    for index, blocks in enumerate(tiles_of(world, "block").tolist()):
        for tag in ("coin", "exit"):
            assert_in_reach(
                world.part(slice(index, index + 1)), set(np.ndindex(3, 3)) - set(map(tuple, blocks)), tag
            )


@pytest.mark.parametrize(("gap", "passes"), [(0.7, False), (0.96, False), (1.0, True), (1.05, True)])
def test_a_gap_in_a_fence_counts_if_the_agent_fits_through(saved, gap, passes):
    fences = FENCE.format("0, -5", "0, 0"), FENCE.format(f"0, {gap}", "0, 5")
    text = scene_text(None, 'shape = "agent", position = [-2, 0]', COINS, *fences, top="size = 10")
    assert (started(saved(text)).world.group("coin").position[..., 0] > 0.5).any() == passes


def test_a_body_that_can_never_be_in_reach_is_refused_unless_it_is_a_hazard(saved):
    bodies = AGENT, BLOCK, COINS + ", region = [[1, -1], [5, 1]]"
    with pytest.raises(
        ValueError, match="line 3: found no space for body 'coin' where an agent can get to it"
    ):
        SceneTask(saved(scene_text(["A.B.."], *bodies)))
    assert started(saved(scene_text(["A.B.."], *bodies, touch="coin = { reward = -1 }"))).world.alive.all()


def test_an_agent_passes_what_it_ignores(saved):
    world = started(saved(scene_text(["A.B.."], AGENT + ", ignore = ['block']", BLOCK, COINS))).world
    assert (tiles_of(world, "coin")[..., 1] > 2).any()


def test_no_episode_starts_without_a_declared_body(saved):
    exit = 'shape = "box", tag = "exit", kind = "trigger", size = 3'
    coins = 'shape = "circle", tag = "coin", count = 20'
    text = scene_text(["A...A", ".....", ".....", "A...A"], AGENT + ", count = 1", coins, exit)
    assert started(saved(text), 100).world.alive.all()


def test_one_tile_is_drawn_with_the_luck_that_choice_would_use():
    for count in (1, 2, 7, 20_001):
        ours, theirs = np.random.default_rng(count), np.random.default_rng(count)
        for _ in range(5):
            assert ours.integers(count) == theirs.choice(count, 1, replace=False)[0]


CORRIDOR, ROOM = ["#####", "#A..#", "#####"], ["#####", "#A..#", "#...#", "#####"]


@pytest.mark.parametrize(
    ("rows", "bodies", "advice"),
    [
        (
            CORRIDOR,
            [AGENT + ", radius = 1.1"],
            "line 9: body 'agent', in row 2, column 2 .* is 2.2 x 2.2.*tile_size",
        ),
        (["A.."], [AGENT + ", radius = 1.1"], "does not fit"),
        (["BBB", "A..", "BBB"], [AGENT + ", radius = 1.1", BLOCK], "does not fit"),
        (["###", "AB.", "###"], [AGENT, BLOCK + ", mass = 1, size = [1, 3]"], "'block'.*does not fit"),
        (CORRIDOR, [AGENT, 'shape = "agent", position = [0, 2]'], "row 1, column 3 .* starts inside a wall"),
    ],
)
def test_a_body_that_would_start_wedged_is_refused(saved, rows, bodies, advice):
    with pytest.raises(ValueError, match=advice):
        SceneTask(saved(scene_text(rows, *bodies)))


@pytest.mark.parametrize(("rows", "radius"), [(CORRIDOR, 1), (ROOM, 1.4)])
def test_a_wide_agent_that_has_room_stays_inside(saved, rows, radius):
    envs = started(saved(scene_text(rows, AGENT + f", radius = {radius}")), 16)
    envs.action_space.seed(0)
    for _ in range(60):
        envs.step(envs.action_space.sample())
    assert (np.abs(envs.world.agents.position) <= np.divide(envs.world.size, 2) - 2 - radius + 0.05).all()
