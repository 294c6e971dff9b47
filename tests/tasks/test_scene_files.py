import re
import textwrap
import tomllib
import unicodedata

import gymnasium as gym
import numpy as np
import pytest
from worlds import ROOT, assert_same, play

import gridworld_sensors as gs
from gridworld_sensors import limits
from gridworld_sensors.tasks.scene_file import SceneTask
from gridworld_sensors.tasks.scene_file.source import Source

ID = "gridworld_sensors:GridworldSensors/Scene-v0"
FIXTURE = ROOT / "tests/fixtures/scene.toml"
TEXT = FIXTURE.read_text(encoding="utf-8")
FORWARD = 1


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "my scene.toml").write_bytes(text.encode(encoding))
        return tmp_path / "my scene.toml"

    return save


def corridor(drawing, touch, top="", thing='shape = "circle"'):
    """An agent that faces right, and things at each o."""
    return f"""format = 1\n{top}\nmap = '''\n{drawing}\n'''
        bodies = [
            {{ shape = "agent", symbol = "A", angle = {-np.pi / 2} }},
            {{ {thing}, tag = "thing", symbol = "o" }},
        ]
        sensors = ["state"]
        [touch]\n{touch}"""


def drive(path, steps=30):
    """Full thrust until the episode ends: the environment, the rewards, and the last step's result."""
    env, rewards = gym.make(ID, path=path).unwrapped, []
    env.reset(seed=0)
    for _ in range(steps):
        result = env.step(FORWARD)
        rewards.append(result[1])
        if result[2] or result[3]:
            break
    return env, np.array(rewards), result


def test_a_file_of_format_1_opens_whole():
    task = SceneTask(FIXTURE)
    crate = {"mass": 2, "drag": 1, "floor_friction": 0.5, "friction": 0.4, "clearance": 0.2, "count": 2}
    motion = {"velocity": (1, 0), "spin": 2, "bounce": 0.9}
    triangle = [(-0.3, -0.3), (0.3, -0.3), (0, 0.4)]
    bodies = [
        gs.Agent(tag="robot", position=(-6.25, 2.5), radius=0.4, angle=-1.5, thrust=20, turn_speed=3, team=1),
        gs.Circle(tag="münze", position=(-1.25, 2.5), color="gold"),
        gs.Circle(tag="münze", position=(3.75, 0), color="gold"),
        gs.Circle(tag="exit", position=(6.25, 2.5), color=(0, 200, 100)),
        gs.Box(tag="lava", position=(1.25, -2.5), size=2.5, kind="trigger", color="#ff4500"),
        gs.Box(tag="crate", size=(0.8, 0.6), angle=None, region=((0, -3), (7, 3)), **crate),
        gs.Polygon(tag="spinner", position=(1, 2.5), vertices=triangle, radius=0.1, **motion),
        gs.Segment(tag="fence", start=(7, -3.5), end=(7, -2), radius=0.05),
        gs.Box(tag="wall", position=(0, 5), size=(20, 2.5)),
        gs.Box(tag="wall", position=(-8.75, 0), size=(2.5, 12.5)),
        gs.Box(tag="wall", position=(8.75, 0), size=(2.5, 12.5)),
        gs.Box(tag="wall", position=(-2.5, 0), size=(5, 2.5)),
        gs.Box(tag="wall", position=(0, -5), size=(20, 2.5)),
    ]
    assert task.scene == gs.Scene(size=(20, 12.5), bodies=bodies, dt=0.05, substeps=3, max_speed=8)
    counting = {"encode": "count", "occluders": ["wall"], "stack": 2}
    things = ["münze", "exit", "lava", "crate", "spinner", "fence"]
    assert task.sensors == [
        gs.GridSensor(shape=(6, 8), cell_size=1.5, tags=["wall", "münze", "lava"], **counting),
        gs.BufferSensor(name="things", capacity=4, range=12, tags=things),
        gs.RaySensor(tags=["wall", "exit"], rays_per_side=2),
        gs.RenderSensor(shape=[24, 32], grayscale=True),
        gs.VectorSensor(),
    ]
    assert task.touches == {
        "münze": (1, True, False, "last"),
        "exit": (0.5, False, False, True),
        "lava": (-0.1, False, False, False),
        "spinner": (-1, False, True, False),
    }
    assert (task.max_episode_steps, task.step_reward) == (120, -0.02)
    [(tag, _, places)] = task.draws
    assert (tag, places.tolist()) == ("exit", [[6.25, 2.5], [-6.25, -2.5]])
    gs.check_task(task)


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "\r\n"),
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        textwrap.indent(TEXT, "    "),
        textwrap.indent(TEXT, "\t"),
        TEXT.replace("#\n", "# \t \n"),
        TEXT.replace("'''\n#", "'''\n\n#").replace("#\n'''", "#\n\n  '''"),
        TEXT.replace("'''", '"""'),
        TEXT.replace("#A.c..E#", "#A c  E#"),
        TEXT.replace("~", "🔥"),
        TEXT.replace("münze", unicodedata.normalize("NFD", "münze"), 1),
        TEXT.rstrip(),
    ],
    ids="crlf bom indented tabs trailing blank-lines double-quotes spaces emoji nfd no-newline".split(),  # noqa: SIM905
)
def test_files_as_people_save_them_play_like_clean_ones(saved, text):
    ours, theirs = gym.make(ID, path=saved(text)), gym.make(ID, path=FIXTURE)
    assert ours.unwrapped.task.scene == theirs.unwrapped.task.scene
    assert_same((ours.reset(seed=1), play(ours)), (theirs.reset(seed=1), play(theirs)))


