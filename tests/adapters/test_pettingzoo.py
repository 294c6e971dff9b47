import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec
from worlds import FOOD, ROOT, assert_same, every_task

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env

TAG = "gridworld_sensors:GridworldSensors/Tag-v0"
CROWDS = [
    (TAG, {}),
    (TAG, {"continuous": True, "policies": {"runner": "random"}}),
    ("PushBlock", {"agents": 2, "heavy": 1}),
    (FOOD, {"agents": 3}),
    ("GridWorld", {"walls": 10}),
]


def play(env, steps=12):
    return [env.step(env.scripted_action()) if env.agents else env.reset() for _ in range(steps)]


@pytest.mark.filterwarnings("error", "ignore:reset ignores the unknown option")
@pytest.mark.parametrize(("id", "keywords"), CROWDS)
def test_pettingzoos_own_tests_pass_without_a_warning(id, keywords):
    parallel_api_test(parallel_env(id, **keywords), num_cycles=400)
    parallel_seed_test(lambda: parallel_env(id, **keywords), num_cycles=50)


@pytest.mark.filterwarnings("ignore::UserWarning")  # it frowns on Dict observations
def test_it_converts_to_the_turn_based_api():
    api_test(parallel_to_aec(parallel_env(TAG, max_episode_steps=10, sensors=["state"])), num_cycles=30)


@every_task
@pytest.mark.filterwarnings("error", "ignore:reset ignores the unknown option")
def test_every_task_passes_pettingzoos_api_test(id, keywords):
    own = {key: value for key, value in keywords.items() if key != "player"}
    parallel_api_test(parallel_env(id, **own | {"sensors": [gs.VectorSensor()]}), num_cycles=60)


@every_task
def test_the_first_agent_gets_what_gym_make_gives_and_all_stay_in_their_spaces(id, keywords):
    single = gym.make(id, continuous=True, max_episode_steps=25, **keywords)
    own = {key: value for key, value in keywords.items() if key != "player"}
    env = parallel_env(id, continuous=True, max_episode_steps=25, **own)
    first = single.unwrapped._agents.behaviour + "_0"
    assert_same([part[first] for part in env.reset(seed=3)], single.reset(seed=3))
    while first in env.agents:
        actions = env.scripted_action()
        result = env.step(actions)
        for agent, observation in result[0].items():
            assert actions[agent] in env.action_space(agent)
            assert observation in env.observation_space(agent)
        ours, theirs = [part[first] for part in result], single.step(actions[first])
        assert ours[1:4] == [pytest.approx(theirs[1], abs=1e-4), *theirs[2:4]]  # others' actions are float32
        assert ours[4].keys() == theirs[4].keys()
        np.testing.assert_allclose(env.world.position, single.unwrapped.world.position, atol=1e-3)


def test_it_takes_the_path_of_a_scene_file():
    env = parallel_env(ROOT / "envs/maze.toml")
    assert list(env.reset(seed=0)[0]) == env.possible_agents == ["agent_0"]


def test_each_agent_looks_from_its_own_place_and_is_moved_by_its_own_action():
    env = parallel_env(TAG, obstacles=0)
    env.reset(seed=0)
    observations = env.step(dict(reversed(dict.fromkeys(env.agents, 0).items())) | {"chaser_1": 3})[0]
    assert [agent for agent in env.agents if observations[agent]["state"].any()] == ["chaser_1"]
    offsets = env.world.offsets("chaser", "runner")[0, :, 0]
    for index, offset in enumerate(offsets):
        rows = observations[f"chaser_{index}"]["entities"]
        np.testing.assert_allclose(14 * rows[rows[:, 2] == 1, 4:6][0], offset, atol=1e-5)


def test_behaviours_may_have_different_sensors():
    env = parallel_env(TAG, sensors={"chaser": ["rays"], "runner": ["grid", "state"]})
    observations, _ = env.reset(seed=0)
    for agent, names in (("chaser_2", ["rays"]), ("runner_0", ["grid", "state"])):
        assert (
            list(observations[agent])
            == list(env.observation_space(agent))
            == list(env.sensors[agent])
            == names
        )


