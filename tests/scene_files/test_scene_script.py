import numpy as np
import pytest
from mazes import last_rewards, scene_text, started, steps_from, tiles_in

AGENT, EXIT = 'shape = "agent", symbol = "A"', 'shape = "circle", tag = "exit", symbol = "E"'
PIT = 'shape = "box", tag = "pit", symbol = "~", kind = "trigger"'
TOUCH = "exit = { reward = 1, end = true }\npit = { reward = -1, end = true }\n"


def maps_with_a_way_round(count):
    rng = np.random.default_rng(0)
    while count:
        tiles = rng.choice(list(".~#"), rng.integers(3, 8, 2), p=[0.6, 0.3, 0.1])
        tiles.flat[rng.choice(tiles.size, 3, replace=False)] = list("AE~")
        if tiles_in(tiles == "E") <= set(
            steps_from(tiles_in(tiles == "A"), tiles_in(np.isin(tiles, list(".E"))))
        ):
            count -= 1
            build = rng.choice(["", "", ", thrust = 40", ", drag = 2", ", turn_speed = 2"])
            yield scene_text(
                tiles, AGENT + build, EXIT, PIT, top=f"tile_size = {rng.choice([1.25, 2, 2, 3])}", touch=TOUCH
            )


@pytest.mark.parametrize("continuous", [False, True])
def test_the_script_wins_on_every_map_with_a_way_round_the_pits(saved, continuous):
    for text in maps_with_a_way_round(20):
        assert (last_rewards(started(saved(text), 8, continuous=continuous)) == 1).all(), text


MUD = 'shape = "box", tag = "other", symbol = "o", kind = "trigger"'
COIN = 'shape = "circle", tag = "other", symbol = "o"'


@pytest.mark.parametrize(
    ("rows", "other", "effect"),
    [
        ("A~E .~. .o.", MUD, "reward = -0.1"),
        ("A~E .~. .o.", COIN + ", kind = 'static', radius = 0.5", "remove = true"),
        ("o~A.E", COIN, "reward = 0.5, remove = true"),
        ("~o...A ~~~~~E", COIN + ", radius = 0.1", "reward = 0.5, remove = true"),
    ],
    ids=[
        "through mud",
        "through a post that breaks",
        "without a prize behind a pit",
        "after a prize at the brink",
    ],
)
def test_the_script_does_what_it_takes_to_keep_out_of_a_pit(saved, rows, other, effect):
    text = scene_text(rows.split(), AGENT, EXIT, PIT, other, touch=TOUCH + f"other = {{ {effect} }}")
    assert (last_rewards(started(saved(text), 8)) == 1).all()


def test_the_script_goes_round_a_pit_that_covers_many_tiles(saved):
    pit = 'shape = "box", tag = "pit", kind = "trigger", size = 6, position = [0, 0]'
    text = scene_text([".....", ".....", "A...E", ".....", "....."], AGENT, EXIT, pit, touch=TOUCH)
    assert (last_rewards(started(saved(text), 8)) == 1).all()


def test_a_hole_that_ends_the_episode_for_nothing_is_no_exit_where_an_end_pays(saved):
    touch = "exit = { reward = 2, end = true }\npit = { end = true }"
    text = scene_text(["A~E", "..."], AGENT, EXIT, PIT, top="step_reward = -1", touch=touch)
    assert (last_rewards(started(saved(text), 8)) == 1).all()
