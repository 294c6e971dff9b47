import sys

import gymnasium as gym
import numpy as np
import onnx
import onnxruntime
import pytest
from gymnasium import spaces
from sb3_contrib import QRDQN, TQC, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC, TD3
from worlds import ROOT

import gridworld_sensors as gs
from gridworld_sensors.adapters.sb3 import policy_kwargs
from gridworld_sensors.sensors.spec import ObservationSpec, ObservationType

pytestmark = pytest.mark.usefixtures("small_runs")

EVERY_ENCODER = {
    "camera": ObservationSpec.visual(shape=(19, 35, 3), dtype=np.uint8),
    "tiny": ObservationSpec.visual(shape=(5, 4, 2), low=0, high=1),
    "entities": ObservationSpec.variable_length(capacity=4, row_size=3, low=-1, high=1),
    "action": ObservationSpec.vector(3, low=-2, high=2),  # which is also the name of an output
    "3": ObservationSpec.vector(1, low=-1, high=1),  # which torch refuses as a name
    "goal": ObservationSpec.vector(2, low=0, high=1, observation_type=ObservationType.GOAL),
}
VECTOR = {"state": ObservationSpec.vector(4, low=-2, high=2)}
BOX, BRANCHES = spaces.Box(np.float32([-1, 0]), np.float32([1, 0.5])), spaces.MultiDiscrete([3, 2, 4])


class Blank(gym.Env):
    def __init__(self, specs, actions):
        self.sensors, self.sensor_specs, self.action_space = {}, specs, actions
        self.observation_space = spaces.Dict(
            {name: spec.space for name, spec in specs.items()} | {"door": spaces.Discrete(3)}
        )


def saved(algorithm, specs, actions, **settings):
    env, kind = (
        Blank(specs, actions),
        "MultiInputLstmPolicy" if algorithm is RecurrentPPO else "MultiInputPolicy",
    )
    network = policy_kwargs(env) | {"net_arch": [8]} | settings.pop("network", {})
    model = algorithm(kind, env, policy_kwargs=network, seed=0, **settings)
    for weights in model.policy.parameters():  # an untrained model's actions hardly vary
        weights.data.normal_(0, 1.5 / weights[0].numel() ** 0.5 if weights.ndim > 1 else 0.1)
    model.save("model.zip")
    env.observation_space.seed(0)
    return model, env.observation_space


def batch(space, rows):
    samples = [space.sample() for _ in range(rows)]
    observations = {name: np.array([each[name] for each in samples]) for name in space}
    for row in range(rows) if "entities" in observations else ():
        observations["entities"][row, row % 5 :] = 0  # from an empty buffer to a full one
    return observations


def exported(command, model="model.zip"):
    command("export", model, "--out", "model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    assert [(each.domain, each.version) for each in onnx.load("model.onnx").opset_import] == [("", 15)]
    return onnxruntime.InferenceSession("model.onnx")


@pytest.mark.parametrize(
    ("algorithm", "specs", "actions", "settings"),
    [
        (PPO, EVERY_ENCODER, spaces.Discrete(5), {}),
        (PPO, EVERY_ENCODER, BOX, {}),
        (PPO, VECTOR, BRANCHES, {"network": {"share_features_extractor": False}}),
        (PPO, VECTOR, spaces.MultiBinary(3), {}),
        (PPO, VECTOR, BOX, {"use_sde": True, "network": {"squash_output": True}}),
        (DQN, VECTOR, spaces.Discrete(9), {"buffer_size": 1}),
        (QRDQN, VECTOR, spaces.Discrete(9), {"buffer_size": 1, "network": {"n_quantiles": 3}}),
        (SAC, VECTOR, BOX, {"buffer_size": 1}),
        (TD3, VECTOR, BOX, {"buffer_size": 1}),
        (TQC, VECTOR, BOX, {"buffer_size": 1}),
    ],
)
def test_the_graph_takes_the_models_action_at_any_batch_size(command, algorithm, specs, actions, settings):
    model, space = saved(algorithm, specs, actions, **settings)
    session = exported(command)
    assert [each.name for each in session.get_inputs()] == list(space)
    for rows in (1, 41):
        observations = batch(space, rows)
        expected, _ = model.predict(observations, deterministic=True)
        np.testing.assert_allclose(session.run(None, observations)[0], expected, atol=1e-5)
    assert len(np.unique(expected, axis=0)) > 1


@pytest.mark.parametrize(
    ("choices", "firsts"),
    [(BRANCHES, [0, 3, 5]), (spaces.Discrete(4), [0]), (spaces.MultiBinary(3), [0, 2, 4])],
)
def test_masks_are_an_input(command, choices, firsts):
    model, space = saved(MaskablePPO, VECTOR, choices)
    logits = model.policy.action_net.out_features
    observations, mask = batch(space, 30), np.random.default_rng(0).random((30, logits)) < 0.6
    mask[:, firsts] |= ~np.logical_or.reduceat(mask, firsts, axis=1)
    [actions] = exported(command).run(None, observations | {"action_mask": mask})
    assert actions.tolist() == model.predict(observations, deterministic=True, action_masks=mask)[0].tolist()


def test_memory_is_an_input_and_the_second_output(command):
    model, space = saved(RecurrentPPO, VECTOR, BOX, network={"lstm_hidden_size": 6, "n_lstm_layers": 2})
    session, state, memory = exported(command), None, np.zeros((5, 2, 2, 6), np.float32)
    for _ in range(4):
        observations = batch(space, 5)
        expected, state = model.predict(observations, state, deterministic=True)
        actions, memory = session.run(["action", "next_memory"], observations | {"memory": memory})
        np.testing.assert_allclose(actions, expected, atol=1e-5)
        np.testing.assert_allclose(memory.transpose(1, 2, 0, 3), state, atol=1e-5)


def test_a_model_of_the_first_release_exports(command):
    path, id = ROOT / "tests/fixtures/model.zip", "GridworldSensors/GridWorld-v0"
    policy = gs.ModelPolicy(path)
    envs = gym.make_vec(id, 20, **policy.trained_with(id))
    observations, _ = envs.reset(seed=0)
    assert (
        exported(command, path).run(None, observations)[0].tolist()
        == envs.action_from(policy, observations).tolist()
    )


def test_mistakes_and_a_missing_extra_are_named(refusal, monkeypatch):
    assert "must end in .onnx" in refusal("export", "model.zip", "--out", "model.zip")
    assert "no model file" in refusal("export", "absent.zip", "--out", "a.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert 'pip install ".[export]"' in refusal("export", "model.zip", "--out", "a.onnx")
