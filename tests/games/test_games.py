"""What holds for every game."""

import ast
import inspect

import gymnasium as gym
import pytest

import gridworld_sensors as gs
from gridworld_sensors.catalogue import TASKS
from gridworld_sensors.rules.factory import task_factory

GAMES = {id: path for id, (path, _) in TASKS.items() if ".games." in path}
each_game = pytest.mark.parametrize("id", GAMES)


@each_game
def test_a_game_uses_public_names_only(id):
    source = inspect.getsource(inspect.getmodule(task_factory(GAMES[id])))
    nodes = list(ast.walk(ast.parse(source)))
    imports = {ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)}
    assert imports == {"import numpy as np", "import gridworld_sensors as gs"}
    for node in nodes:
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
            assert node.attr not in ("records", "layout", "contacts")
            assert ast.unparse(node.value) != "gs" or node.attr in gs.__all__


@each_game
def test_a_game_has_a_score_line_and_keys_for_every_control(id):
    env = gym.make(f"GridworldSensors/{id}", sensors=["state"]).unwrapped
    env.reset(seed=0)
    assert env.task.score_line(env.world)
    assert (
        len({tuple(action) for action in env.get_keys_to_action().values()}) == env.action_space.nvec.prod()
    )
