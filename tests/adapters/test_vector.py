"""The native batch, with Gymnasium's SyncVectorEnv as its oracle."""

import multiprocessing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from worlds import FOOD, ROOT, assert_same, every_task, play, play_into

import gridworld_sensors as gs


def pair(id, worlds, mode, **keywords):
    native = gym.make_vec(id, worlds, autoreset_mode=mode, **keywords)
    oracle = gym.make_vec(id, worlds, "sync", vector_kwargs={"autoreset_mode": mode}, **keywords)
    assert isinstance(oracle, gym.vector.SyncVectorEnv)
    assert not isinstance(native, gym.vector.SyncVectorEnv)
    return native, oracle


def race(native, oracle, steps, seed):
    """Play both alike, and cut some episodes short so that they end at different times."""
    rng, worlds, ends = np.random.default_rng(0), native.num_envs, 0
    assert_same(native.reset(seed=seed), oracle.reset(seed=seed))
    native.action_space.seed(0)
    for step in range(steps):
        actions = native.scripted_action() if step % 5 else native.action_space.sample()
        result = native.step(actions)
        assert_same(result, oracle.step(actions))
        ended = result[2] | result[3]
        ends += ended.sum()
        mask = ended if native.autoreset_mode is AutoresetMode.DISABLED else np.zeros(worlds, bool)
        mask |= rng.random(worlds) < 0.02
        if mask.any():
            seeds = [int(s) if s % 2 else None for s in rng.integers(100, size=worlds)]
            assert_same(*(env.reset(seed=seeds, options={"reset_mask": mask}) for env in (native, oracle)))
    assert ends >= worlds


@every_task
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_batch_equals_sync_vector_env(id, keywords, mode):
    race(*pair(id, 3, mode, max_episode_steps=25, **keywords), steps=80, seed=[5, 2, 9])


@pytest.mark.parametrize("worlds", [1, 2, 17])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_so_it_does_at_any_size_with_stacks_and_other_policies(worlds, mode):
    class Dizzy(gs.Policy):
        sensors = (gs.VectorSensor(stack=3),)

        def decide(self, request):
            return (request.observations["state"].sum(axis=1) * 1000).astype(int) % 8 + 1

    sensors = [
        "entities",
        gs.GridSensor(shape=(5, 4), tags=["food", "wall"], stack=3),
        gs.VectorSensor(stack=2),
    ]
    settings = {"size": 14, "agents": 3, "policies": {"agent": Dizzy()}, "continuous": True}
    race(*pair(FOOD, worlds, mode, max_episode_steps=9, sensors=sensors, **settings), steps=40, seed=11)


def test_whole_episodes_match_under_the_registered_time_limit():
    native, oracle = pair(FOOD, 2, AutoresetMode.NEXT_STEP, sensors=["entities"])
    assert_same(native.reset(seed=4), oracle.reset(seed=4))
    for step in range(1, 320):
        actions = native.scripted_action()
        assert_same(result := native.step(actions), oracle.step(actions))
        assert result[3].all() == (step == 300)
    assert native.observation_space == oracle.observation_space
    assert native.action_space == oracle.action_space


def test_ended_worlds_must_be_reset_when_autoreset_is_disabled():
    envs = gym.make_vec(FOOD, 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset()
    envs.step([0, 0])
    with pytest.raises(ValueError, match="reset_mask"):
        envs.step([0, 0])


def test_one_bad_action_moves_no_world_and_resets_none():
    envs = gym.make_vec(FOOD, 3, max_episode_steps=1)
    envs.reset(seed=0)
    envs.step([1, 1, 1])
    before = gs.save_state(envs)
    with pytest.raises(ValueError, match="unknown action 12"):
        envs.step([1, 12, 1])
    assert_same(gs.save_state(envs), before)


def test_a_team_has_a_row_for_each_agent_world_by_world():
    team, first = (gym.make_vec(FOOD, 2, agents=3, team=team, continuous=True) for team in (True, False))
    assert team.num_envs == 6
    team.reset(seed=0), first.reset(seed=0)
    ours, theirs = (env.step(env.scripted_action())[0] for env in (team, first))
    np.testing.assert_allclose(ours["entities"][::3], theirs["entities"], atol=1e-5)
    assert not np.allclose(ours["entities"][0], ours["entities"][1])


@every_task
def test_threads_change_no_result(id, keywords):
    one, three = (gym.make_vec(id, 7, threads=n, max_episode_steps=8, **keywords) for n in (1, 3))
    assert_same(three.reset(seed=0), one.reset(seed=0))
    assert_same(play(three), play(one))
    three.close()


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_threaded_batch_goes_on_in_a_child_process(method):
    envs = gym.make_vec(FOOD, 4, threads=2, sensors=["entities"])
    envs.reset(seed=0)
    play(envs)
    context = multiprocessing.get_context(method)
    queue = context.Queue()
    child = context.Process(target=play_into, args=(envs, queue), daemon=True)
    child.start()
    assert_same(queue.get(timeout=120), play(envs))
    child.join()


@pytest.mark.parametrize("name", [FOOD, ROOT / "envs/pymunk_game.py"], ids=["id", "script"])
def test_subprocesses_that_are_not_forked_find_the_environment_and_agree(name):
    id, _ = gs.resolve(name)
    here = gym.make_vec(id, 1, sensors=["grid"])
    remote = gym.make_vec(id, 1, "async", vector_kwargs={"context": "spawn"}, sensors=["grid"])
    assert_same(here.reset(seed=0), remote.reset(seed=0))
    remote.close()
