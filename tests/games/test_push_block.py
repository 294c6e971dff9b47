import gymnasium as gym
import numpy as np
import pytest

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env

PUSH = "GridworldSensors/PushBlock-v0"


def pushed(places, actions, **keywords):
    """An environment with a box at (0, -2), and the steps that two agents take, facing north."""
    env = parallel_env(PUSH, agents=2, sensors=["state"], **keywords)
    env.reset(seed=0)
    env.world.agents.position, env.world.agents.angle = places, 0
    env.world.group("box").position = (0, -2)
    steps = []
    while env.agents:
        steps.append(env.step(dict(zip(env.agents, actions(len(steps)), strict=True))))
    return env, steps


def total(steps, term, agent="agent_0"):
    return sum(step[4][agent]["reward/" + term] for step in steps)


def test_one_agent_delivers_a_light_box_for_the_whole_team():
    env, steps = pushed([(0, -5), (5, -5)], lambda _: (1, 0))
    assert all(steps[-1][2].values())
    assert not env.world.group("box").alive.any()
    for agent in env.possible_agents:
        assert total(steps, "delivered", agent) == 1
        assert total(steps, "progress", agent) == pytest.approx(0.2 * 6.5, abs=0.1)
        assert total(steps, "time", agent) == pytest.approx(-0.01 * len(steps))
    assert total(steps, "approach") == pytest.approx(0.05 * 1.5, abs=0.005)
    assert total(steps, "approach", "agent_1") < 0


@pytest.mark.parametrize("x", [0, 0.9])
def test_one_agent_cannot_shift_a_heavy_box(x):
    env, steps = pushed([(x, -3.5), (5, -5)], lambda _: (1, 0), heavy=1)
    assert len(steps) == 200
    np.testing.assert_allclose(env.world.group("box").position[0, 0], (0, -2), atol=0.01)


@pytest.mark.parametrize("period", [6, 10, 16, 24])
def test_nor_can_it_ram_one_home(period):
    _, steps = pushed([(0, -5), (5, -5)], lambda step: (1 if step % period < 0.6 * period else 2, 0), heavy=1)
    assert total(steps, "progress") / 0.2 < 2.0  # the strip is never nearer than 3


def test_two_agents_deliver_a_heavy_box():
    _, steps = pushed([(-0.5, -3.5), (0.5, -3.5)], lambda _: (1, 1), heavy=1)
    assert total(steps, "delivered") == 1


def test_heavy_boxes_look_different_to_every_sensor():
    env = gym.make(PUSH, boxes=3, heavy=1, agents=2).unwrapped
    env.reset(seed=0)
    env.world.agents.position = [(0, 6), (2, 6)]
    observation = env.step(0)[0]
    rows = dict(zip(env.sensors["entities"].spec.channels, observation["entities"].T, strict=True))
    assert (rows["box"].sum(), rows["heavy"].sum()) == (2, 1)
    assert observation["grid"][..., env.sensors["grid"].spec.channels.index("heavy")].any()
    for color in np.unique(env.world.group("box").color[0], axis=0)[[0, 1]]:
        assert (observation["camera"] == color).all(axis=-1).any()


def test_the_episode_goes_on_until_the_last_box():
    envs = gym.make_vec(PUSH, 32, boxes=2, sensors=["state"])
    envs.reset(seed=0)
    delivered, playing = np.zeros(32), np.ones(32, bool)
    for _ in range(150):
        _, _, terminated, _, info = envs.step(envs.scripted_action())
        delivered += info["reward/delivered"] * playing
        playing &= ~terminated
        np.testing.assert_array_equal(playing, delivered < 2)
    assert not playing.any()


def test_the_team_reward_is_all_but_the_approach():
    requests = []

    class Listener(gs.Policy):
        def decide(self, request):
            requests.append(request)
            return request.scripted_action()

    env = gym.make(PUSH, agents=2, heavy=1, policies={"agent": Listener()})
    env.reset(seed=0)
    for _ in range(5):
        env.step(1)
    last = requests[-1]
    assert last.terms["approach"].all()
    np.testing.assert_allclose(last.team_reward, last.reward - last.terms["approach"])
