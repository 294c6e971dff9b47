"""A scene file whose `map_file` is a picture, a ROS map or a collection of levels."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from mazes import ID
from PIL import Image
from worlds import assert_same, play

import gridworld_sensors as gs

LEVELS = "; 0\n#####\n#@ .#\n#####\n\n; 1\n-######\n##. #.#\n#--$#-#\n#@----#\n#######\n"
SOKOBAN = """format = 1
map_file = "levels.txt"
bodies = [
    { shape = "agent" },
    { shape = "box", tag = "crate", size = 1, mass = 1 },
    { shape = "circle", tag = "goal" },
    { shape = "circle", tag = "dust", radius = 0.1, count = 9 },
]
legend = { "@" = "agent", "$" = "crate", "." = "goal" }
touch.goal = { reward = 1, remove = true, end = "last" }
"""
ROS = "image: ../room.png\nresolution: 0.5\norigin: [0, 0, 0]"
ROOM = 'format = 1\nmap_file = "{}"\nbodies = [{{ shape = "agent", position = [0, 0], angle = 0 }}]\n'


@pytest.fixture
def levels(saved, tmp_path):
    def make(text=SOKOBAN, content=LEVELS, **keywords):
        (tmp_path / "levels.txt").write_text(content)
        return gym.make(ID, path=saved(text), sensors=["state"], **keywords).unwrapped

    return make


@pytest.fixture
def room(tmp_path):
    """Free from 2 rows above the middle to 5 below it."""
    pixels = np.zeros((20, 10), np.uint8)
    pixels[8:15, 1:-1] = 255
    Image.fromarray(pixels).save(tmp_path / "room.png")
    (tmp_path / "ros").mkdir()
    (tmp_path / "ros/room.yaml").write_text(ROS)


def living(env, tag):
    group = env.world.group(tag)
    return group.position[group.alive].tolist()


def test_the_parameter_picks_a_level_at_each_reset_and_the_script_clears_it(levels):
    env = levels()
    for level, agent, crates, goals in (1, [-4, -2], [[0, 0]], [[-2, 2], [4, 2]]), (0, [-2, 0], [], [[2, 0]]):
        env.reset(seed=0, options={"level": level})
        assert [living(env, tag) for tag in ("agent", "crate", "goal")] == [[agent], crates, goals]
        assert np.count_nonzero(~env.world.walls) == (3, 12)[level]
        assert not env.world.walls[0][*gs.tiles_at(living(env, "dust"), (5, 7), 2).T].any()
        assert np.hypot(*np.subtract(living(env, "dust"), agent).T).min() >= 0.7
        while not any((result := env.step(env.scripted_action()))[2:4]):
            pass
        assert result[2]


def test_each_world_of_a_batch_draws_its_level_and_a_pickle_needs_no_file(levels, tmp_path):
    levels()
    envs = gym.make_vec(ID, 8, path=tmp_path / "my scene.toml", sensors=["state"], level=gs.Uniform(0, 1))
    envs.reset(seed=0)
    assert envs.world.group("goal").alive.sum(axis=1).tolist() == (envs.world["level"] + 1).tolist()
    assert set(envs.world["level"]) == {0, 1}
    (tmp_path / "levels.txt").unlink()
    assert_same(play(pickle.loads(pickle.dumps(envs))), play(envs))


def test_a_body_with_a_count_stands_on_a_drawn_tile_of_the_level(levels):
    env, found = levels(SOKOBAN.replace('tag = "goal"', 'tag = "goal", count = 1'), level=1), set()
    for seed in range(8):
        env.reset(seed=seed)
        found.add(tuple(*living(env, "goal")))
    assert found == {(-2, 2), (4, 2)}


def test_a_body_that_stands_on_spaces_stays_inside_a_level_that_is_smaller_than_the_arena(levels):
    env = levels(SOKOBAN.replace('"." = "goal"', '" " = "goal"'), level=0)
    env.reset(seed=0)
    goals = env.world.group("goal")
    assert goals.position[goals.alive].tolist() == [[0, 0]]


def test_a_level_past_the_end_is_refused_and_changes_nothing(levels):
    env = levels(level=1)
    env.reset(seed=0)
    before = env.world.state()
    for attempt in (lambda: levels(level=2), lambda: env.reset(options={"level": 2})):
        with pytest.raises(ValueError, match=r"'level' .* 0 to 1, not 2"):
            attempt()
    assert_same(env.world.state(), before)


def test_one_level_with_a_title_is_a_plain_map(levels):
    env = levels(content=LEVELS[LEVELS.index("; 1") :])
    env.reset(seed=0)
    assert living(env, "crate") == [[0, 0]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"content": LEVELS.replace("#@ ", "#  ")}, "level 0 has 0 tiles for body 'agent'"),
        ({"content": LEVELS.replace("$#", "$*")}, r"levels.txt, line 9: unknown character '\*'"),
        ({"text": SOKOBAN + "touch.crate.respawn = true"}, "level 0 has 0 tiles for body 'crate'"),
    ],
)
def test_a_level_that_cannot_be_played_is_refused_at_once(levels, changes, message):
    with pytest.raises(ValueError, match=message):
        levels(**changes)


@pytest.mark.parametrize(
    ("name", "more", "ahead"),
    [("room.png", "", 4), ("ros/room.yaml", "", 1), ("ros/room.yaml", "tile_size = 1", 2)],
)
def test_a_picture_is_a_map_which_a_pickle_holds(saved, room, tmp_path, name, more, ahead):
    env = gym.make(ID, path=saved(ROOM.format(name) + more), sensors=[gs.RaySensor(angles=[0], length=10)])
    (tmp_path / "room.png").unlink()
    for each in (env, pickle.loads(pickle.dumps(env))):
        assert each.reset(seed=0)[0]["rays"][-1] == pytest.approx(ahead / 10)


def test_a_ros_map_cannot_name_a_picture_outside_the_scenes_folder(room, tmp_path):
    (path := tmp_path / "ros/scene.toml").write_text(ROOM.format("room.yaml"))
    with pytest.raises(ValueError, match=r"image '../room.png' .* leads outside the scene file's folder"):
        gym.make(ID, path=path)