def test_short_rows_end_in_floor(saved):
    ragged, clean = (
        SceneTask(saved(corridor(rows, ""))) for rows in ("A#\n.\n\n..o#", "A#..\n....\n....\n..o#")
    )
    assert ragged.scene == clean.scene


REFUSALS = [
    ("format = 1", "format = 2\nnovelty = 1", "format 2.*Upgrade"),
    ("max_speed = 8", "max_sped = 8", "'max_sped'. Did you mean 'max_speed'"),
    ("dt = 0.05", "dt = -1", "dt must be positive"),
    ("substeps = 3", "substeps = 3.5", "whole number"),
    ("step_reward = -0.02", "step_reward = nan", "step_reward must be a number"),
    ("max_episode_steps = 120", "max_episode_steps = 0", "at least 1"),
    ("walls = true", "size = 9", "set `tile_size` instead"),
    ("walls = true", "walls = True", "not valid TOML.*lower case"),
    ("#.##.c.#", "#.##.c?#", r"'\?' in row 3, column 7.*symbol = '\?'"),
    ("#.##.c.#", "#.##\tc.#", "Use spaces"),
    ("radius = 0.4", "raduis = 0.4", "Did you mean 'radius'"),
    ("radius = 0.4", "radius = -4", "radius of body 'robot' must be positive"),
    ('shape = "polygon"', 'shape = "poligon"', "Did you mean 'polygon'"),
    ('shape = "polygon"', 'shpe = "polygon"', "Did you mean 'shape'"),
    ('color = "gold"', 'color = "goldish"', "CSS colour"),
    ('symbol = "~"', 'symbol = "c"', "earlier body has symbol 'c'"),
    ('symbol = "~"', 'symbol = "%"', "not on the map"),
    ('symbol = "~"', 'symbol = "#"', "one character other than"),
    ("count = 1\n", "count = 3\n", "only 2 of 'E'"),
    ("capacity = 4", "capacty = 4", "Did you mean 'capacity'"),
    ("capacity = 4", "capacity = 4000000000", "past the limit"),
    ('kind = "ray"', 'kind = "rays"', "Did you mean 'ray'"),
    ('tags = ["wall", "exit"]', 'tags = ["wall", "exti"]', "Did you mean 'exit'"),
    ('name = "things"', 'name = "grid"', "two sensors are called 'grid'"),
    ("grayscale = true", 'source = "os:getcwd"', "needs code"),
    ("lava = {", "lavva = {", "Did you mean 'lava'"),
    ("lava = { reward", "lava = { rewrd", "Did you mean 'reward'"),
    ("lava = { reward = -0.1 }", "lava = -0.1", "must be a table"),
    ("lava = { reward = -0.1 }", "substeps = 4", "belongs at the top"),
    ("lava = { reward = -0.1 }", 'lava = { end = "last" }', "needs `remove = true`"),
    ("lava = { reward = -0.1 }", "lava = { remove = true, respawn = true }", "Drop it"),
    ("lava = { reward = -0.1 }", "wall = { remove = true }", "walls stay"),
]


@pytest.mark.parametrize(("good", "bad", "advice"), REFUSALS, ids=[case[2] for case in REFUSALS])
def test_a_mistake_is_refused_with_the_file_the_line_and_the_fix(saved, good, bad, advice):
    line = TEXT[: TEXT.index(good)].count("\n") + 1
    path = saved(TEXT.replace(good, bad, 1).replace("\n", "\r\n"))
    with pytest.raises(ValueError, match=f"^{re.escape(str(path))}, line {line}: .*{advice}"):
        gym.make(ID, path=path)


