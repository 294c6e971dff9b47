"""Any scene file plays cleanly, or is refused with a line. GRIDWORLD_FUZZ=20 tries 20 times as many."""

import os
import re

import gymnasium as gym
import numpy as np
import pytest
from mazes import ID, scene_text
from worlds import ROOT

ROUNDS = range(int(os.environ.get("GRIDWORLD_FUZZ", "1")))
SAMPLES = [ROOT / "tests/fixtures/scene.toml", ROOT / "envs/frozen_lake.toml", ROOT / "envs/warehouse.toml"]
VALUES = """0 -1 1e-9 1e9 1e308 nan inf 2.5 true false "" "x" "last" "wall" "floor" "robot" "agent" "."
    "\\u0000" [] [[]] [1] [0,0] [1,2,3] ["a","b"] ["hole","goal"] ["wall","agent"] [[1,2],[3]] [{}] {} {a=1}
    {a=[1,2]} 1979-05-27 07:32:00 99999999999999999999""".split()  # noqa: SIM905


def mangled(rng, text):
    lines = text.split("\n")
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
            case _ if values := list(re.finditer(r"= (\[.*\]|[^{,}]+)", line)):
                value = values[rng.integers(len(values))]
                lines[at] = f"{line[: value.start()]}= {rng.choice(VALUES)}{line[value.end() :]}"
    return "\n".join(lines)


def invented(rng):
    """A file of keys that are each fine alone, in a mixture that may not be."""

    def some(*options):
        chosen = {option.split()[0]: option for option in rng.permutation(options) if rng.random() < 0.14}
        return [str(option) for option in chosen.values()]

    def body(shape, tag):
        own = {"box": ["size = 3", "size = [0.01, 5]"], "polygon": []}.get(
            shape, ["radius = 0.02", "radius = 1.2"]
        )
        keys = some(
            *own,
            *(f"count = {count}" for count in (0, 1, 2, 9)),
            *(f"kind = '{kind}'" for kind in ("static", "trigger", "decor") if shape != "agent"),
            "position = [1, -1]",
            "region = [[-1, -1], [2, 1]]",
            "angle = 'random'",
            "mass = 2",
            "drag = 0",
            "velocity = [1, 1]",
            "clearance = 0",
            "team = 1",
            "ignore = ['b']",
            "fields = { f = 1 }",
        )
        keys += ["vertices = [[0, 0], [1, 0], [0, 1]]"] * (shape == "polygon")
        return ", ".join([f"shape = '{shape}'", f"tag = '{tag}'", *keys])

    bodies = [body("agent", "a"), *(body(rng.choice(["box", "circle", "polygon"]), tag) for tag in "bc")]
    effects = ("reward = 1", "reward = -1", "remove = true", "respawn = true", "end = true")
    touch = "\n".join(f"{tag} = {{ {', '.join(some(*effects * 2))} }}" for tag in "abc")
    if rng.random() < 0.25:
        return scene_text(
            None, *bodies, top="\n".join(some("size = 5", "size = [1e9, 4]", "walls = false")), touch=touch
        )
    top = "\n".join(
        some("tile_size = 1", "tile_size = 0.3", "tile_size = 1e6", "walls = false", "step_reward = -1")
    )
    rows = rng.choice(list("..... ##xyz"), rng.integers(1, 9, 2))
    legend = "\n".join(f"{symbol} = {some(*'abc') or ['floor']}" for symbol in "xyz")
    return scene_text(rows, *bodies, top=top, touch=touch, legend=legend)


def plays(path, text):
    try:
        env = gym.make(ID, path=path, disable_env_checker=True).unwrapped
    except ValueError as error:
        message = str(error)
        found = re.match(r".*(scene\.toml|warehouse\.map), line (\d+): ", message)
        assert found, text
        assert found[1] != "scene.toml" or int(found[2]) <= text.count("\n") + 1
        assert not re.search(
            "ndarray|array with|zero-size|operand|broadcast|unhashable|NoneType|not supported", message
        ), text
        return False
    try:
        env.reset(seed=0)
    except ValueError as error:  # so crowded that the trial at loading was lucky
        return bool(re.match("found no space for body", str(error))) or pytest.fail(text)
    assert env.world.alive.all(), text
    for _ in range(3):
        observation, reward, *_ = env.step(env.scripted_action())
        assert observation in env.observation_space, text
        assert np.isfinite(reward)
    return True


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", ROUNDS)
def test_a_mangled_file_either_plays_or_is_refused_with_a_line(saved, tmp_path, seed):
    rng, played = np.random.default_rng(seed), 0
    plan = (ROOT / "envs/warehouse.map").read_text()
    for sample in rng.choice(SAMPLES, 300, p=[0.5, 0.3, 0.2]):
        text, in_map = sample.read_text("utf-8"), sample == SAMPLES[2] and rng.random() < 0.5
        (tmp_path / "warehouse.map").write_bytes((mangled(rng, plan) if in_map else plan).encode())
        text = text if in_map else mangled(rng, text)
        played += plays(saved(text), text)
    assert 40 < played < 260


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", ROUNDS)
def test_an_invented_file_either_plays_or_is_refused_with_a_line(saved, seed):
    rng = np.random.default_rng(seed)
    texts = [invented(rng) for _ in range(80)]
    assert 10 < sum(plays(saved(text), text) for text in texts) < 70
