"""`train` and `evaluate` on other people's environments."""

import copy
import re
import string
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pettingzoo
import pytest
from gymnasium import spaces
from runs import log_of, rows, settings_of

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import ParallelSensorObservation
from gridworld_sensors.policies.builtin import as_policy
from gridworld_sensors.policies.observations import leaves
from gridworld_sensors.training import evaluation
from gridworld_sensors.training.setup import Setup
from gridworld_sensors.viewer.sessions import open_session

pytestmark = pytest.mark.usefixtures("no_pictures")

ACTIONS = {
    "discrete": spaces.Discrete(3, start=5),
    "branches": spaces.MultiDiscrete([2, 3], start=[-4, 7]),
    "buttons": spaces.MultiBinary(3),
    "box": spaces.Box(2, 3, (2, 2), np.float64),
    "tuple": spaces.Tuple([spaces.Discrete(2)] * 2),
    "unbounded": spaces.Box(-np.inf, np.inf, (1,)),
}


def bodies(game):
    return [gs.Circle(tag="robot", position=(3 * index, 0)) for index in range(3)]


class Strict(gym.Env):
    """Refuses an action outside its space. It also observes text, and pays an int before its floats."""

    observation_space = spaces.Dict(
        mission=spaces.Text(5, charset=string.ascii_letters), door=spaces.Discrete(3)
    )

    def __init__(self, actions):
        self.action_space = ACTIONS[actions]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return {"mission": "go", "door": 0}, {}

    def step(self, action):
        assert action in self.action_space, action
        pay = 0.75 if self.np_random.random() < 0.5 else 0
        return {"mission": "go", "door": 2}, pay, False, False, {"reward/pay": pay, "note": object()}


class Relay(pettingzoo.ParallelEnv):
    """runner_0 leaves after two steps, when runner_1 joins for two more. The judge sees more, and stays."""

    metadata = {"name": "relay"}
    possible_agents = ("runner_0", "runner_1", "judge")
    own, actions = spaces.Box(0, 9, (1,)), spaces.Discrete(2)

    def observation_space(self, agent):
        return spaces.Box(0, 9, (2,)) if agent == "judge" else self.own

    def action_space(self, agent):
        return self.actions

    def reset(self, seed=None, options=None):
        self.steps, self.agents = 0, ["runner_0", "judge"]
        return self._seen(self.agents), {agent: {} for agent in self.agents}

    def _seen(self, agents):
        return {
            agent: np.full(self.observation_space(agent).shape, self.steps, np.float32) for agent in agents
        }

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents)
        self.steps += 1
        told = [*self.agents, *["runner_1"] * (self.steps == 2)]
        ended = {agent: self.steps == {"runner_0": 2, "runner_1": 4}.get(agent) for agent in told}
        self.agents = [agent for agent in told if not ended[agent]]
        rewards = {agent: float(actions.get(agent, 0) + 10 * actions["judge"]) for agent in told}
        return self._seen(told), rewards, ended, dict.fromkeys(told, False), {agent: {} for agent in told}

    def scripted_action(self):
        return dict.fromkeys(self.agents, 1)


def relay():
    sensors = [gs.BufferSensor(tags=["robot"], capacity=2)]
    return ParallelSensorObservation(
        Relay(), sensors, bodies=bodies, observer=lambda game, agent: game.possible_agents.index(agent)
    )


STRICT, RELAY = "Tests/Strict-v0", "Tests/Relay-v0"
gym.register(
    STRICT,
    lambda actions: gs.SensorObservation(Strict(actions), [gs.BufferSensor(tags=["robot"])], bodies=bodies),
    max_episode_steps=3,
)
gym.register(RELAY, relay, max_episode_steps=6)


@pytest.mark.parametrize("actions", ["discrete", "branches", "buttons", "box"])
def test_any_common_action_space_trains_evaluates_and_exports(command, actions):
    trained = command(
        "train", STRICT, "--set", f"actions={actions}", "--steps", 260, "--episodes", 3, "--out", "run"
    )
    assert "does not see 'mission'" in trained
    assert rows(command("evaluate", STRICT, "--policy", "run", "--episodes", 3)) == rows(trained)
    assert log_of("run")[0]["reward/pay"] == log_of("run")[0]["aim"] > 0
    command("export", "run", "--out", "a.onnx")
    seen, _ = gym.make(STRICT, actions=actions).reset(seed=0)
    [action] = onnxruntime.InferenceSession("a.onnx").run(
        None, {key: np.array([seen[key]]) for key in ("door", "entities")}
    )[0]
    assert action in ACTIONS[actions]