@pytest.mark.parametrize(
    ("rest", "advice"),
    [
        ("size = 4\nbodies = [\n{shape='agent'},\n{shape='box', tag='a', count=17}]", "line 5: .*too small"),
        ("size = 4\nbodies = [\n{shape='agent'},\n{shape='box', tag='a', count=14}]", "line 2: .*too small"),
        (
            "bodies = [\n{shape='agent', position=[0, 0]},\n{shape='agent', position=[99, 0]}]",
            "line 4: .*outside",
        ),
        ("[[bodies]]\nshape = 'agent'\n[[bodies]]\nshape = 'box'", "line 4: this box needs `tag`"),
        ("[[bodies]]\nshape = 'box'\ntag = 'a'", "no agent"),
        ("[bodies]\nshape = 'agent'", r"line 2: .*Start each with \[\[bodies\]\]"),
        ("[[bodies]]\nshape = 'agent'\nsymbol = 'A'", "line 4: a `symbol` needs a `map`"),
        ("map = '" + "#" * 257 + "'", "line 2: the map's width is 257, past the limit"),
        ("dt = 1" + "0" * 400 + "\nbodies = [{shape = 'agent'}]", "my scene.toml, line"),
        ("x = " + "[" * 5000, "not valid TOML"),
        ("#" * limits.SCENE_FILE_BYTES, "my scene.toml is past the limit of 1,048,576 bytes"),
    ],
    ids=range(11),
)
def test_a_scene_that_cannot_be_built_is_refused_when_it_loads(saved, rest, advice):
    with pytest.raises(ValueError, match=advice):
        SceneTask(saved("format = 1\n" + rest))


def test_what_is_not_a_scene_file_is_refused(saved, tmp_path):
    with pytest.raises(ValueError, match=r"line 31: .*Save the file as UTF-8"):
        SceneTask(saved(TEXT, "cp1252"))
    with pytest.raises(ValueError, match="Start it with `format = 1`"):
        SceneTask(ROOT / "pyproject.toml")
    with pytest.raises(FileNotFoundError, match=r"absent\.toml"):
        SceneTask(tmp_path / "absent.toml")
    with pytest.raises(TypeError, match="path="):
        gym.make(ID)


def test_lines_are_found_through_all_of_tomls_syntax(saved):
    text = '''a = """ [[t]]\n # \\""" x = 1 """ # [t]\n"q.r" . 's' = 1979-05-27 07:32:00\n[[t]]\n[[t]] # ]
        [t.u]\nv = [ # ,\n [1, "],"],\n { w.x = {}, y = [\n2] },\n]\n[ 'z]' ]\nk = 1'''
    source = Source(saved(text))
    assert source.document == tomllib.loads(text)
    deep = ("t", 1, "u", "v", 1)
    lines = {
        ("a",): 1,
        ("q.r", "s"): 3,
        ("t", 0): 4,
        ("t", 1): 5,
        deep: 9,
        (*deep, "y", 0): 10,
        ("z]", "k"): 13,
    }
    assert {place: source.line_of(*place) for place in lines} == lines


VALUES = """0 -1 1e-9 1e9 1e308 nan inf 2.5 true "" "x" "last" "wall" "robot" [] [[]] [1] [0,0] [1,2,3]
    ["a","b"] [[1,2],[3]] [{}] {} {a=1} {a=1,b=2} 1979-05-27 07:32:00 99999999999999999999""".split()  # noqa: SIM905


def mangle(rng):
    lines = TEXT.split("\n")
    for _ in range(rng.integers(1, 3)):
        at, other = rng.integers(len(lines), size=2)
        line, cut = lines[at], rng.integers(len(lines[at]) + 1)
        match rng.integers(8):
            case 0:
                lines[at] = ""
            case 1:
                lines[at], lines[other] = lines[other], line
            case 2:
                lines[at] = line[:cut] + rng.choice(list("[]{}'\"=,.#\\\t\r\0é1-")) + line[cut + 1 :]
            case 3:
                lines = lines[: at + 1]
            case _:
                lines[at] = re.sub(r"= [^{]*$", f"= {rng.choice(VALUES)}", line)
    return "\n".join(lines)


def test_a_mangled_file_either_plays_or_is_refused_with_a_line(saved):
    rng, played = np.random.default_rng(0), 0
    for _ in range(400):
        path = saved(text := mangle(rng))
        try:
            env = gym.make(ID, path=path, disable_env_checker=True)
        except ValueError as error:
            found = re.match(rf"{re.escape(str(path))}, line (\d+): ", str(error))
            assert found, text
            assert int(found[1]) <= text.count("\n") + 1
            continue
        env.reset(seed=0)
        observation, reward, *_ = env.step(env.unwrapped.scripted_action())
        assert observation in env.observation_space, text
        assert np.isfinite(reward)
        played += 1
    assert 50 < played < 350


def test_removed_bodies_pay_once_and_the_last_ends_the_episode(saved):
    env, rewards, last = drive(saved(corridor("Ao.o..", 'thing = {reward = 2, remove = true, end = "last"}')))
    assert rewards[rewards != 0].tolist() == [2, 2]
    assert (last[1:4], last[4]["reward/thing"]) == ((2, True, False), 2)
    assert not env.world.group("thing").alive.any()


