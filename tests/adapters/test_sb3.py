import functools
import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from pettingzoo.utils.conversions import aec_to_parallel, parallel_to_aec
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common import env_util
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecFrameStack,
    VecNormalize,
    VecTransposeImage,
)
from worlds import FOOD, assert_same

import gridworld_sensors as gs
from gridworld_sensors.adapters.env import TaskEnv
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.adapters.sb3 import make_vec_env, policy_kwargs
from gridworld_sensors.policies.model import ModelPolicy

GRID_WORLD = "GridworldSensors/GridWorld-v0"
TAG = "GridworldSensors/Tag-v0"
BRIEF = {"n_steps": 8, "batch_size": 8, "n_epochs": 1}
REPLAY = {"buffer_size": 64, "learning_starts": 4, "batch_size": 4}


def kinds(env):
    description = policy_kwargs(env)["features_extractor_kwargs"]["description"]
    return {name: sensor["kind"] for name, sensor in description.items()}


def assert_learning_moves_the_encoders(model):
    before = {name: values.clone() for name, values in model.policy.state_dict().items()}
    model.learn(16)
    after = model.policy.state_dict()
    assert all(values.isfinite().all() for values in after.values())
    assert any(not torch.equal(before[name], after[name]) for name in after if "features_extractor" in name)


@pytest.mark.parametrize("id", [FOOD, GRID_WORLD])
def test_the_native_batch_equals_a_dummy_vec_env_through_episode_ends(id):
    ours = make_vec_env(id, n_envs=3, seed=5, max_episode_steps=6)
    theirs = DummyVecEnv([functools.partial(gym.make, id, max_episode_steps=6)] * 3)
    theirs.seed(5)
    assert_same(ours.reset(), dict(theirs.reset()))
    totals, endings = np.zeros(3), set()
    for _ in range(25):
        actions = np.array(ours.env_method("scripted_action"))
        *results, infos = ours.step(actions)
        observations, rewards, dones, expected = theirs.step(actions)
        assert_same(results, [dict(observations), rewards, dones])
        totals += rewards
        for row in np.flatnonzero(dones):
            assert infos[row].pop("episode")["r"] == pytest.approx(totals[row], abs=1e-5)
            totals[row] = 0
            endings.add(infos[row]["TimeLimit.truncated"])
        assert_same(infos, expected)
    assert endings == ({True} if id == FOOD else {True, False})


def test_plain_ppo_trains_on_gym_make():
    assert_learning_moves_the_encoders(PPO("MultiInputPolicy", gym.make(FOOD), **BRIEF))


@pytest.mark.parametrize(
    ("algorithm", "id", "continuous", "settings"),
    [
        (PPO, FOOD, False, BRIEF),
        (PPO, FOOD, True, BRIEF | {"use_sde": True}),
        (DQN, FOOD, False, REPLAY),
        (SAC, FOOD, True, REPLAY),
        (RecurrentPPO, FOOD, False, BRIEF),
        (MaskablePPO, GRID_WORLD, False, BRIEF),
    ],
    ids=["PPO", "PPO-gSDE", "DQN", "SAC", "RecurrentPPO", "MaskablePPO"],
)
def test_each_algorithm_trains_and_its_saved_model_plays_as_it_does(
    algorithm, id, continuous, settings, tmp_path
):
    venv = make_vec_env(id, n_envs=2, seed=0, continuous=continuous, max_episode_steps=5)
    kind = "MultiInputLstmPolicy" if algorithm is RecurrentPPO else "MultiInputPolicy"
    network = policy_kwargs(venv) | {"net_arch": [16]}
    model = algorithm(kind, venv, policy_kwargs=network, seed=0, **settings)
    assert_learning_moves_the_encoders(model)
    model.save(tmp_path / "model.zip")

    policy = ModelPolicy(tmp_path / "model.zip")
    env = gym.make(id, sensors=policy.sensors, continuous=policy.continuous).unwrapped
    for seed in range(2):
        (observation, _), state = env.reset(seed=seed), None
        for _ in range(4):
            masks = {"action_masks": env.action_masks()} if algorithm is MaskablePPO else {}
            action, state = model.predict(observation, state, deterministic=True, **masks)
            np.testing.assert_array_equal(env.action_from(policy, observation), action)
            observation, *_ = env.step(action)


def test_maskable_ppo_takes_only_allowed_actions():
    venv = make_vec_env(GRID_WORLD, n_envs=8, seed=0, sensors=["state"], size=3)
    buffer = MaskablePPO("MultiInputPolicy", venv, **BRIEF).learn(64).rollout_buffer
    assert not buffer.action_masks.all()
    assert np.take_along_axis(buffer.action_masks, buffer.actions.astype(int), axis=-1).all()


