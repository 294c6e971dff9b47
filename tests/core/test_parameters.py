"""Numbers that change from one episode to the next, and the weight of shaping."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from skirmish import ID, Skirmish
from worlds import assert_same, every_task, made, play

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.adapters.sb3 import make_vec_env


@pytest.mark.parametrize(
    "make",
    [gym.make, lambda id, **more: gym.make_vec(id, 3, threads=2, **more), parallel_env],
    ids=["single", "batch", "parallel"],
)
def test_a_setting_waits_for_a_reset_and_an_option_lasts_one_episode(make):
    env = make(ID, health=2).unwrapped
    seen = []
    for change, options in (({}, None), ({"health": 5}, {"health": 7}), ({}, None)):
        env.reset(seed=0, options=options)
        env.set_parameters(**change)
        seen.append(set(env.world["health"]))
        env.reset()
        seen.append(set(env.world["health"]))
    assert seen == [{2}, {2}, {7}, {5}, {5}, {5}]


def test_each_world_takes_up_a_value_at_its_own_reset():
    envs = gym.make_vec(ID, 2)
    envs.reset(seed=0)
    envs.set_parameters(wear=0.5)
    envs.reset(options={"reset_mask": np.array([False, True])})
    assert envs.world["wear"].tolist() == [0.02, 0.5]


def test_a_uniform_is_drawn_for_each_world_and_moves_no_other_luck():
    drawn, plain = (
        gym.make_vec(ID, 2000, wear=gs.Uniform(0.25, 0.75), health=gs.Uniform(2, 4)),
        gym.make_vec(ID, 2000),
    )
    for seed in (0, None):
        drawn.reset(seed=seed), plain.reset(seed=seed)
        np.testing.assert_array_equal(drawn.world.position, plain.world.position)
        np.testing.assert_allclose(
            np.bincount(drawn.world["health"]) / 2000, [0, 0, 1 / 3, 1 / 3, 1 / 3], atol=0.04
        )
        np.testing.assert_allclose(
            np.quantile(drawn.world["wear"], [0, 0.5, 1]), [0.25, 0.5, 0.75], atol=0.02
        )
    alone = gym.make(ID, wear=gs.Uniform(0.25, 0.75))
    alone.reset(seed=5), drawn.reset(seed=0)
    assert alone.unwrapped.world["wear"][0] == drawn.world["wear"][5]


def test_values_and_settings_are_copied_and_saved():
    envs, other = gym.make_vec(ID, 3, wear=0.05), gym.make_vec(ID, 3)
    envs.reset(seed=0)
    envs.set_parameters(wear=gs.Uniform(0.1, 0.2))
    twin = copy.deepcopy(envs)
    gs.restore_state(other, gs.save_state(envs))
    future = play(envs, 40)
    assert (envs.world["wear"] >= 0.1).all()
    assert_same(play(twin, 40), future)
    assert_same(play(other, 40), future)


def test_stable_baselines_sets_them_by_method_or_attribute_and_nothing_else_silently():
    venv = make_vec_env(ID, 2, 0)
    venv.env_method("set_parameters", wear=0.5)
    venv.set_attr("health", 3)
    venv.reset()
    world = venv.get_attr("world")[0]
    assert (world["wear"][0], world["health"][0], venv.get_attr("health")) == (0.5, 3, [3, 3])
    with pytest.raises(AttributeError, match="'continuous' would change nothing"):
        venv.set_attr("continuous", True)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"wear": 0.5, "helth": 2}, "unknown parameter 'helth'. Did you mean 'health'"),
        ({"wear": 0.5, "health": 10}, "'health' must be a number from 1 to 9, not 10"),
        ({"health": gs.Uniform(0, 3)}, "'health' must be a number from 1 to 9, not 0"),
        ({"health": 2.5}, "'health' must be a whole number"),
        ({"wear": float("nan")}, "'wear' must be a number"),
        ({"shaping": "off"}, "'shaping' must be a number"),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(values, message):
    env = made(Skirmish)
    before = gs.save_state(env)
    with pytest.raises((TypeError, ValueError), match=message):
        env.set_parameters(**values)
    if "helth" not in values:
        with pytest.raises((TypeError, ValueError), match=message):
            env.reset(seed=1, options=values)
    assert_same(gs.save_state(env), before)


def test_an_unknown_option_warns_and_a_backward_range_raises():
    with pytest.warns(UserWarning, match="option 'waer'. Did you mean 'wear'"):
        gym.make(ID).reset(options={"waer": 1})
    with pytest.raises(ValueError, match="low must not be above its high"):
        gs.Uniform(3, 2)


def test_a_sensor_reads_a_parameter():
    env = gym.make(ID, sensors=[gs.VectorSensor(fields=["wear"])], wear=0.25)
    assert env.reset(seed=0)[0]["state"].tolist() == [0.25]


def test_keywords_pass_through_a_task_that_hands_them_on():
    class Derived(Skirmish):
        def __init__(self, **keywords):
            self.set_up(**keywords)

        def set_up(self, title=""):
            self.title = title

    env = made(Derived, title="mine", frameskip=2, wear=0.5)
    assert (env.task.title, env.frameskip, env.world["wear"][0]) == ("mine", 2, 0.5)


@every_task
def test_shaping_weighs_its_terms_and_no_others(id, keywords):
    full, half = (
        gym.make_vec(id, 3, **keywords | {"sensors": [gs.VectorSensor()]}, shaping=w) for w in (1, 0.5)
    )
    full.reset(seed=0), half.reset(seed=0)
    for ours, theirs in zip(play(half, 20), play(full, 20), strict=True):
        terms = {key[7:]: values for key, values in ours[4].items() if key.startswith("reward/")}
        for name, values in terms.items():
            weight = 0.5 if name in full.task.shaping_terms else 1
            np.testing.assert_array_equal(values, weight * theirs[4]["reward/" + name])
        np.testing.assert_allclose(sum(terms.values()) if terms else theirs[1], ours[1])


@pytest.mark.parametrize("weight", [2, 2.0, True])
def test_shaping_may_be_declared_as_any_kind_of_number(weight):
    class Guided(gs.Task):
        scene, sensors = gs.Scene(bodies=[gs.Agent()]), (gs.VectorSensor(),)
        parameters, shaping_terms = {"shaping": weight}, ("hint",)

        def step(self, world):
            return gs.Outcome(reward={"aim": 1.0, "hint": 0.25})

    assert made(Guided).step(0)[1] == 1 + 0.25 * weight
