"""One behaviour on several teams, agents that finish early, and who plays whom."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test
from skirmish import ID
from stable_baselines3 import PPO
from worlds import assert_same, play

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.adapters.sb3 import make_vec_env, policy_kwargs

IDLE = [0] * 5


class Listener(gs.Policy):
    def __init__(self):
        self.heard = []

    def request(self, request):
        self.heard.append(request)

    def decide(self, request):
        return np.zeros((len(request.agents), 5), int)


def doomed(env, *lives):
    """Agents finish at the steps given."""
    env.reset(seed=0, options={"wear": 1})
    env.unwrapped.world.agents["life"] = lives
    return env


def test_a_policy_hears_of_each_team_apart():
    listener = Listener()
    envs = gym.make_vec(ID, 2, policies={"fighter": listener})
    envs.reset(seed=0)
    envs.step([IDLE] * 2)
    assert [(r.behaviour, r.team, r.side, r.agents.tolist()) for r in listener.heard] == [
        ("fighter", 0, "fighter/0", [2, 6]),
        ("fighter", 1, "fighter/1", [1, 3, 5, 7]),
    ]


def test_one_exchange_serves_both_teams_and_a_teams_policy_wins_over_its_behaviours():
    asked = []

    def decide(waiting):
        asked.append(list(waiting))
        return {side: np.zeros((len(request.agents), 5), int) for side, request in waiting.items()}

    remote = gs.RemotePolicy(gs.LocalCommunicator(decide))
    for policies in ({"fighter": remote}, {"fighter/1": "random", "fighter": remote}):
        doomed(gym.make(ID, policies=policies), 9, 9, 9, 9).step(IDLE)
    assert asked == [["fighter/0", "fighter/1"], ["fighter/0"]]


@pytest.mark.parametrize(
    ("player", "slots"), [("fighter", [0, 1, 2, 3]), ("fighter/1", [1, 3]), (None, [0, 2])]
)
def test_a_team_batch_has_a_row_for_each_agent_of_its_side(player, slots):
    envs = gym.make_vec(ID, 3, team=True, player=player)
    np.testing.assert_array_equal(envs.reset(seed=0)[1]["life"], envs.world.agents["life"][:, slots].ravel())


@pytest.mark.parametrize("keywords", [{"player": "fighter/2"}, {"policies": {"fighter/red": "random"}}])
def test_an_unknown_team_is_refused(keywords):
    with pytest.raises(ValueError, match=r"unknown team .* are 0, 1"):
        gym.make(ID, **keywords)


def test_a_single_environment_ends_with_its_player_and_not_with_another():
    env = doomed(gym.make(ID), 3, 1, 9, 9)
    assert [env.step(IDLE)[2] for _ in range(3)] == [False, False, True]
    assert env.unwrapped.world.agents.alive.tolist() == [[False, False, True, True]]


def test_the_last_agents_finishing_ends_the_world():
    class Brief(gs.Task):
        scene, sensors = gs.Scene(bodies=[gs.Agent(count=2)]), (gs.VectorSensor(),)

        def step(self, world):
            world.respawn("agent")  # which brings back nobody who has finished
            return gs.Outcome(finished=world.steps[:, None] == (1, 3))

    gs.register("Tests/Brief-v0", Brief)
    envs = gym.make_vec("Tests/Brief-v0", 1, team=True)
    envs.reset(seed=0)
    seen = [(envs.step([0, 0])[2].tolist(), envs.world.agents.alive[0].tolist()) for _ in range(3)]
    assert seen == [([False] * 2, [False, True])] * 2 + [([True] * 2, [False] * 2)]


def test_a_finished_row_reads_zeros_earns_its_teams_terms_and_ends_with_its_world():
    envs = doomed(gym.make_vec(ID, 1, team=True, shaping=0), 1, 2, 9, 3)
    steps = [envs.step([IDLE] * 2) for _ in range(4)]
    assert [step[4]["active"].tolist() for step in steps] == [[False, True]] * 3 + [[True, True]]
    assert [step[1][0] for step in steps] == [-0.01, 0, 1, 0]
    assert [step[2].tolist() for step in steps] == [[False] * 2] * 2 + [[True] * 2, [False] * 2]
    assert [any(rows[0].any() for rows in step[0].values()) for step in steps] == [False] * 3 + [True]
    assert all(step[0]["entities"][1].any() for step in steps)


def test_stable_baselines_sees_the_same():
    venv = make_vec_env(ID, 1, 0, team=True, shaping=0, wear=1)
    venv.reset()
    venv.get_attr("world")[0].agents["life"] = (1, 2, 9, 2)
    first, (_, rewards, dones, infos) = (venv.step(np.zeros((2, 5), int)) for _ in range(2))
    assert (first[3][0]["active"], first[2].any()) == (False, False)
    assert (rewards[0], dones.all(), infos[0]["is_success"]) == (1, True, True)
    assert not infos[0]["terminal_observation"]["entities"].any()


def test_pettingzoo_drops_an_agent_after_its_last_step():
    env = doomed(parallel_env(ID), 1, 9, 9, 9)
    observations, _, terminated, _, _ = env.step(dict.fromkeys(env.agents, IDLE))
    assert [name for name in terminated if terminated[name]] == ["fighter_0"]
    assert observations["fighter_0"]["entities"].any()
    state = gs.save_state(env)
    assert env.agents == list(env.step(env.scripted_action())[0]) == ["fighter_1", "fighter_2", "fighter_3"]
    env.reset()
    gs.restore_state(env, state)
    assert "fighter_0" not in env.agents
    assert parallel_env(ID, policies={"fighter/0": "random"}).possible_agents == ["fighter_1", "fighter_3"]


@pytest.mark.filterwarnings("error", "ignore:reset ignores the unknown option")
def test_pettingzoos_own_test_passes_with_lives():
    parallel_api_test(parallel_env(ID), num_cycles=200)


def test_a_policy_hears_once_of_an_agents_end_and_is_asked_no_more_for_it():
    listener = Listener()
    env = doomed(gym.make(ID, policies={"fighter/1": listener}, shaping=0), 9, 1, 9, 3)
    while not env.step(IDLE)[2]:
        pass
    env.reset()
    heard = [(r.agents.tolist(), r.ended, r.terminated.any(), r.reward.tolist()) for r in listener.heard]
    assert heard == [
        ([1, 3], False, False, [0, 0]),
        ([1], True, True, [-0.01]),
        *[([3], False, False, [-0.01])] * 2,
        ([3], True, True, [-0.01]),
    ]


def test_worlds_that_wait_for_their_reset_are_not_stepped_and_not_asked_about():
    listener = Listener()
    envs = gym.make_vec(ID, 2, policies={"fighter/1": listener}, wear=1)
    envs.reset(seed=0)
    envs.world.agents["life"] = [[1, 9, 9, 9], [9, 9, 9, 9]]
    envs.step([IDLE] * 2), envs.step([IDLE] * 2)
    assert [(set(r.worlds), r.ended) for r in listener.heard] == [({0, 1}, False), ({1}, False), ({0}, True)]


def test_info_starts_with_the_worlds_own_values_and_otherwise_with_zeros():
    env = gym.make(ID)
    for seed in range(2):
        info = env.reset(seed=seed)[1]
        assert info["life"] == env.unwrapped.world.agents["life"][0, 0] > 0
        assert (info["is_success"], info["reward/time"]) == (False, 0)


def spin(observations):
    return np.tile([0, 0, 1, 0, 0], (len(observations["state"]), 1))


def test_a_new_policy_takes_over_at_each_worlds_next_episode_in_copies_too():
    envs = gym.make_vec(ID, 2, sensors=["state"], policies={"fighter/1": Listener()}, wear=0)
    envs.reset(seed=0)
    envs.set_policies({"fighter/1": spin})
    envs.reset(options={"reset_mask": np.array([False, True])})
    twins = [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    future = play(envs, 2)
    assert envs.world.agents.spin[:, 1].tolist() == [0, 4]
    for twin in twins:
        assert_same(play(twin, 2), future)
        assert twin.world.agents.spin[:, 1].tolist() == [0, 4]
    with pytest.raises(TypeError, match="a policy must be"):
        envs.set_policies({"fighter/0": "random", "fighter/1": 3})
    envs.reset()
    play(envs, 1)
    assert envs.world.agents.spin[:, 1].tolist() == [4, 4]


@pytest.mark.filterwarnings("error:.*copy")
def test_a_model_in_memory_plays_as_it_learns():
    sensors = ["state", gs.RaySensor(tags=["flag"])]
    venv = make_vec_env(ID, 2, 0, team=True, sensors=sensors)
    model = PPO("MultiInputPolicy", venv, n_steps=16, batch_size=32, policy_kwargs=policy_kwargs(venv))
    venv.env_method("set_policies", {"fighter/1": model})
    model.learn(128)
    env = gym.make(ID, sensors=sensors, policies={"fighter/1": model})
    assert env.spec.id == ID
    env.reset(seed=0)
    for value, spin in ((1, 4), (2, -4)):
        model.policy.action_net.bias.data[6:9] = 0
        model.policy.action_net.bias.data[6 + value] = 99
        env.step(IDLE)
        assert env.unwrapped.world.agents.spin[0, 1] == spin
