"""The counts and speeds of the tasks change between episodes, within the room that they were built with."""

import gymnasium as gym
import numpy as np
import pytest

import gridworld_sensors as gs
from gridworld_sensors.games.food_collector import FoodCollector

COUNTS = [
    ("FoodCollector", "food", "food", {"food": 25}),
    ("FoodCollector", "poison", "poison", {"poison": 15}),
    ("Tag", "obstacles", "obstacle", {"obstacles": 3}),
    ("PushBlock", "boxes", "box", {"boxes": 3, "heavy": 1, "agents": 2}),
    ("Sorter", "tiles", "tile", {"tiles": 20, "fewest": 20}),
    ("GridWorld", "walls", "block", {"walls": 10}),
]


def make(name, **keywords):
    return gym.make_vec(f"GridworldSensors/{name}-v0", 16, sensors=["state"], **keywords)


@pytest.mark.parametrize(("name", "parameter", "tag", "keywords"), COUNTS)
def test_a_count_holds_for_an_episode_and_stays_within_its_room(name, parameter, tag, keywords):
    envs, room = make(name, **keywords), keywords[parameter]
    envs.set_parameters(**{parameter: gs.Uniform(1, room)})
    envs.reset(seed=0)
    counts = envs.world[parameter].copy()
    assert len(set(counts)) > 2
    np.testing.assert_array_equal(envs.world.group(tag).alive.sum(axis=1), counts)
    for _ in range(30):
        envs.step(envs.scripted_action())
        assert (envs.world.group(tag).alive.sum(axis=1) <= envs.world[parameter]).all()
    with pytest.raises(ValueError, match=parameter):
        envs.set_parameters(**{parameter: room + 1})


def test_sorter_draws_between_fewest_and_tiles():
    envs = make("Sorter", tiles=20)
    envs.reset(seed=0, options={"fewest": 4, "tiles": 6})
    assert set(envs.world.group("tile").alive.sum(axis=1)) == {4, 5, 6}


def test_a_slower_runner_is_as_one_that_was_built_so():
    envs = make("Tag", size=40, obstacles=0, player="runner", policies={"chaser": "random"})
    envs.reset(seed=0, options={"runner_speed": 0.5})
    envs.world.group("runner").position = 0
    for _ in range(25):
        envs.step(np.ones(16, int))
    assert np.median(np.hypot(*envs.world.group("runner").velocity[:, 0].T)) == pytest.approx(2, rel=1e-3)


def test_a_subclass_with_a_scene_of_its_own_keeps_all_of_its_bodies():
    class Feast(FoodCollector):
        def __init__(self):
            super().__init__()
            bodies = [gs.Agent(), gs.Circle(tag="food", count=40), gs.Circle(tag="poison")]
            self.scene = gs.Scene(bodies=bodies)

    gs.register("Tests/Feast-v0", Feast)
    env = gym.make("Tests/Feast-v0", sensors=["state"]).unwrapped
    del gym.registry["Tests/Feast-v0"]
    env.reset(seed=0)
    assert env.world.alive.all()
