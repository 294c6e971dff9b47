import gymnasium as gym
import numpy as np
import pytest

from gridworld_sensors.adapters.pettingzoo import parallel_env

TAG = "GridworldSensors/Tag-v0"


def arranged(chasers, runner, obstacle=(0, 5), **keywords):
    env = parallel_env(TAG, chasers=len(chasers), obstacles=1, **keywords)
    env.reset(seed=0)
    env.world.agents.position, env.world.agents.angle = [*chasers, runner], 0
    env.world.group("obstacle").position = obstacle
    return env


def step(env, **actions):
    return env.step(dict.fromkeys(env.agents, 0) | actions)


def test_three_chasers_and_a_runner_are_on_different_teams():
    env = parallel_env(TAG)
    assert env.possible_agents == ["chaser_0", "chaser_1", "chaser_2", "runner_0"]
    assert list(env.task.scene.layout.sides) == [("chaser", 0), ("runner", 1)]


def test_a_tag_pays_the_chasers_that_touch_and_moves_the_runner_away():
    env = arranged([(-1, 0), (1, 0), (5, -5)], runner=(0, 0))
    _, rewards, terminated, _, _ = step(env)
    assert rewards == {"chaser_0": 1, "chaser_1": 1, "chaser_2": 0, "runner_0": -1}
    assert not any(terminated.values())
    assert np.linalg.norm(env.world.offsets("runner", "chaser"), axis=-1).min() >= 2.5
    assert not any(step(env)[1].values()), "the runner's jump must not count as a change of distance"


def test_closing_pays_the_chaser_what_it_costs_the_runner():
    env = arranged([(0, -5)], runner=(0, 2))
    step(env)
    steps = [step(env, chaser_0=1)[1] for _ in range(10)]
    closed = env.world.group("chaser").position[0, 0, 1] + 5
    assert closed > 2
    assert sum(rewards["chaser_0"] for rewards in steps) == pytest.approx(0.05 * closed)
    assert sum(rewards["runner_0"] for rewards in steps) == pytest.approx(-0.05 * closed)


@pytest.mark.parametrize("heading", np.linspace(-3, 3, 9))
@pytest.mark.parametrize(("obstacle", "visible"), [((0, 0), False), ((4, 0), True)])
def test_an_obstacle_hides_each_side_from_the_other(heading, obstacle, visible):
    env = arranged([(0, -3)], runner=(0, 3), obstacle=obstacle)
    env.world.agents.angle = heading
    observations = step(env)[0]
    for agent, other in (("chaser_0", "runner"), ("runner_0", "chaser")):
        for name in ("entities", "grid"):
            column = env.sensors[agent][name].spec.channels.index(other)
            assert observations[agent][name][..., column].any() == visible


@pytest.mark.parametrize("speed", [0.5, 2.0])
def test_runner_speed_is_a_multiple_of_the_chasers(speed):
    env = arranged([(-9, -15)], runner=(9, -15), size=40, runner_speed=speed)
    for _ in range(30):
        step(env, chaser_0=1, runner_0=1)
    np.testing.assert_allclose(env.world.agents.velocity[0, :, 1], [4, 4 * speed], rtol=1e-3)


def test_nobody_runs_into_an_obstacle_or_a_wall():
    envs = gym.make_vec(TAG, 64, sensors=["state"], team=True, runner_speed=2.5, obstacles=3)
    envs.reset(seed=0)
    for _ in range(90):
        envs.step(envs.scripted_action())
        assert np.linalg.norm(envs.world.offsets(envs.world.agents, "obstacle"), axis=-1).min() > 1.65
        assert np.abs(envs.world.agents.position).max() < 6.55
