import copy
import os
import pickle

import gymnasium as gym
import numpy as np
import pytest
from mazes import ID, last_rewards, scene_text, started, tiles_in, tiles_of
from worlds import assert_same, play

from gridworld_sensors import limits
from gridworld_sensors.scene_files import SceneTask

AGENT, COIN = 'shape = "agent", symbol = "A"', 'shape = "circle", tag = "coin", symbol = "o"'
ROWS = ["#######", "#A..#o#", "#.#...#", "#######"]
MOVING_AI = "type octile\nheight 3\nwidth 4\nmap\n.G@O\nS.TW\n....\n"


def walls_of(task, tile_size=2):
    """Which tiles the scene's own boxes cover."""
    columns, rows = np.divide(task.scene.size, tile_size).astype(int)
    centres = (np.moveaxis(np.indices((rows, columns)), 0, -1)[..., ::-1] + 0.5) * tile_size
    centres = (centres - np.divide(task.scene.size, 2)) * (1, -1)
    boxes = [body for body in task.scene.bodies if body.tag == "wall"]
    return np.any(
        [(abs(centres - box.position) < np.divide(box.size, 2)).all(axis=-1) for box in boxes], axis=0
    )


@pytest.fixture
def beside(saved, tmp_path):
    """Writes a map file, and a scene file that names it."""

    def save(content, *bodies, name="level.map", **parts):
        (tmp_path / "level.map").write_bytes(content.encode())
        return saved(scene_text(None, *bodies, top=f"map_file = '{name}'\n" + parts.pop("top", ""), **parts))

    return save


def indented(opening, margin, closing="'''"):
    return f"map = {opening}" + f"\n{margin}".join(ROWS) + closing


@pytest.mark.parametrize(
    "drawing",
    [
        indented("'''", " " * 9),
        indented("'''", ""),
        indented("'''  ", " " * 11),
        indented("'''  ", "  "),
        indented('"""\\\n    ', "    ", '"""'),
        "\t" + indented("'''", "\t" + " " * 9),
        indented("'''", " " * 9).replace("\n", "\r\n"),
        f"map = {ROWS}",
    ],
)
def test_a_map_loads_as_it_stands_in_the_file(saved, drawing):
    clean = SceneTask(saved(scene_text(ROWS, AGENT, COIN)))
    assert SceneTask(saved(scene_text(None, AGENT, COIN, top=drawing))).scene == clean.scene


@pytest.mark.parametrize("margin", ["  ", " " * 8, " " * 10, "\t"])
def test_a_first_row_that_does_not_line_up_is_refused(saved, margin):
    with pytest.raises(ValueError, match=r"line 2: .*Start the first row on a line of its own"):
        SceneTask(saved(scene_text(None, AGENT, COIN, top=indented("'''", margin))))


def test_floor_is_filled_in_only_where_no_body_stands_and_no_way_leads(saved):
    rows = ["####..", "#A##.#", "######", "#.#.##", "######"]
    coin = 'shape = "circle", tag = "coin", position = [1, -2]'
    assert tiles_in(~walls_of(SceneTask(saved(scene_text(rows, AGENT, coin))))) == {(1, 1), (3, 3)}
    unfenced = SceneTask(saved(scene_text(["A#.", "###"], AGENT, top="walls = false")))
    assert tiles_in(~walls_of(unfenced)) == {(0, 0), (0, 2)}


def test_sokoban_loads_as_written(saved):
    legend = '"@" = "agent"\n"+" = ["agent", "goal"]\n"$" = "box"\n"*" = ["box", "goal"]\n"." = "goal"'
    bodies = 'shape = "agent"', 'shape = "box", tag = "box", mass = 1', 'shape = "circle", tag = "goal"'
    world = started(
        saved(scene_text(["  ####", "###* #", "#+$ .#", "######"], *bodies, legend=legend)), 1
    ).world
    assert {tag: tiles_of(world, tag)[0].tolist() for tag in ("agent", "box", "goal")} == {
        "agent": [[2, 1]],
        "box": [[1, 3], [2, 2]],
        "goal": [[1, 3], [2, 1], [2, 4]],
    }


def test_frozen_lake_loads_as_written_and_the_script_crosses_it(saved):
    text = scene_text(
        ["SFFF", "FHFH", "FFFH", "HFFG"],
        'shape = "agent"',
        'shape = "box", tag = "hole", kind = "trigger"',
        'shape = "circle", tag = "goal"',
        legend='S = "agent"\nF = "floor"\nH = "hole"\nG = "goal"',
        touch="hole = { end = true }\ngoal = { reward = 1, end = true }",
    )
    envs = started(saved(text), 16)
    assert tiles_of(envs.world, "hole")[0].tolist() == [[1, 1], [1, 3], [2, 3], [3, 0]]
    assert (last_rewards(envs) == 1).all()


@pytest.mark.parametrize(
    ("row", "pairs"), [("rc0cg", [[0, 1], [0, 3], [0, 4], [1, 3], [1, 4], [3, 1], [3, 4]]), ("rc", [[0, 1]])]
)
def test_a_cell_that_may_be_start_or_goal_is_never_both(saved, row, pairs):
    legend = '0 = "floor"\n1 = "wall"\nr = "agent"\ng = "goal"\nc = ["agent", "goal"]'
    bodies = 'shape = "agent", count = 1', 'shape = "circle", tag = "goal", count = 1'
    world = started(saved(scene_text([row, "1" * len(row)], *bodies, legend=legend)), 100).world
    drawn = np.hstack([tiles_of(world, tag)[..., 1] for tag in ("agent", "goal")])
    assert np.unique(drawn, axis=0).tolist() == pairs