def test_a_team_has_a_row_for_each_agent():
    venv = make_vec_env(TAG, n_envs=2, seed=0, team=True, player="chaser", chasers=3, max_episode_steps=5)
    assert venv.num_envs == 6
    model = PPO("MultiInputPolicy", venv, policy_kwargs=policy_kwargs(venv), **BRIEF)
    assert_learning_moves_the_encoders(model)
    _, lengths = evaluate_policy(model, venv, n_eval_episodes=6, return_episode_rewards=True)
    assert lengths[:3] == [lengths[0]] * 3


@pytest.mark.filterwarnings("ignore:Treating image space as channels-last")
@pytest.mark.parametrize(
    "cameras",
    [
        [{"shape": (1, 1)}],
        [{"shape": (3, 3)}],
        [{"shape": (9, 2)}],
        [{"shape": (12, 20), "grayscale": True}],
        [{"shape": (8, 8), "stack": 4}],
        [{"shape": (8, 8), "stack": 4}, {"shape": (16, 16), "name": "wide"}],
    ],
    ids=str,
)
def test_pictures_reach_the_encoder_unscrambled_whatever_channel_order_is_guessed(cameras):
    venv = make_vec_env(FOOD, n_envs=2, seed=0, sensors=[gs.RenderSensor(**each) for each in cameras])
    policy = PPO("MultiInputPolicy", venv, policy_kwargs=policy_kwargs(venv), **BRIEF).learn(16).policy
    noise = np.random.default_rng(0)
    pictures = {k: noise.integers(256, size=v.shape, dtype=np.uint8) for k, v in venv.reset().items()}
    direct = policy.features_extractor.encoder({k: torch.as_tensor(v) for k, v in pictures.items()})
    torch.testing.assert_close(policy.extract_features(policy.obs_to_tensor(pictures)[0]), direct)


def test_the_network_is_the_same_through_wrappers_and_subprocesses():
    expected = {"camera": "visual", "entities": "polar", "grid": "visual", "state": "vector"}
    assert kinds(gym.make(FOOD)) == expected
    assert kinds(VecTransposeImage(make_vec_env(FOOD))) == expected
    assert kinds(VecNormalize(make_vec_env(FOOD), norm_obs_keys=["state"])) == expected
    assert kinds(gym.wrappers.FilterObservation(gym.make(FOOD), ["entities"])) == {"entities": "polar"}
    workers = SubprocVecEnv([functools.partial(gym.make, FOOD)], start_method="fork")
    assert kinds(workers) == expected
    workers.close()


def test_a_wrapped_environment_in_a_subprocess_may_hold_a_lambda():
    def make():
        return gs.SensorObservation(gym.make("CartPole-v1"), [gs.VectorSensor(size=1, read=lambda: 1)])

    workers = SubprocVecEnv([make], start_method="fork")
    assert kinds(workers) == {"observation": "vector", "state": "vector"}
    workers.close()


def test_a_wrapped_environments_own_keys_get_encoders_too():
    own = spaces.Dict(
        last=spaces.Box(0, 255, (10, 12, 3), np.uint8), level=spaces.Discrete(4), map=spaces.Box(0, 1, (3, 3))
    )
    inner = gym.wrappers.TransformObservation(
        gym.make(FOOD, render_mode="rgb_array"), lambda _: own.sample(), own
    )
    env = gs.SensorObservation(inner, [gs.RenderSensor(name="screen", shape=(8, 8))])
    assert kinds(env) == {"last": "visual", "level": "vector", "map": "vector", "screen": "visual"}
    assert_learning_moves_the_encoders(
        PPO("MultiInputPolicy", env, policy_kwargs=policy_kwargs(env), **BRIEF)
    )


def test_wrappers_that_would_spoil_sensors_are_refused():
    with pytest.raises(ValueError, match=r"spoil camera, entities, grid.*norm_obs_keys=\['state'\]"):
        policy_kwargs(VecNormalize(make_vec_env(FOOD)))
    with pytest.raises(ValueError, match=r"'entities' gives shape \(8, 8\).*\(8, 16\).*stack"):
        policy_kwargs(VecFrameStack(make_vec_env(FOOD, sensors=["entities"]), 2))
    cameras = [gs.RenderSensor(), gs.RenderSensor(name="tiny", shape=(2, 2))]
    with pytest.raises(ValueError, match="skip=True"):
        policy_kwargs(gym.make(FOOD, sensors=cameras))


def test_bad_arguments_name_their_cause():
    with pytest.raises(ValueError, match="'items'"):
        make_vec_env(FOOD, sensors=[gs.VectorSensor(name="items")])
    with pytest.raises(ValueError, match="CartPole-v1 has no sensors"):
        make_vec_env("CartPole-v1")
    with pytest.raises(TypeError, match="needs a Dict"):
        policy_kwargs(gym.make("CartPole-v1"))
    with pytest.raises(ValueError, match="whole native batch"):
        make_vec_env(FOOD, n_envs=2).env_method("close", indices=0)


