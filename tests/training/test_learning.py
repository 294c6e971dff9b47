"""What `train` puts round stable-baselines3's PPO."""

import contextlib

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.distributions import MultiCategoricalDistribution

import gridworld_sensors as gs
from gridworld_sensors.training import config
from gridworld_sensors.training.branches import Branches
from gridworld_sensors.training.trainer import Trainer

SMALL = {"worlds": 8, "steps": 200, "evaluation": {"episodes": 2}, "keywords": {"max_episode_steps": 10}}


@pytest.fixture
def trainer():
    with contextlib.ExitStack() as stack:
        yield lambda env, **given: Trainer(config.completed(SMALL | {"env": env} | given), stack)


@pytest.mark.parametrize("sizes", [[9], [3, 2, 4]])
def test_branches_are_the_librarys_distribution(sizes):
    torch.manual_seed(0)
    logits = torch.randn(1, sum(sizes)).expand(20_000, -1)
    ours = Branches(sizes, logits.device).proba_distribution(logits)
    theirs = MultiCategoricalDistribution(sizes).proba_distribution(logits)
    actions = ours.sample()
    torch.testing.assert_close(ours.log_prob(actions), theirs.log_prob(actions))
    torch.testing.assert_close(ours.entropy(), theirs.entropy())
    assert torch.equal(ours.mode(), theirs.mode())
    for drawn, branch in zip(actions.t(), theirs.distribution, strict=True):
        torch.testing.assert_close(drawn.bincount() / len(drawn), branch.probs[0], atol=0.015, rtol=0)


def test_a_search_holds_its_actions_but_an_opponent_that_shares_the_policy_does_not():
    torch.manual_seed(0)
    branches, logits = Branches([9], torch.device("cpu")), torch.zeros(3000, 9)
    branches.is_searching, drawn = True, []
    for _ in range(2):
        branches.before_step(len(logits))
        drawn.append([branches.proba_distribution(logits).sample() for _ in ("learner", "opponent")])
    repeated = [(first == second).float().mean() for first, second in zip(*drawn, strict=True)]
    assert repeated[0] > 0.6
    assert repeated[1] == pytest.approx(1 / 9, abs=0.02)
    assert drawn[1][0].ravel().bincount().min() > 280


def test_until_there_is_a_reward_the_policy_stays_uniform(trainer):
    training = trainer("PushBlock", steps=4_000, keywords={"shaping": 0, "max_episode_steps": 20})
    list(training.learn())
    assert training.log[-1]["aim"] == pytest.approx(-0.2)
    assert training.log[-1]["train/entropy_loss"] == pytest.approx(-np.log(9), abs=0.005)
    assert training.learners[0].model.policy.action_dist.is_searching


@pytest.mark.parametrize("sensors", [["entities", "state"], ["camera", "entities"]])
def test_a_timeout_is_paid_the_value_of_its_last_observation(trainer, sensors):
    settings = {
        "sensors": sensors,
        "algorithm": {"scale_rewards": False},
        "keywords": {"max_episode_steps": 1},
    }
    model = trainer("Tag", **settings).learners[0].model
    torch.nn.init.normal_(model.policy.value_net.weight)
    envs = gym.make_vec("GridworldSensors/Tag-v0", 8, sensors=sensors, max_episode_steps=1)
    envs.reset(seed=5)
    last, rewards, *_ = envs.step(np.ones(8, int))
    values = model.policy.predict_values(model.policy.obs_to_tensor(last)[0]).detach().numpy()[:, 0]
    model.env.seed(5)
    model.env.reset()
    _, paid, done, infos = model.env.step(np.ones(8, int))
    np.testing.assert_allclose(paid, rewards + model.gamma * values, atol=1e-4)
    assert done.all()
    assert not any(infos)  # or stable-baselines3 would pay it again


