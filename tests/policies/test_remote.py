import copy
from dataclasses import replace
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import gridworld_sensors as gs
from gridworld_sensors.core.simulation import Simulation

TAG = "GridworldSensors/Tag-v0"


class Recorder(gs.Communicator):
    def __init__(self):
        self.subscribed, self.exchanges, self.closed = [], [], False

    def subscribe(self, request):
        self.subscribed.append(request.behaviour)

    def exchange(self, waiting, ended):
        self.exchanges.append((waiting, ended))
        return {behaviour: request.scripted_action() for behaviour, request in waiting.items()}

    def close(self):
        self.closed = True


def tag(policies, worlds=2):
    simulation = Simulation(gs.registration.load_task(TAG, chasers=3, runners=1)[0], worlds)
    simulation.set_policies(policies)
    simulation.seed(0)
    simulation.reset()
    return simulation


def test_one_exchange_a_step_serves_all_behaviours_and_worlds():
    recorder = Recorder()
    chaser = gs.RemotePolicy(recorder, sensors=["state"])
    simulation = tag(
        {"chaser": chaser, "runner": gs.RemotePolicy(recorder, sensors=["grid"], continuous=True)}
    )
    for _ in range(4):
        simulation.step()
    assert recorder.subscribed == ["chaser", "runner"]
    assert len(recorder.exchanges) == 4
    for waiting, _ in recorder.exchanges:
        assert waiting["chaser"].observations["state"].shape[0] == 6
        assert waiting["runner"].observations["grid"].shape[0] == 2
    chaser.close()
    assert recorder.closed


def test_a_function_that_relays_the_script_plays_as_the_script_does():
    def relay(waiting):
        return {behaviour: request.scripted_action().tolist() for behaviour, request in waiting.items()}

    remote = gs.RemotePolicy(gs.LocalCommunicator(relay), sensors=["state"], continuous=True)
    seen = []
    for policy in (remote, "scripted"):
        envs = gym.make_vec(TAG, 2, sensors=["entities"], policies={"chaser": policy, "runner": policy})
        envs.reset(seed=0)
        seen.append([envs.step([1, 4])[0]["entities"] for _ in range(5)])
    np.testing.assert_allclose(*seen, atol=1e-4)


def test_the_ends_of_episodes_arrive_with_the_next_exchange():
    recorder = Recorder()
    policies = {"runner": gs.RemotePolicy(recorder, sensors=["state"])}
    env = gym.make(TAG, sensors=["state"], policies=policies)
    for _ in range(2):
        env.reset(seed=0)
        env.step(0)
    (_, none), (waiting, (last,)) = recorder.exchanges
    assert not none
    assert (last.truncated.all(), last.steps[0], waiting["runner"].steps[0]) == (True, 1, 0)


def test_a_request_that_a_reset_overtook_is_never_sent():
    recorder = Recorder()
    simulation = tag({"runner": gs.RemotePolicy(recorder, sensors=["state"])})
    simulation.ask()
    simulation.reset()
    (fresh,) = simulation.ask()
    simulation.step()
    assert [waiting["runner"] is fresh for waiting, _ in recorder.exchanges] == [True]


def test_a_copied_environment_goes_on_alike():
    env = gym.make(
        TAG, sensors=["entities"], policies={"runner": gs.RemotePolicy(gs.LocalCommunicator(flee))}
    )
    env.reset(seed=0)
    env.step(1)
    np.testing.assert_array_equal(copy.deepcopy(env).step(1)[0]["entities"], env.step(1)[0]["entities"])


def flee(waiting):
    return {"runner": [1]}


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(1,), (2, 3)], r"is absent, but .* is \(4, 5, 6\)"),
        ([(1,), (2, 3), (4, 5)], r"is \(4, 5\), but .* is \(4, 5, 6\)"),
        ([(1,), (2, 3), (4, 5, 7)], r"is \(4, 5, 7\), but .* is \(4, 5, 6\)"),
    ],
)
def test_unlike_sensors_name_the_agent_the_sensor_and_both_shapes(shapes, message):
    (request,) = tag({"runner": "random"}).ask()

    def having(shapes):
        specs = map(gs.ObservationSpec, shapes)
        return replace(
            request, sensors={n: SimpleNamespace(spec=s) for n, s in zip("abc", specs, strict=False)}
        )

    policy = gs.RemotePolicy(Recorder())
    for _ in range(2):
        policy.request(having([(1,), (2, 3), (4, 5, 6)]))
    with pytest.raises(ValueError, match="sensor 'c' of agent 3 of behaviour 'runner' " + message):
        policy.request(having(shapes))


def test_a_behaviour_has_one_action_space():
    recorder = Recorder()
    tag({"runner": gs.RemotePolicy(recorder, sensors=["state"])}).step()
    with pytest.raises(ValueError, match=r"acts in Box.* act in Discrete"):
        tag({"runner": gs.RemotePolicy(recorder, sensors=["state"], continuous=True)}).step()


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"chaser": [1] * 6}, "no actions for behaviour 'runner'"),
        ({"chaser": [1] * 6, "runner": [1] * 3}, r"shape \(3,\), but its 2 waiting agents need \(2,\)"),
        ({"chaser": [1] * 6, "runner": [[1, 0]] * 2}, r"shape \(2, 2\)"),
        ({"chaser": [1] * 6, "runner": [1, 99]}, "unknown action 99"),
        ([1] * 8, "must return {behaviour: actions}, not a list"),
    ],
)
def test_a_bad_reply_moves_nothing_and_a_good_one_may_follow(reply, message):
    replies = [{"chaser": [1] * 6, "runner": [1] * 2}, reply]
    policy = gs.RemotePolicy(gs.LocalCommunicator(lambda _: replies[-1]), sensors=["state"])
    simulation = tag({"chaser": policy, "runner": policy})
    before = simulation.world.position.copy()
    with pytest.raises(ValueError, match=message):
        simulation.step()
    np.testing.assert_array_equal(simulation.world.position, before)
    replies.pop()
    simulation.step()
    assert simulation.world.steps.tolist() == [1, 1]


def test_a_bare_function_is_not_a_communicator():
    with pytest.raises(TypeError, match="such as a LocalCommunicator"):
        gs.RemotePolicy(flee)
