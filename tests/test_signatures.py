"""Users' functions may be annotated with names that only type checkers import."""

import sys

import cloudpickle
import gymnasium as gym
import pytest

from gridworld_sensors import cli, registration
from gridworld_sensors.adapters.mlagents.recipe import Recipe

SCRIPT = """
import gridworld_sensors as gs

def height(view: Unimported) -> Unimported:
    return view.position[:, 1]

class Annotated(gs.Task):
    def __init__(self, size: Unimported[int] = (9, 9), lamps: int | None = None, dark: bool = None):
        self.scene = gs.Scene(size=size, bodies=[gs.Agent()])
        self.sensors = [gs.VectorSensor(read=height, size=1)]

    def step(self, world: Unimported) -> Unimported:
        return gs.Outcome(reward=0.0)

    def score_line(self, world: Unimported) -> str:
        return "0 : 0"

gs.register("{name}-v0", Annotated, max_episode_steps=5)
"""
LAZY = pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy from Python 3.14 on")


@pytest.mark.parametrize(
    ("name", "first_line"),
    [("Quoted", "from __future__ import annotations"), pytest.param("Lazy", "", marks=LAZY)],
)
def test_annotations_are_never_a_reason_to_fail(name, first_line, tmp_path, capsys):
    (path := tmp_path / f"{name.lower()}.py").write_text(first_line + SCRIPT.format(name=name))
    env_id, _ = registration.resolve(path)
    env = gym.make(env_id, size=(6, 4), render_mode="rgb_array")
    assert abs(env.reset(seed=0)[0]["state"].item()) < 2
    assert env.render().ndim == 3
    assert gym.make(cloudpickle.loads(cloudpickle.dumps(env.spec))).unwrapped.task.scene.size == (6, 4)
    assert cli.main(["list", str(path)]) == 0
    assert "lamps=None" in capsys.readouterr().out
    keywords = Recipe(env_id, {}).episode({"lamps": lambda: 2.4, "dark": 1.0}).keywords
    assert repr(keywords) == "{'lamps': 2, 'dark': True}"


@LAZY
def test_a_task_that_is_no_script_may_have_lazy_annotations():
    exec(SCRIPT.format(name="Imported"), {"__name__": "__main__"})
    assert gym.make("Imported-v0").reset(seed=0)[0]["state"].shape == (1,)
    assert Recipe("Imported-v0", {}).episode({"lamps": lambda: 2.4}).keywords == {"lamps": 2}


@pytest.fixture(autouse=True)
def registry_as_it_was():
    before = set(gym.registry)
    yield
    for id in set(gym.registry) - before:
        del gym.registry[id]