def test_settings_of_the_set_encoder_ask_for_it(trainer):
    for network, kind in (({}, gs.networks.PolarEncoder), ({"set": {}}, gs.networks.SetEncoder)):
        policy = trainer("Tag", network=network).learners[0].model.policy
        assert type(policy.features_extractor.encoder.sensors["entities"]) is kind


@pytest.mark.parametrize("name", ["PPO", "MaskablePPO", "RecurrentPPO"])
def test_only_the_value_function_reads_critic_sensors(name, tmp_path):
    settings = {"team": True, "critic_sensors": ["world"], "algorithm": {"name": name}}
    run = gs.train("Tag", out=tmp_path, quiet=True, **SMALL, **settings)
    policy = run.model.policy
    seen, _ = gym.make_vec("GridworldSensors/Tag-v0", 2, sensors=list(policy.observation_space)).reset(seed=0)
    seen = policy.obs_to_tensor(seen)[0]
    blinded = seen | {"world": torch.zeros_like(seen["world"])}
    assert torch.equal(policy.pi_features_extractor(seen), policy.pi_features_extractor(blinded))
    assert not torch.equal(policy.vf_features_extractor(seen), policy.vf_features_extractor(blinded))
    assert [sensor.name for sensor in gs.ModelPolicy(run).sensors] == ["entities", "state"]


def test_a_run_with_critic_sensors_plays_itself_resumes_and_exports_without_them(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    from gridworld_sensors.training.export import export

    sensors = [{"name": "entities", "memory": 5, "noise": 0.1, "capacity": 20}, "rays", "state"]
    settings = {"self_play": {}, "sensors": sensors, "critic_sensors": ["world", "rays"]}
    gs.train("Tag", out=tmp_path, quiet=True, **SMALL, **settings)
    run = gs.train(out=tmp_path, resume=True, quiet=True, steps=1_000)
    assert run.settings["steps"] >= 1_000
    policy = gs.ModelPolicy(run)
    assert list(export(policy, tmp_path / "actor.onnx")["inputs"]) == ["entities", "state"]
    envs = gym.make_vec("GridworldSensors/Tag-v0", 32, sensors=policy.sensors)
    seen, _ = envs.reset(seed=0)
    [actions] = onnxruntime.InferenceSession(tmp_path / "actor.onnx").run(None, seen)
    assert np.array_equal(actions, envs.action_from(policy, seen))
    assert len(set(actions)) > 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"critic_sensors": ["entities", "state"]}, "leaves the policy none"),
        ({"critic_sensors": ["world"], "algorithm": {"name": "DQN"}}, "needs PPO"),
        ({"critic_sensors": ["sonar"]}, "unknown sensor 'sonar'"),
    ],
)
def test_critic_sensors_that_cannot_work_are_refused(trainer, given, message):
    with pytest.raises(ValueError, match=message):
        trainer("Tag", **given)


def test_dodge_is_guided_only_in_training_and_its_aim_is_the_same(trainer):
    assert trainer("Dodge").learners[0].worlds.task.guidance == 1
    plain, guided = (gym.make("GridworldSensors/Dodge-v0", sensors=["state"], guidance=g) for g in (0, 2))
    plain.reset(seed=0), guided.reset(seed=0)
    world, ended, total = guided.unwrapped.world, False, np.zeros(2)
    while not ended:
        shots = world.group("shot")
        flying = shots.alive[0].copy()
        _, reward, ended, *_ = plain.step([1, 0])
        *_, info = guided.step([1, 0])
        gaps = np.hypot(*(shots.position[0, flying] - world.agents.position[0]).T)
        beyond = np.clip(np.hypot(*world.agents.position[0, 0]) - 3, 0, 5)
        expected = -0.02 * (np.maximum(1.5 - gaps, 0) ** 2).sum(), -0.004 * beyond
        assert info["reward/risk"] == pytest.approx(sum(expected))
        assert info["reward/alive"] == pytest.approx(reward)
        total += expected
    assert (total < 0).all()
