import copy
import pickle
import types
import warnings
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize
from worlds import FOOD, ROOT, assert_same, play

import gridworld_sensors as gs
from gridworld_sensors.adapters.sb3 import make_vec_env, policy_kwargs
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.model_files import RECORD

# Trained by release 1.0.0 on GridWorld, with an encoder of every kind. Never make it again.
STORED = ROOT / "tests/fixtures/model.zip"
STORED_ACTIONS = "311143411414444414111414"
GRID_WORLD = "GridworldSensors/GridWorld-v0"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A model that its user saved, so that it holds no note of its origin."""
    venv = make_vec_env(FOOD, sensors=["grid", "state"], seed=0)
    path = tmp_path_factory.mktemp("models") / "model.zip"
    PPO("MultiInputPolicy", venv, policy_kwargs=policy_kwargs(venv), n_steps=64, seed=0).save(path)
    return path


def first_action(policy, id, **keywords):
    env = gym.make(id, **keywords).unwrapped
    return env.action_from(policy, env.reset(seed=0)[0])


def test_the_stored_model_opens_and_takes_the_same_actions():
    rng, model = np.random.default_rng(0), PPO.load(STORED)
    observations = {
        name: (rng.random((24, *space.shape)) ** 4 * space.high).astype(space.dtype)
        for name, space in model.observation_space.items()
    }
    actions, _ = model.predict(observations, deterministic=True)
    assert "".join(map(str, actions)) == STORED_ACTIONS


def test_the_stored_model_still_plays_its_task():
    policy = ModelPolicy(STORED)
    envs = gym.make_vec(GRID_WORLD, 32, **policy.trained_with(GRID_WORLD))
    (observations, _), right, wrong = envs.reset(seed=0), 0, 0
    for _ in range(12):
        observations, *_, info = envs.step(envs.action_from(policy, observations))
        right, wrong = (
            right + np.sum(info.get("reward/right", 0)),
            wrong + np.sum(info.get("reward/wrong", 0)),
        )
    assert right > 32
    assert wrong > -3


def test_a_model_plays_other_agents_and_is_copied_with_its_environment(saved):
    def make(policy):
        env = gym.make(
            FOOD, sensors=["entities"], size=12, food=4, poison=0, agents=3, policies={"agent": policy}
        )
        env.reset(seed=0)
        return env

    env = make(saved)
    twin = copy.deepcopy(env)
    results = play(env)
    assert_same(results, play(twin))
    assert not np.array_equal(results[-1][0]["entities"], play(make("scripted"))[-1][0]["entities"])


def test_batches_that_share_a_recurrent_model_keep_their_own_memories(tmp_path):
    settings = {"sensors": ["entities", "state"], "continuous": True}
    venv = make_vec_env(FOOD, seed=0, **settings)
    network = policy_kwargs(venv) | {"lstm_hidden_size": 8}
    RecurrentPPO("MultiInputLstmPolicy", venv, policy_kwargs=network, seed=0).save(tmp_path / "lstm.zip")

    def actions(policy, seed):
        envs = gym.make_vec(FOOD, 2, **settings)
        observations, _ = envs.reset(seed=seed)
        for _ in range(4):
            yield (chosen := envs.action_from(policy, observations))
            observations, *_ = envs.step(chosen)

    policy = ModelPolicy(tmp_path / "lstm.zip")
    alone = list(actions(policy, 0))
    in_turns = [ours for ours, _ in zip(actions(policy, 0), actions(policy, 7), strict=True)]
    assert np.array_equal(alone, in_turns)


def test_each_environment_that_a_model_plays_is_checked(saved):
    policy = ModelPolicy(saved)
    first_action(policy, FOOD)
    with pytest.raises(ValueError, match="was trained on actions"):
        first_action(policy, FOOD, continuous=True)


def test_loading_leaves_the_seed_of_torch_alone(saved):
    before = torch.get_rng_state()
    ModelPolicy(saved)
    assert torch.equal(torch.get_rng_state(), before)


def test_sensors_that_the_model_does_not_know_are_ignored(saved):
    policy = ModelPolicy(saved)
    assert first_action(policy, FOOD) == first_action(policy, FOOD, sensors=policy.sensors)


@pytest.mark.parametrize(
    ("keywords", "difference"),
    [
        ({"sensors": ["camera", "state"]}, "sensors grid, state, but this environment has camera, state"),
        (
            {"sensors": [gs.GridSensor(shape=(9, 8), tags=["food"]), "state"]},
            r"\(20, 20, 4\), but .*\(9, 8, 1\)",
        ),
        ({"continuous": True}, r"actions Discrete\(9\), but this environment has Box"),
    ],
)
def test_a_model_that_does_not_fit_names_the_difference(saved, keywords, difference):
    with pytest.raises(ValueError, match=difference):
        first_action(ModelPolicy(saved), FOOD, **keywords)


def test_channels_of_another_meaning_are_refused():
    policy = ModelPolicy(STORED)
    swapped = gs.VectorSensor(read=lambda view: view.position[:, ::-1], channels=["y", "x"], low=-1, high=1)
    sensors = [swapped if each == "state" else each for each in policy.sensors]
    with pytest.raises(ValueError, match=r"'state' with channels \['x', 'y'\], but .*\['y', 'x'\]"):
        first_action(policy, GRID_WORLD, size=3, sensors=sensors)


def test_files_that_are_not_models_are_refused(saved, tmp_path):
    (tmp_path / "cut.zip").write_bytes(saved.read_bytes()[:5000])
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
    for name in ("cut.zip", "other.zip"):
        with pytest.raises(ValueError, match=f"cannot open .*{name} as a stable-baselines3 model"):
            ModelPolicy(tmp_path / name)
    with pytest.raises(FileNotFoundError, match=r"no model file .*absent\.zip"):
        ModelPolicy(tmp_path / "absent.zip")
    PPO("MlpPolicy", "CartPole-v1").save(tmp_path / "cart.zip")
    with pytest.raises(ValueError, match="not trained on sensors"):
        ModelPolicy(tmp_path / "cart.zip")


def test_a_model_is_found_by_its_folder_or_without_its_suffix(saved):
    assert ModelPolicy(saved.parent).path == ModelPolicy(saved.with_suffix("")).path == saved


def test_a_refusal_gives_a_picture_channels_last_and_the_models_own_task():
    with pytest.raises(ValueError, match=r"\(18, 6, 3\), but .* \(64, 64, 3\). .* from .*GridWorld"):
        first_action(ModelPolicy(STORED), FOOD)


class Branches(gym.Env):
    observation_space = spaces.Dict(state=spaces.Box(-9, 9, (3,)))
    action_space = spaces.MultiDiscrete([3, 2])


def asking(memory, agents, steps, state, mask=None, behaviour="player"):
    """The parts of a Request that a model reads."""
    return types.SimpleNamespace(
        behaviour=behaviour,
        sensors={},
        action_space=Branches.action_space,
        agents=np.array(agents),
        steps=np.array(steps),
        observations={"state": np.array(state, np.float32)},
        action_mask=mask,
        memory=memory,
    )


def test_a_model_in_memory_plays_as_it_stands_and_so_do_its_copies():
    mine = gs.BufferSensor(name="mine", capacity=2, tags=["food"])
    venv = make_vec_env(FOOD, sensors=[mine], seed=0)
    model = PPO("MultiInputPolicy", venv, n_steps=8, batch_size=8, n_epochs=1).learn(8)
    policy = ModelPolicy(model)
    twin, frozen = copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))
    before = first_action(frozen, FOOD, sensors=policy.sensors)
    model.policy.action_net.bias.data[(before + 1) % 9] = 100
    after = [first_action(each, FOOD, sensors=each.sensors) for each in (policy, twin, frozen)]
    assert after == [(before + 1) % 9, (before + 1) % 9, before]
    with pytest.raises(TypeError, match="model or the path of one, not 3"):
        ModelPolicy(3)


def test_a_model_in_memory_sees_observations_normalised_as_in_its_training():
    settings = {"sensors": ["state"], "continuous": True}
    venv = VecNormalize(make_vec_env(FOOD, seed=0, **settings))
    venv.obs_rms["state"].mean += 3
    model = PPO("MultiInputPolicy", venv, n_steps=64)
    expected, _ = model.predict(
        venv.normalize_obs(gym.make(FOOD, **settings).reset(seed=0)[0]), None, None, True
    )
    np.testing.assert_array_equal(first_action(ModelPolicy(model), FOOD, **settings), expected)


def test_a_pickled_policy_outlives_its_file(saved, tmp_path):
    (tmp_path / "model.zip").write_bytes(saved.read_bytes())
    pickled = pickle.dumps(ModelPolicy(tmp_path))
    (tmp_path / "model.zip").unlink()
    assert first_action(pickle.loads(pickled), FOOD) == first_action(ModelPolicy(saved), FOOD)


def test_a_flat_mask_rules_each_branch():
    policy = ModelPolicy(MaskablePPO("MultiInputPolicy", Branches(), n_steps=64))
    mask = np.array([[0, 0, 1, 1, 0], [0, 1, 0, 0, 1]], bool)
    assert policy.decide(asking({}, [0, 1], [0, 0], np.ones((2, 3)), mask)).tolist() == [[2, 0], [1, 1]]


def test_an_agents_memory_follows_it_as_rows_come_and_go_and_ends_with_its_episode():
    model = RecurrentPPO("MultiInputLstmPolicy", Branches(), policy_kwargs={"lstm_hidden_size": 8}, seed=0)
    policy, memory, alone, rng = ModelPolicy(model), {}, {}, np.random.default_rng(0)
    for agents, steps in [([1, 2], [0, 0]), ([2], [1]), ([1, 2, 7], [1, 2, 0]), ([1, 7], [0, 1]), ([2], [3])]:
        seen = rng.normal(size=(len(agents), 3)).astype(np.float32) * 3
        actions = policy.decide(asking(memory, agents, steps, seen))
        for agent, step, state, action in zip(agents, steps, seen, actions, strict=True):
            expected, alone[agent] = model.predict(
                {"state": state}, alone[agent] if step else None, None, True
            )
            assert action.tolist() == expected.tolist()
            np.testing.assert_allclose(memory[policy._key][:, :, [agent]], alone[agent], atol=1e-6)


def test_a_model_plays_either_team_of_its_behaviour_and_keeps_its_frameskip():
    model = PPO("MultiInputPolicy", Branches(), n_steps=64)
    assert not ModelPolicy(model).skips_frames
    setattr(model, RECORD, {"env": "Soccer", "keywords": {"player": "player/0", "frameskip": 4}})
    assert ModelPolicy(model).skips_frames
    with warnings.catch_warnings(action="error"):
        ModelPolicy(model).decide(asking({}, [2], [0], [[0, 0, 0]]))
    with pytest.warns(UserWarning, match="trained as 'player/0', but plays 'keeper'"):
        ModelPolicy(model).decide(asking({}, [2], [0], [[0, 0, 0]], behaviour="keeper"))
