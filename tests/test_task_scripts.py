"""What is sent of a task script to a machine that has none of its files."""

import pickle
import sys

import cloudpickle
import gymnasium as gym
import pytest

import gridworld_sensors as gs
from gridworld_sensors import task_scripts

BESIDE = """
import gymnasium as gym
from gridworld_sensors.games.tag import Tag

class Mine(Tag):
    pass

def make():
    return gym.make("CartPole-v1").unwrapped
"""


@pytest.mark.parametrize(
    ("lines", "made"),
    [
        ("from far_game import Mine\nclass Own(Mine): pass\ngs.register('Far-v0', Own)", "Own"),
        ("from far_game import Mine\ngs.register('Far-v0', Mine)", "Mine"),
        ("gym.register('Far-v0', 'far_game:make')", "CartPoleEnv"),
    ],
)
def test_a_portable_spec_carries_the_modules_beside_its_script(tmp_path, monkeypatch, lines, made):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "far_game.py").write_text(BESIDE)
    (tmp_path / "far.py").write_text(f"import gymnasium as gym\nimport gridworld_sensors as gs\n{lines}")
    id, _ = gs.resolve(tmp_path / "far.py")
    sent = cloudpickle.dumps(task_scripts.portable(gym.registry[id], cloudpickle))

    cloudpickle.unregister_pickle_by_value(sys.modules.pop("far_game"))
    sys.path.remove(str(tmp_path))
    del gym.registry[id]
    env = gym.make(pickle.loads(sent)).unwrapped
    assert type(getattr(env, "task", env)).__name__ == made
