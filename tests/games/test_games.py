"""What holds for every game."""

import ast

import gymnasium as gym
import pytest
from worlds import ROOT, assert_close

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.adapters.rendering import score_line
from gridworld_sensors.catalogue import TASKS

GAMES = {id: path for id, (path, _) in TASKS.items() if ".games." in path}


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("gridworld_sensors/games/*.py")), ids=lambda path: path.name
)
def test_a_game_uses_public_names_only(path):
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    imports = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imports |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert imports <= {"math", "os", "typing", "numpy", "gridworld_sensors", "gridworld_sensors.games.tracks"}
    for node in nodes:
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
            assert node.attr not in ("records", "layout", "contacts", "play", "batch")
            assert ast.unparse(node.value) != "gs" or node.attr in gs.__all__


@pytest.mark.parametrize("name", [*GAMES, "envs/capture_the_flag.py"])
@pytest.mark.filterwarnings("error")
def test_a_game_compiles_with_no_notice_and_plays_as_it_does_in_python(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    ours, pythons = (parallel_env(name, compiled=compiled) for compiled in (True, False))
    assert isinstance(ours.task, gs.Game)
    assert_close(ours.reset(seed=0), pythons.reset(seed=0), "the reset")
    for step in range(60):
        if not ours.agents:
            ours.reset()
        gs.restore_state(pythons, gs.save_state(ours))
        actions = ours.scripted_action()
        assert_close(actions, pythons.scripted_action(), f"the script at step {step}")
        assert_close(ours.step(actions), pythons.step(actions), f"step {step}")


@pytest.mark.parametrize(
    "name",
    ["Dodge", "DungeonEscape", "Hallway", "LaserCollector", "Race", "Soccer", "HideAndSeek", "Commons"],
)
def test_a_game_has_a_score_line_and_keys_for_every_control(name):
    env = gym.make(f"GridworldSensors/{name}-v0", sensors=["state"]).unwrapped
    env.reset(seed=0)
    assert score_line(env.simulation)
    assert (
        len({tuple(action) for action in env.get_keys_to_action().values()}) == env.action_space.nvec.prod()
    )
