"""What is particular to envs/. The tests marked `every_task` cover its tasks too."""

import runpy

import gymnasium as gym
import numpy as np
import pytest
from worlds import ROOT

from gridworld_sensors.registration import resolve
from gridworld_sensors.training.evaluation import contest, summary
from gridworld_sensors.training.setup import Setup

ENVS = ROOT / "envs"


def made(name, **keywords):
    id, located = resolve(ENVS / name)
    env = gym.make(id, **located, **keywords).unwrapped
    env.reset(seed=0)
    return env


def test_the_readme_lists_every_example():
    readme = (ENVS / "README.md").read_text()
    assert [path.name for path in ENVS.glob("[!_R]*") if f"({path.name}" not in readme] == []


@pytest.mark.parametrize("name", [*sorted(path.name for path in ENVS.glob("*.toml")), "harvest.py"])
def test_the_script_plays_far_better_than_chance(name):
    id, keywords = resolve(ENVS / name)
    rows = summary(contest(Setup(id, keywords | {"sensors": ["state"]}), {}, episodes=100, seed=0))
    assert rows["scripted"]["return"] > rows["random"]["return"] + 4


def test_the_one_page_ppo_learns():
    ppo = runpy.run_path(str(ENVS / "ppo.py"))
    envs = gym.make_vec(resolve(ROOT / "tests/rllib/sprint.py")[0], 16)
    _, curve = ppo["train"](envs, 8_000)
    assert curve[-1] > curve[0] + 2


def test_forage_feeds_and_stings():
    env = made("forage.py")
    for tag, outcome in (("food", (1, False)), ("wasp", (-5, True))):
        env.world.agents.position = env.world.group(tag).position[:, :1]
        assert env.step(0)[1:3] == outcome


def test_harvests_fruit_ripens_and_rots_and_an_idle_agent_starves():
    env = made("harvest.py", growth=0)
    fruit, counts = env.world.group("fruit"), []
    while not env.step(0)[2]:
        counts.append((fruit.alive.sum(), (fruit.alive & fruit.has_tag("ripe")).sum()))
    assert counts[0][0] == 3
    assert counts[40] == (3, 3)
    assert counts[-1][0] < 3
    np.testing.assert_allclose(env.world.steps, 100, atol=1)


def test_a_flag_that_is_carried_along_a_wall_stays_in_the_arena():
    env = made("capture_the_flag.py")
    players = env.world.agents
    players.position[0, 0], players.angle[0, 0], players["carrying"][0, 0] = (0, -7.5), 0, True
    env.step([0, 0, 0])
    assert env.world.group("flag").position[0, 1].tolist() == pytest.approx([0, -7.5], abs=0.01)