def test_spaces_stay_the_same_objects_and_agents_sample_apart():
    env = parallel_env(TAG, continuous=True)
    assert env.observation_space("chaser_0") is env.observation_space("chaser_0")
    assert len({id(env.action_space(agent)) for agent in env.possible_agents * 2}) == 4
    assert len({env.action_space(agent).sample().tobytes() for agent in env.possible_agents}) == 4
    with pytest.raises(ValueError, match="unknown agent 'runner_1'"):
        env.action_space("runner_1")


@pytest.mark.parametrize(("limit", "length"), [(None, 100), (7, 7), (-1, 130)])
def test_the_time_limit_ends_all_agents_and_none_comes_back_before_a_reset(limit, length):
    env = parallel_env(TAG, sensors=["state"], max_episode_steps=limit)
    env.reset(seed=0)
    for _ in range(length):
        _, _, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, 0))
    assert truncated == dict.fromkeys(env.possible_agents, limit != -1)
    assert not any(terminated.values())
    if limit != -1:
        assert env.agents == []
        with pytest.raises(ResetNeeded):
            env.step({})
    env.reset()
    assert env.agents == env.possible_agents


def test_a_behaviour_with_a_policy_plays_by_itself():
    env = parallel_env(TAG, policies={"chaser": "scripted"})
    assert list(env.reset(seed=0)[0]) == env.possible_agents == ["runner_0"]
    assert sum(env.step({"runner_0": 0})[4]["runner_0"]["reward/tag"] for _ in range(100)) <= -2


def test_masks_suit_the_sample_method():
    env = parallel_env("GridWorld", size=3, walls=3)
    mask = env.reset(seed=0)[1]["agent_0"]["action_mask"]
    assert not mask.all()
    assert {env.action_space("agent_0").sample(mask) for _ in range(200)} == set(np.flatnonzero(mask))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda good: good | {"runner_0": 9}, "agent 'runner_0': unknown action 9"),
        (lambda good: good | {"runner_0": "up"}, "agent 'runner_0': the action must be numbers"),
        (lambda good: good | {"runer_0": 0}, "Did you mean 'runner_0'"),
        (lambda _: {"chaser_0": 1}, "agent 'chaser_1' was given no action"),
        (lambda good: list(good.values()), "a dict with an action for each agent"),
    ],
)
def test_bad_actions_are_refused_and_move_nothing(change, message):
    env = parallel_env(TAG)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises((TypeError, ValueError), match=message):
        env.step(change(dict.fromkeys(env.agents, 1)))
    assert_same(play(env, 2), play(twin, 2))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"player": "runner"}, "takes no `player`"),
        ({"policies": {"chaser": "random", "runner": "random"}}, "no agent to control"),
        ({"policies": {"runer": "random"}}, "Did you mean 'runner'"),
        ({"chaser": 2}, "Did you mean 'chasers'"),
        ({"render_mode": "ansi"}, "unknown render_mode"),
        ({"max_episode_steps": 0}, "max_episode_steps must be at least 1"),
    ],
)
def test_bad_keywords_are_refused(keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        parallel_env(TAG, **keywords)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(("id", "keywords"), CROWDS)
def test_a_copy_made_mid_episode_has_the_same_future(id, keywords, clone):
    env = parallel_env(id, max_episode_steps=9, render_mode="rgb_array", **keywords)
    env.reset(seed=0)
    play(env, 4)
    env.render()
    twin = clone(env)
    assert_same(play(env), play(twin))


def test_a_restored_state_brings_the_agents_back():
    env = parallel_env(TAG, max_episode_steps=5)
    env.reset(seed=0)
    state, future = gs.save_state(env), play(env, 5)
    assert env.agents == []
    gs.restore_state(env, state)
    assert env.agents == env.possible_agents
    assert_same(play(env, 5), future)


def test_render_gives_the_picture_that_gym_make_gives_or_shows_it():
    pictures = {}
    for mode in (None, "rgb_array", "human"):
        env = parallel_env(TAG, render_mode=mode)
        env.reset(seed=0)
        pictures[mode] = env.render()
        assert (env._window._window is not None) == (mode == "human")
        env.close()
    single = gym.make(TAG, render_mode="rgb_array")
    single.reset(seed=0)
    assert_same(pictures, {None: None, "rgb_array": single.render(), "human": None})