@pytest.mark.parametrize(
    ("legend", "advice"),
    [
        ('x = "coinn"', "line 17: unknown meaning 'coinn'. Did you mean 'coin'"),
        ('xy = "wall"', "line 17: .*one character"),
        ("x = 1", "line 17: 'x' must mean"),
        ('x = ["wall", "floor"]', "both wall and floor"),
        ('o = "wall"', "line 11: the legend gives symbol 'o' another meaning"),
        ('x = ["agent", "rock"]', "both solid"),
    ],
)
def test_a_mistake_in_the_legend_is_refused(saved, legend, advice):
    rock = '\n{ shape = "box", tag = "rock" }]'
    text = scene_text(["Aox", "...", "...", "..."], AGENT, COIN, legend=legend).replace("\n]", rock)
    with pytest.raises(ValueError, match=advice):
        SceneTask(saved(text))


@pytest.mark.parametrize("end", ["\n", "\r\n", " \r\n"])
def test_a_map_file_of_plain_rows_is_the_same_as_a_map(saved, beside, end):
    clean = SceneTask(saved(scene_text(ROWS, AGENT, COIN)))
    assert SceneTask(beside("\ufeff" + end.join([*ROWS, "", ""]), AGENT, COIN)).scene == clean.scene


def test_a_moving_ai_map_has_its_own_characters(beside):
    task = SceneTask(beside(MOVING_AI.replace("\n", "\r\n"), 'shape = "agent"'))
    assert tiles_in(walls_of(task)) == {(0, 2), (0, 3), (1, 2), (1, 3)}
    swamp = 'shape = "box", tag = "swamp", kind = "trigger"'
    task = SceneTask(beside(MOVING_AI, 'shape = "agent"', swamp, legend='S = "swamp"\nW = "floor"'))
    assert tiles_in(walls_of(task)) == {(0, 2), (0, 3), (1, 2)}
    assert task.scene.bodies[1].position == (-3, 0)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (
            MOVING_AI.replace("S.TW", "S.T"),
            r"level\.map, line 6: the header says width 4, but this row has 3",
        ),
        (MOVING_AI.replace("height 3", "height 4"), "says height 4, but 3 rows"),
        (MOVING_AI.replace("height 3", "height 2049"), "past the limit of 2,048"),
        (MOVING_AI.replace("map\n", ""), "starts with the lines type, height, width and map"),
        (MOVING_AI.replace("S.TW", "S.#W"), "line 6: unknown character '#' in row 2, column 3"),
        ("\n\n..\n.?", r"level\.map, line 4: unknown character '\?'"),
        ("", "the map is empty"),
        ("." * (limits.MAP_FILE_BYTES + 1), "past the limit of 8,388,608 bytes"),
    ],
    ids=range(8),
)
def test_a_mistake_in_a_map_file_is_refused(beside, content, advice):
    with pytest.raises(ValueError, match=advice):
        SceneTask(beside(content, 'shape = "agent"'))


def test_a_map_file_must_lie_in_the_scene_files_folder(tmp_path):
    folder, secret = tmp_path / "scenes", tmp_path / "scenes.map"
    (folder / "maps").mkdir(parents=True)
    for path in (secret, folder / "maps/a.map"):
        path.write_text("...")
    (folder / "out.map").symlink_to(secret)
    (folder / "up").symlink_to(tmp_path)
    (folder / "in.map").symlink_to(folder / "maps/a.map")
    os.mkfifo(folder / "pipe")

    def load(name):
        (folder / "s.toml").write_text(scene_text(None, 'shape = "agent"', top=f"map_file = '{name}'"))
        return SceneTask(folder / "s.toml")

    for name in ("maps/a.map", "maps\\a.map", "in.map", "maps/../in.map"):
        assert load(name).scene.size == (6, 2)
    for name in (
        "../scenes.map",
        "..\\scenes.map",
        secret,
        folder / "in.map",
        "out.map",
        "up/scenes.map",
        "C:/a",
    ):
        with pytest.raises(ValueError, match=r"line 2: .*outside the scene file's folder"):
            load(name)
    for name in ("maps", "pipe", "absent.map"):
        with pytest.raises(ValueError, match=r"line 2: .*not a file that can be read"):
            load(name)


def test_a_noisy_map_with_more_walls_than_a_scene_may_have_bodies_is_played(beside):
    walls = np.random.default_rng(0).random((350, 350)) < 0.3
    content = "type octile\nheight 350\nwidth 350\nmap\n" + "\n".join(map("".join, np.where(walls, "@", ".")))
    exits = 'shape = "circle", tag = "exit", count = 500'
    envs = started(beside(content, 'shape = "agent"', exits, touch="exit = { reward = 1, end = true }"), 2)
    assert envs.world.group("wall").count > limits.BODIES
    assert not walls[*tiles_of(envs.world, "exit").T].any()
    assert (last_rewards(envs) == 1).all()


def test_a_pickle_holds_the_text_of_both_files(beside, tmp_path):
    task = SceneTask(beside("\n".join(ROWS), AGENT, COIN, touch="coin = { reward = 1, respawn = true }"))
    task.max_episode_steps = 20
    env = gym.make(ID, task=task)
    env.reset(seed=0)
    stored, task = pickle.dumps(env), pickle.dumps(env.unwrapped.task)
    for path in tmp_path.iterdir():
        path.unlink()
    twins = pickle.loads(stored), copy.deepcopy(env)
    future = play(env, 45)
    assert sum(len(result) == 2 for result in future) == 2
    for twin in twins:
        assert_same(play(twin, 45), future)
    assert b"#A..#o#" in task
    assert task.count(b"gridworld_sensors") == 1
