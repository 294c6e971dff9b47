"""`policies` for one agent, and lists to draw from."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from worlds import assert_same, made

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.registration import id_of


class Crowd(gs.Task):
    scene = gs.Scene(bodies=[gs.Agent(count=3), gs.Agent(count=2, team=1)])
    sensors = [gs.VectorSensor(stack=2)]

    def step(self, world):
        return gs.Outcome()


class Turning(gs.Policy):
    """Its agents can be told by their spin."""

    continuous = True

    def __init__(self, spin):
        self.spin = spin

    def decide(self, request):
        forward = request.observations["state"][:, 1] < 0.1  # so that its stack counts
        return np.c_[forward, np.full(len(forward), self.spin / 4)]


def spins(envs):
    envs.step(np.zeros(envs.num_envs, int))
    return envs.world.agents.spin.copy()


def test_the_narrowest_key_wins_in_any_order():
    policies = {"agent_4": Turning(3), "agent": Turning(1), "agent/1": Turning(2), "agent_1": Turning(4)}
    for each in (policies, dict(reversed(policies.items()))):
        assert spins(made(Crowd, 1, policies=each)).tolist() == [[0, 4, 1, 2, 3]]
    assert parallel_env(id_of(Crowd), policies={"agent_3": "random"}).possible_agents == [
        f"agent_{k}" for k in (0, 1, 2, 4)
    ]


def test_each_agent_draws_in_each_episode_by_the_seed():
    policies = {"agent": [Turning(1), Turning(2), Turning(2), "scripted"]}
    envs = made(Crowd, 300, policies=policies)
    first = spins(envs)
    assert_same(spins(envs), first)
    shares = [(first[:, 1:] == spin).mean() for spin in (1, 2, 0)]
    np.testing.assert_allclose(shares, [0.25, 0.5, 0.25], atol=0.05)
    assert 0.3 < (first[:, 1] == first[:, 2]).mean() < 0.45
    envs.reset()
    assert 0.3 < (spins(envs)[:, 1:] == first[:, 1:]).mean() < 0.45
    assert_same(spins(made(Crowd, 1, policies=policies)), first[:1])


def test_the_draws_last_through_saved_states_and_pickles():
    envs, other = (
        made(Crowd, 3, policies={"agent": [Turning(1), Turning(2)]}, max_episode_steps=6) for _ in "ab"
    )
    other.reset(seed=9)
    spins(envs), spins(envs)
    gs.restore_state(other, gs.save_state(envs))
    twins = other, pickle.loads(pickle.dumps(envs))
    for _ in range(10):
        spins(envs)
        for twin in twins:
            spins(twin)
            assert_same(twin.world.records, envs.world.records)


def test_a_record_keeps_a_list():
    policies = {"chaser_1": ["random", "scripted"]}
    record = gym.make(
        "GridworldSensors/Tag-v0", sensors=["state"], policies=policies
    ).unwrapped.environment_record
    assert record["keywords"]["policies"] == policies
    assert len(gs.remake(record).simulation.roster.assignments) == 2


@pytest.mark.parametrize(
    ("policies", "message"),
    [
        ({"agent_5": "random"}, "no agent 'agent_5': the last is 'agent_4'"),
        ({"agent_0": "random"}, "the player's"),
        ({"agent": []}, "empty"),
        ({"agent_1": "random", "agent": ["random", 3]}, "a policy must be"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(policies, message):
    envs = made(Crowd, 1, policies={"agent": Turning(1)})
    with pytest.raises((ValueError, TypeError), match=message):
        envs.set_policies(policies)
    envs.reset()
    assert spins(envs).tolist() == [[0, 1, 1, 1, 1]]