def test_a_respawned_body_reappears_elsewhere(saved):
    env, rewards, _ = drive(
        saved(corridor("Ao....\n......", "thing = {reward = 1, respawn = true}")), steps=5
    )
    assert rewards.sum() == 1
    assert env.world.group("thing").alive.all()
    assert env.world.group("thing").position[0, 0].tolist() != [-3, 1]


def test_bodies_that_stay_pay_once_a_step_however_many_are_touched(saved):
    lava = 'shape = "box", kind = "trigger"'
    _, rewards, _ = drive(saved(corridor("Aooo....", "thing = {reward = -1}", thing=lava)))
    assert set(rewards) == {0, -1}
    assert rewards.sum() < -8


def test_a_touch_can_end_the_episode(saved):
    _, rewards, last = drive(saved(corridor("A.o.o", "thing = {end = true}")))
    assert len(rewards) < 10
    assert last[2:4] == (True, False)


def test_the_files_step_limit_truncates_and_steps_can_cost(saved):
    _, rewards, last = drive(saved(corridor("Ao", "", top="max_episode_steps = 7\nstep_reward = -0.5")))
    assert rewards.tolist() == [-0.5] * 7
    assert last[2:4] == (False, True)


def test_a_count_draws_distinct_tiles_and_scattered_bodies_keep_clear(saved):
    envs = gym.make_vec(
        ID,
        200,
        path=saved(
            "format = 1\nmap = 'AAAA'\nbodies = [{shape='agent', symbol='A', count=2},"
            "{shape='circle', tag='seed', radius=0.2, count=3}]"
        ),
        sensors=["state"],
    )
    envs.reset(seed=0)
    pairs = {tuple(row) for row in envs.world.agents.position[..., 0].tolist()}
    assert pairs == {(a, b) for a in (-3, -1, 1, 3) for b in (-3, -1, 1, 3) if a != b}
    assert envs.world.alive.all()
    assert np.linalg.norm(envs.world.offsets("agent", "seed"), axis=-1).min() > 0.7


def test_sensors_default_to_the_usual_four_or_are_picked_by_name(saved):
    text = corridor("A#\n.o", "")
    env = gym.make(ID, path=saved(text.replace('sensors = ["state"]', ""))).unwrapped
    assert list(env.sensors) == ["camera", "entities", "grid", "state"]
    assert (env.sensors["grid"].tags, env.sensors["entities"].tags) == (("thing", "wall"), ("thing",))
    assert list(gym.make(ID, path=saved(text)).observation_space) == ["state"]
    empty = gym.make(ID, path=saved("format = 1\nwalls = false\nbodies = [{shape = 'agent'}]"))
    assert list(empty.reset(seed=0)[0]) == ["camera", "state"]
    assert empty.unwrapped.scripted_action() == 0


def scripted_returns(path, worlds=16, **keywords):
    """The return of each world's first episode, and whether it terminated."""
    envs = gym.make_vec(ID, worlds, path=path, sensors=["state"], **keywords)
    envs.reset(seed=0)
    total, playing, finished = np.zeros(worlds), np.ones(worlds, bool), np.zeros(worlds, bool)
    while playing.any():
        _, reward, terminated, truncated, _ = envs.step(envs.scripted_action())
        total += reward * playing
        finished |= terminated & playing
        playing &= ~(terminated | truncated)
    return total, finished


@pytest.mark.parametrize("continuous", [False, True])
def test_the_script_finds_its_way_round_walls_and_lava(continuous):
    assert scripted_returns(ROOT / "envs/maze.toml", continuous=continuous)[1].all()
    assert (scripted_returns(ROOT / "envs/lava.toml", continuous=continuous)[0] == 6).all()


def test_the_script_takes_prizes_before_the_exit(saved):
    text = corridor(
        "o.A.E", "thing = {reward = 1, remove = true}\nexit = {end = true}", "step_reward = -1e-3"
    )
    text = text.replace("bodies = [", "bodies = [{shape = 'circle', tag = 'exit', symbol = 'E'},")
    total, finished = scripted_returns(saved(text), 1)
    assert finished.all()
    assert total > 0.9


def test_the_script_crosses_a_hazard_only_where_there_is_no_way_round(saved):
    def earned(drawing):
        lava, table = (
            'shape = "box", kind = "trigger"',
            "thing = {reward = -0.1}\nexit = {reward = 9, end = true}",
        )
        text = corridor(drawing, table, thing=lava)
        text = text.replace("bodies = [", "bodies = [{shape = 'circle', tag = 'exit', symbol = 'E'},")
        return scripted_returns(saved(text), 1)[0].item()

    assert earned("A.o.E\n.....") == 9
    assert 7 < earned("A.o.E\n..o..") < 9
