"""Copies, saved states, and what must not change a trajectory."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from worlds import FOOD, ROOT, assert_same, every_task, play

import gridworld_sensors as gs

STACKED = gs.VectorSensor(name="history", stack=3)


def started(id, keywords, batch, seed=1):
    names = list(gym.make(id, **keywords).observation_space)
    settings = keywords | {"max_episode_steps": 20, "render_mode": "rgb_array", "sensors": [*names, STACKED]}
    env = gym.make_vec(id, 2, **settings) if batch else gym.make(id, **settings)
    if seed is not None:
        env.reset(seed=seed)
        play(env, 13)
        env.render()
    return env


@every_task
@pytest.mark.parametrize("batch", [False, True])
def test_copies_and_restored_states_go_on_identically(id, keywords, batch):
    env, fresh = started(id, keywords, batch), started(id, keywords, batch, seed=None)
    state = pickle.loads(pickle.dumps(gs.save_state(env)))
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    future = play(env, 45)
    gs.restore_state(env, state), gs.restore_state(fresh, state)
    for twin in (*copies, env, fresh):
        assert_same(play(twin, 45), future)


def test_a_state_saved_as_a_batch_ends_still_resets_next():
    envs = gym.make_vec(FOOD, 2, max_episode_steps=3, sensors=["entities"])
    envs.reset(seed=0)
    play(envs, 3)
    state, future = gs.save_state(envs), play(envs, 2)
    gs.restore_state(envs, state)
    assert_same(play(envs, 2), future)


def test_a_window_does_not_stop_a_copy():
    env = gym.make(FOOD, render_mode="human", sensors=["state"])
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    assert_same(twin.step(1), env.step(1))
    env.close(), twin.close()


@every_task
def test_a_neighbour_more_sensors_and_rendering_change_no_trajectory(id, keywords):
    calm = gym.make(id, max_episode_steps=20, **keywords | {"sensors": [STACKED]})
    calm.reset(seed=1)
    play(calm, 13)
    busy, neighbour = started(id, keywords, False), started(id, keywords, True, seed=2)
    for _ in range(30):
        play(neighbour, 1), busy.render(), np.random.seed(0)  # noqa: NPY002
        ours, theirs = play(busy, 1)[0], play(calm, 1)[0]
        assert_same((ours[0]["history"], *ours[1:4]), (theirs[0]["history"], *theirs[1:4]))
    assert (busy.unwrapped.world.records == calm.unwrapped.world.records).all()


@pytest.mark.parametrize(
    ("keywords", "change", "message"),
    [
        ({}, {"format": 3}, "format 3, and this release reads 1 to 2"),
        ({"food": 24}, {}, r"another environment: bodies .*\['food', 25\].*\['food', 24\]"),
        ({"size": 30}, {}, "another environment: size"),
        ({"sensors": [STACKED]}, {}, "history' is absent"),
    ],
)
def test_a_mismatched_state_is_refused_and_changes_nothing(keywords, change, message):
    source, env = gym.make(FOOD), gym.make(FOOD, **keywords)
    source.reset(seed=0), env.reset(seed=1)
    before = gs.save_state(env)
    with pytest.raises(ValueError, match=message):
        gs.restore_state(env, gs.save_state(source) | change)
    assert_same(gs.save_state(env), before)


def test_other_environments_have_no_state_to_save():
    with pytest.raises(TypeError, match="deepcopy"):
        gs.save_state(gym.make("CartPole-v1"))


def test_a_state_stored_in_format_1_still_opens_and_goes_on_as_it_did():
    stored = pickle.loads((ROOT / "tests/fixtures/state.pickle").read_bytes())
    env = gym.make(FOOD, sensors=["entities", STACKED])
    gs.restore_state(env, stored["state"])
    steps = [env.step(action) for action in stored["actions"]]
    assert [step[1] for step in steps] == stored["rewards"]
    assert [step[3] for step in steps[-2:]] == [False, True]
    np.testing.assert_allclose(steps[0][0]["history"], stored["first_history"], atol=1e-6)
    np.testing.assert_allclose(env.reset()[0]["entities"], stored["next_episode"], atol=1e-6)
