"""What holds for every registered task."""

import inspect
import re

import gymnasium as gym
import numpy as np
import pytest
from worlds import ROOT

import gridworld_sensors as gs
from gridworld_sensors.catalogue import TASKS
from gridworld_sensors.policies.builtin import as_policy
from gridworld_sensors.rollout.episodes import column
from gridworld_sensors.rules.factory import task_factory
from gridworld_sensors.training import evaluation
from gridworld_sensors.training.setup import Setup

NAMES = [name.removesuffix("-v0") for name in TASKS if name != "Scene-v0" and name.endswith("-v0")]
each_task = pytest.mark.parametrize("name", NAMES)
TRIALS = {
    "Soccer": {"team": True, "policies": {"player/1": "random"}},  # against itself the script only draws
    "LaserCollector": {"max_episode_steps": 50},
    "Dodge": {"max_episode_steps": 170},
    "Race": {"max_episode_steps": 100},
}


def make(name, **keywords):
    return gym.make(f"GridworldSensors/{name}-v0", **keywords).unwrapped


def keywords_of(name):
    return inspect.signature(task_factory(TASKS[f"{name}-v0"][0])).parameters


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        *((name, TRIALS.get(name, {})) for name in NAMES),
        *((name, {"continuous": True, **TRIALS.get(name, {})}) for name in NAMES),
        ("Tag", {"player": "runner"}),
        ("Tag", {"chasers": 4, "runners": 2, "obstacles": 0, "team": True}),
        ("PushBlock", {"agents": 3, "boxes": 2, "heavy": 1, "team": True}),
        ("Sorter", {"tiles": 10}),
        ("GridWorld", {"size": 9, "walls": 27}),
    ],
    ids=str,
)
def test_the_script_is_far_above_random(name, keywords):
    setup = Setup(f"GridworldSensors/{name}-v0", {"sensors": ["state"], **keywords})
    random, scripted = (
        column(evaluation.play(setup, as_policy(each), 96, 0), "return") for each in ("random", "scripted")
    )
    error = np.sqrt((random.var() + scripted.var()) / 96)
    least = 0.9 if name == "KeyDoor" else 1.0  # which pays 1 at most
    assert scripted.mean() - random.mean() > max(least, 8 * error)


@each_task
def test_the_usual_sensors_are_the_default_and_rays_are_on_offer(name):
    usual = {"rays", "state"} if name == "Race" else {"camera", "entities", "grid", "state"}
    assert set(make(name).sensors) - {"goal"} == usual
    env = make(name, sensors=["rays"])
    assert env.reset(seed=0)[0] in env.observation_space


@each_task
def test_the_docs_name_every_keyword_column_and_reward(name):
    slug = re.sub(r"(?<=.)([A-Z])", r"-\1", name).lower()
    section = (ROOT / f"docs/games/{slug}.md").read_text(encoding="utf-8")
    limit = TASKS[f"{name}-v0"][1]
    index = (ROOT / "docs/tasks.md").read_text(encoding="utf-8")
    assert re.search(rf"\[{name}\]\(games/{slug}\.md\).* \| {limit} \|\n", index)
    env = gym.make(gs.resolve(name)[0]).unwrapped  # the latest version
    env.reset(seed=0)
    terms = [
        key.removeprefix("reward/") for key in env.step(env.scripted_action())[4] if key.startswith("reward/")
    ]
    columns = [column for sensor in env.sensors.values() for column in sensor.spec.channels]
    assert len(columns) == sum(sensor.spec.shape[-1] for sensor in env.sensors.values())
    # A stacked sensor's columns end in their age, and a ray's start with its name.
    columns = [each.split("[")[0].split("/")[-1] for each in columns]
    assert {*terms, *columns} <= set(re.findall(r"`([\w:]+)`", section))
    for key, sensor in env.sensors.items():
        assert f"| `{key}` | {', '.join(map(str, sensor.spec.shape))} |" in section
    for keyword, default in env.task.parameters.items():
        assert keyword in keywords_of(name) or f"| `{keyword}` | {default} |" in section
    for keyword, parameter in keywords_of(name).items():
        assert f"| `{keyword}` | {parameter.default} |" in section


@each_task
def test_a_bad_keyword_is_refused_by_name(name):
    for keyword, parameter in keywords_of(name).items():
        whole = [2.5] if isinstance(parameter.default, int) else []
        for value in (-1, 10**12, "many", None, float("nan"), *whole):
            with pytest.raises((TypeError, ValueError), match=rf"^{keyword}\b"):
                make(name, **{keyword: value})


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("Tag", {"obstacles": 4}, "obstacles, in an arena of size 14"),
        ("PushBlock", {"heavy": 1}, "needs agents=2"),
        ("PushBlock", {"heavy": 2, "agents": 2}, "needs boxes=2"),
        ("PushBlock", {"boxes": 5}, "boxes, in an arena of size 14"),
        ("Sorter", {"tiles": 21}, "tiles=21 and highest=20"),
        ("Sorter", {"fewest": 7}, "fewest=7, tiles=6"),
        ("GridWorld", {"size": 3, "walls": 4}, "walls, on a board of size 3"),
    ],
)
def test_keywords_that_do_not_go_together_are_refused(name, keywords, message):
    with pytest.raises(ValueError, match=message):
        make(name, **keywords)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Tag", {"obstacles": 3}),
        ("Tag", {"size": 8, "obstacles": 1}),
        ("Tag", {"size": 30, "obstacles": 19}),
        ("PushBlock", {"size": 12, "boxes": 4, "agents": 4}),
        ("Sorter", {"tiles": 50, "fewest": 50, "highest": 50}),
        ("GridWorld", {"size": 3, "walls": 3}),
    ],
    ids=str,
)
def test_the_most_crowded_settings_find_room(name, keywords):
    envs = gym.make_vec(f"GridworldSensors/{name}-v0", 200, sensors=["state"], **keywords)
    envs.reset(seed=0)
    assert envs.world.alive.all()
