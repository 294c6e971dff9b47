"""One decision in several frames, against repeating the action."""

import gymnasium as gym
import numpy as np
import pytest
from skirmish import ID
from worlds import assert_same, every_task

import gridworld_sensors as gs

PLAIN = [gs.VectorSensor()]


def check_against_repeating(id, keywords):
    keywords = keywords | {"sensors": PLAIN}
    skipping = gym.make(id, frameskip=4, max_episode_steps=10, **keywords)
    plain = gym.make(id, max_episode_steps=40, **keywords)
    assert_same(skipping.reset(seed=0), plain.reset(seed=0))
    for _ in range(25):
        action, frames = plain.unwrapped.scripted_action(), []
        while len(frames) < 4 and not (frames and any(frames[-1][2:4])):
            frames.append(plain.step(action))
        observation, reward, terminated, truncated, info = skipping.step(action)
        assert_same(
            (observation, reward, terminated), (frames[-1][0], sum(f[1] for f in frames), frames[-1][2])
        )
        assert terminated or truncated == frames[-1][3]
        summed = {key: sum(f[4][key] for f in frames) for key in info if key.startswith("reward/")}
        assert_same(info, frames[-1][4] | summed)
        if terminated or truncated:
            assert_same(skipping.reset(), plain.reset())


@every_task
def test_it_is_exactly_the_same_as_repeating_the_action(id, keywords):
    check_against_repeating(id, keywords)


def test_so_it_is_against_a_policy():
    check_against_repeating(ID, {"policies": {"fighter": "random"}})


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_batch_stops_each_world_at_its_own_end(mode):
    keywords = {"frameskip": 5, "max_episode_steps": 7, "policies": {"fighter/1": "random"}}
    native = gym.make_vec(ID, 5, autoreset_mode=mode, threads=2, **keywords)
    oracle = gym.make_vec(ID, 5, "sync", vector_kwargs={"autoreset_mode": mode}, **keywords)
    assert_same(native.reset(seed=0), oracle.reset(seed=0))
    for _ in range(25):
        actions = native.scripted_action()
        assert_same(native.step(actions), oracle.step(actions))


def test_there_is_one_look_and_a_policy_that_skips_frames_decides_once():
    looks, heard = [], []

    class Patient(gs.Policy):
        sensors, skips_frames = (), True

        def decide(self, request):
            heard.append(request.terms["time"][0])
            return np.tile([0, 0, 1, 0, 0], (len(request.agents), 1))

    counter = gs.VectorSensor(read=lambda: looks.append(1) or [0], size=1)
    env = gym.make(ID, frameskip=3, sensors=[counter], policies={"fighter/1": Patient()}, wear=0)
    env.reset(seed=0)
    angle = env.unwrapped.world.agents.angle[0, 1]
    env.step([0] * 5), env.step([0] * 5)
    assert (len(looks), heard) == (3, [0, pytest.approx(-0.03)])
    assert (env.unwrapped.world.agents.angle[0, 1] - angle) % (2 * np.pi) == pytest.approx(6 * 0.4)