def test_a_batch_renders_its_worlds_side_by_side():
    one, four = (make_vec_env(FOOD, n_envs=n, seed=0, render_mode="rgb_array") for n in (1, 4))
    one.reset(), four.reset()
    rows, columns, _ = one.render().shape
    assert four.render().shape == (2 * rows, 2 * columns, 3)
    np.testing.assert_array_equal(four.render()[:rows, :columns], one.render())


def test_the_checker_warns_only_of_the_grid_and_the_buffer():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(gym.make(FOOD))
    expected = [
        "entities has an unconventional shape",
        "grid is an image but its `dtype` is (float32)",
        "grid is an image but the upper and lower bounds are not in [0, 255]",
        "minimal resolution for an image is 36x36",
    ]
    assert len(caught) == len(expected), [str(warning.message) for warning in caught]
    for warning, text in zip(caught, expected, strict=True):
        assert text in str(warning.message)


def test_a_pettingzoo_environment_gives_the_network_that_its_agents_share():
    env = parallel_env(TAG, sensors=["entities", "grid"])
    assert (
        kinds(env) == kinds(aec_to_parallel(parallel_to_aec(env))) == {"entities": "polar", "grid": "visual"}
    )
    with pytest.raises(ValueError, match="cannot play 'chaser_0' and 'runner_0'"):
        policy_kwargs(parallel_env(TAG, sensors={"chaser": ["grid"], "runner": ["state"]}))


def test_a_vec_env_that_hides_its_sensors_is_refused_and_not_guessed_at():
    hiding = VecFrameStack(make_vec_env(FOOD, sensors=["state"]), 1)
    hiding.venv = gym.make_vec(FOOD, 1, sensors=["state"])  # as SuperSuit's wrapper holds a Gymnasium batch
    with pytest.raises(TypeError, match="Give it the PettingZoo environment itself"):
        policy_kwargs(hiding)


def test_its_own_make_vec_env_asks_for_pictures_and_none_is_drawn(monkeypatch):
    monkeypatch.setattr(TaskEnv, "render", lambda _: pytest.fail("a picture was drawn"))
    venv = env_util.make_vec_env(FOOD, 2, env_kwargs={"sensors": ["state"]})
    assert venv.render_mode == "rgb_array"
    assert PPO("MultiInputPolicy", venv, **BRIEF).learn(16).num_timesteps == 16


def test_a_rollout_holds_each_steps_own_observation():
    ours, twin = (make_vec_env(FOOD, 2, seed=0, sensors=["entities"], max_episode_steps=3) for _ in range(2))
    buffer = PPO("MultiInputPolicy", ours, **BRIEF).learn(16).rollout_buffer
    stored, seen = buffer.observations["entities"].reshape(2, 8, 8, 8), twin.reset()
    for step, actions in enumerate(buffer.actions.reshape(2, 8).T):
        np.testing.assert_array_equal(stored[:, step], seen["entities"])
        seen = twin.step(actions.astype(int))[0]


def test_what_it_cannot_take_by_itself_is_as_the_manual_says():
    with pytest.raises(ValueError, match="not a Gymnasium environment"):
        PPO("MultiInputPolicy", gym.make_vec(FOOD, 2))
    small = make_vec_env(FOOD, sensors=[gs.RenderSensor(shape=(35, 35))])
    with pytest.raises(RuntimeError, match="Kernel size"):
        PPO("MultiInputPolicy", small)
    own = PPO("MultiInputPolicy", make_vec_env(FOOD, sensors=["entities", "grid"]), **BRIEF)
    assert own.policy.features_dim == 8 * 8 + 20 * 20 * 4  # both are flattened


class Doors(gym.Env):
    action_space = spaces.Discrete(4)
    observation_space = spaces.Dict(
        door=spaces.Discrete(3, start=5), bag=spaces.Tuple([spaces.Box(0, 9, ()), spaces.Text(5)])
    )

    def reset(self, seed=None, options=None):
        return {"door": 7, "bag": (np.array(4, np.float32), "key")}, {}

    def step(self, action):
        return self.reset()[0], 0.0, True, False, {}


def doors():
    me = gs.Circle(tag="me", position=(0, 0))
    return gs.SensorObservation(Doors(), [gs.VectorSensor()], bodies=lambda game: [me])


def test_nested_and_offset_observations_reach_the_model_or_are_named(tmp_path, monkeypatch):
    monkeypatch.setitem(gym.registry, "Doors-v0", gym.envs.registration.EnvSpec("Doors-v0", doors))
    venv = make_vec_env("Doors-v0")
    seen = venv.reset()
    assert (seen["door"].tolist(), seen["bag/0"].tolist()) == ([2], [[4]])
    model = PPO("MultiInputPolicy", venv, n_steps=4, batch_size=4, policy_kwargs=policy_kwargs(venv)).learn(4)
    model.save(tmp_path / "model.zip")
    assert ModelPolicy(tmp_path / "model.zip").record["first_values"] == {"door": 5}
    with pytest.raises(ValueError, match=r"cannot read observation 'bag'.*FlattenObservation"):
        policy_kwargs(doors())
