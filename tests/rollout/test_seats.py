"""Masks reach the policies of other libraries' games, in a batch and in the viewer alike."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

import gridworld_sensors as gs
from gridworld_sensors.policies.builtin import as_policy
from gridworld_sensors.training import evaluation
from gridworld_sensors.training.setup import Setup
from gridworld_sensors.viewer.sessions import open_session

# A space, a mask, and the flat form of every action that it allows.
MASKED = {
    "discrete": (spaces.Discrete(4, start=-1), np.int8([1, 0, 0, 1]), {(-1,), (2,)}),
    "flat": (spaces.MultiDiscrete([2, 3], start=[5, 0]), [False, True, True, False, True], {(6, 0), (6, 2)}),
    "branches": (spaces.MultiDiscrete([2, 2]), (np.int8([1, 1]), np.int8([0, 1])), {(0, 1), (1, 1)}),
    "buttons": (spaces.MultiBinary(2), np.array([[1, 0], [1, 1]], bool), {(0, 0), (0, 1)}),
    "tuple": (spaces.Tuple([spaces.Discrete(2)] * 2), (np.int8([0, 1]), np.int8([1, 1])), {(1, 0), (1, 1)}),
}


class Solo(gym.Env):
    observation_space = spaces.Discrete(1)

    def __init__(self, kind, place, taken):
        (self.action_space, mask, _), self.taken = MASKED[kind], taken
        self.info = {"action_mask": mask} if place == "info" else {}
        if place == "method":
            self.action_masks = lambda: mask

    def reset(self, *, seed=None, options=None):
        return 0, self.info

    def step(self, action):
        assert action in self.action_space
        self.taken.add(tuple(np.ravel(action).tolist()))
        return 0, 0.0, False, False, self.info


class Duo(pettingzoo.ParallelEnv):
    metadata = {"name": "duo"}
    possible_agents = agents = ("cat", "mouse")

    def __init__(self, kind, place, taken):
        self.solo = Solo(kind, "info", taken)
        self.infos = dict.fromkeys(self.agents, self.solo.info if place == "infos" else {})
        self.seen = {"nothing": 0} | (self.solo.info if place == "observations" else {})

    def observation_space(self, agent):
        return spaces.Dict(nothing=spaces.Discrete(1))

    def action_space(self, agent):
        return self.solo.action_space

    def reset(self, seed=None, options=None):
        return dict.fromkeys(self.agents, self.seen), self.infos

    def step(self, actions):
        for action in actions.values():
            self.solo.step(action)
        return dict.fromkeys(actions, self.seen), *[dict.fromkeys(actions, False)] * 3, self.infos


@pytest.mark.parametrize("kind", MASKED)
@pytest.mark.parametrize("place", ["method", "info", "infos", "observations"])
def test_random_play_takes_every_allowed_action_and_no_other(monkeypatch, kind, place):
    game, batch, viewed = Duo if place.endswith("s") else Solo, set(), set()
    monkeypatch.setitem(
        gym.registry,
        "Masked-v0",
        EnvSpec("Masked-v0", lambda: game(kind, place, batch), disable_env_checker=True),
    )
    evaluation.play(Setup("Masked-v0", {"max_episode_steps": 10}), as_policy("random"), 3, 0)
    session = open_session(game(kind, place, viewed), "random", 0)
    for _ in range(30):
        session.step()
    assert batch == viewed == MASKED[kind][2]


def test_any_policy_is_told_the_mask_flat():
    class Last(gs.Policy):
        def decide(self, request):
            assert request.action_mask.tolist() == [[True, True, False, True]]
            return np.array([[0, 1]])

    taken = set()
    open_session(Duo("branches", "infos", taken), {"cat": Last(), "mouse": Last()}, 0).step()
    assert taken == {(0, 1)}


def test_a_mask_for_other_actions_is_warned_of():
    env = gym.wrappers.TransformAction(Solo("discrete", "method", set()), lambda _: 2, spaces.Discrete(2))
    with pytest.warns(UserWarning, match="a mask of 4 values cannot be for Discrete"):
        open_session(env, "random", 0).step()
