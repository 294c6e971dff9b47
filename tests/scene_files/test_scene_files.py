import re
import textwrap
import tomllib
import tracemalloc
import unicodedata

import gymnasium as gym
import pytest
from worlds import ROOT, assert_same, play

import gridworld_sensors as gs
from gridworld_sensors import limits
from gridworld_sensors.scene_files import SceneTask
from gridworld_sensors.scene_files.source import Source

ID = "gridworld_sensors:GridworldSensors/Scene-v0"
FIXTURE = ROOT / "tests/fixtures/scene.toml"
TEXT = FIXTURE.read_text(encoding="utf-8")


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


REFUSALS = [
    ("format = 1", "format = 2\nnovelty = 1", "format 2.*Upgrade"),
    ("max_speed = 8", "max_sped = 8", "'max_sped'. Did you mean 'max_speed'"),
    ("dt = 0.05", "dt = -1", "dt must be positive"),
    ("substeps = 3", "substeps = 3.5", "whole number"),
    ("step_reward = -0.02", "step_reward = nan", "step_reward must be a number"),
    ("max_episode_steps = 120", "max_episode_steps = 0", "at least 1"),
    ("walls = true", "size = 9", "set `tile_size` instead"),
    ("walls = true", "walls = True", "not valid TOML.*lower case"),
    ("walls = true", "walls =\xa0true", r"invisible character '\\xa0'"),
    ("walls = true", "walls = true\rsize = 3", "LF or CRLF"),
    ("walls = true", "```toml", "backticks"),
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
        ("map = '" + "#" * (limits.MAP_SIDE + 1) + "'", r"line 2: the map's width is \d+, past the limit"),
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


def test_new_keywords_of_shapes_and_sensors_can_be_used(saved):
    text = """format = 1
    bodies = [
        { shape = "agent", team = 0, position = [0, 0], angle = 0, ignore = ["door"], fields = {load = 0.5} },
        { shape = "agent", team = 1, position = [3, 0] },
        { shape = "box", tag = "door", position = [0, 2], fields = { locked = 1 } },
        { shape = "box", tag = "rug", kind = "decor", size = 19 },
    ]
    sensors = [
        { kind = "ray", tags = ["ally:agent", "enemy:agent"], rays_per_side = 1, half_angle = 1.5708 },
        { kind = "vector", fields = ["load", "locked"] },
        { kind = "grid" },
    ]"""
    env = gym.make(ID, path=saved(text)).unwrapped
    observation, _ = env.reset(seed=0)
    assert observation["state"].tolist() == [0.5, 0]
    assert observation["rays"].reshape(3, 4)[:, :2].sum(axis=0).tolist() == [0, 1]
    assert env.world.group("door")["locked"].item() == 1
    assert env.sensors["grid"].tags == ("agent", "door", "wall")
    for _ in range(10):
        env.step(1)
    assert env.world.agents.position[0, 0, 1] > 3


MANY = ",".join(f"{{shape = 'circle', tag = 't{number}'}}" for number in range(40))


@pytest.mark.parametrize(
    ("rest", "advice"),
    [
        (
            "sensors = [{kind = 'grid', shape = [1024, 1024], stack = 64}]",
            "line 3: .*past the limit of 8 GiB",
        ),
        (
            f"sensors = {[f'{{kind = `grid`, name = `g{n}`, shape = [1024, 1024]}}' for n in range(60)]}",
            "8 GiB",
        ),
        (f"sensors = {[f'{{kind = `vector`, name = `v{n}`}}' for n in range(300)]}", "sensors is 257, past"),
        ("a." * 200_000 + "a = 1", "line 3: .*too many dots"),
        ("x = " + '"\\' * 200_000, "not valid TOML"),
    ],
    ids=["one sensor", "all sensors", "many sensors", "dotted key", "open strings"],
)
def test_limits_hold_before_memory_is_allocated(saved, rest, advice):
    rest = rest.replace("'{", "{").replace("}'", "}").replace("`", "'")
    path = saved(f"format = 1\nbodies = [{{shape = 'agent'}}, {MANY}]\n{rest}")
    SceneTask(FIXTURE)  # so that imports and kernels are not counted
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=advice):
            SceneTask(path)
        assert tracemalloc.get_traced_memory()[1] < 200 << 20
    finally:
        tracemalloc.stop()