@pytest.mark.parametrize(("actions", "cause"), [("tuple", "TransformAction"), ("unbounded", "finite bounds")])
def test_actions_that_cannot_be_learnt_are_refused_with_the_cure(refusal, actions, cause):
    assert cause in refusal("train", STRICT, "--set", f"actions={actions}")


def test_a_parallel_games_agents_come_and_go_and_its_world_ends_with_the_players():
    [runners] = evaluation.play(Setup(RELAY, {}), as_policy("scripted"), 1, 0)
    assert (runners["length"], runners["return"]) == (4, (2 * 11 + 10 + 2 * 11) / 2)
    [judge] = evaluation.play(Setup(RELAY, {"player": "judge"}), as_policy("scripted"), 1, 0)
    assert (judge["length"], judge["return"]) == (6, 66)


def test_each_behaviour_of_a_parallel_game_learns_and_then_plays_beside_the_other(command, refusal):
    command("train", RELAY, "--player", "judge", "--steps", 520, "--episodes", 2, "--out", "judge")
    assert settings_of("judge")["results"]["trained"]["aim"] > 0
    both = [RELAY, "--other", "judge=judge", "--episodes", 2]
    trained = command("train", *both, "--steps", 520, "--out", "runners")
    assert rows(command("evaluate", "runners")) == rows(trained)
    assert "Did you mean 'judge'" in refusal("evaluate", RELAY, "--player", "juge")
    assert "is not a task" in refusal("train", RELAY, "--self-play")


class Cue(gym.Env):
    """Pays for repeating a number, which it hides deep in an observation that starts anywhere."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        bag=spaces.Dict(pair=spaces.Tuple([spaces.Discrete(2, start=-1000), spaces.Text(3)])),
        board=spaces.MultiDiscrete([[2, 2], [2, 3]], start=[[5, 5], [-1, 0]]),
        level=spaces.Box(0, 1, ()),
        values=spaces.MultiBinary((2, 2)),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        self.seen = {"bag": {"pair": (self.cue - 1000, "go")}, "board": np.array([[6, 5], [-1, 2]])}
        self.seen |= {"level": np.zeros((), np.float32), "values": np.zeros((2, 2), np.int8)}
        return self.seen, {}

    def step(self, action):
        return copy.deepcopy(self.seen), float(action == self.cue), False, False, {}


CUE = "Tests/Cue-v0"
gym.register(
    CUE,
    lambda: gs.SensorObservation(Cue(), [gs.BufferSensor(tags=["robot"])], bodies=bodies),
    max_episode_steps=1,
)


def test_nested_and_offset_numbers_reach_the_agent_wherever_it_plays(command):
    Path("run.toml").write_text("algorithm = { n_steps = 8, n_epochs = 8, gamma = 0, learning_rate = 0.01 }")
    trained = command("train", CUE, "--config", "run.toml", "--steps", 384, "--episodes", 20, "--out", "run")
    assert re.findall("does not see '(.*)'", trained) == ["bag/pair/1"]
    assert settings_of("run")["results"]["trained"]["aim"] == 1
    command("export", "run", "--out", "a.onnx")
    graph, session = onnxruntime.InferenceSession("a.onnx"), open_session(gym.make(CUE), "run", 0)
    for _ in range(8):
        seen = leaves(session.observation)
        inputs = {each.name: np.reshape(seen[each.name], (1, *each.shape[1:])) for each in graph.get_inputs()}
        assert graph.run(None, inputs)[0] == session.env.unwrapped.cue
        session.step()
        assert session.score.total == 1
        session.step()


@pytest.mark.parametrize("part", ["level", "reward"])
def test_a_games_nan_is_not_taken_for_divergence(refusal, monkeypatch, part):
    def step(game, action):
        level, reward = (np.nan if name == part else 0.0 for name in ("level", "reward"))
        return game.seen | {"level": np.array(level, np.float32)}, reward, False, False, {}

    monkeypatch.setattr(Cue, "step", step)
    with warnings.catch_warnings(action="ignore"):  # Gymnasium's checker sees it first
        assert f"{part!r} holds NaN" in refusal("train", CUE, "--set", "max_episode_steps=3")
