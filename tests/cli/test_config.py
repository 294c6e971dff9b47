import contextlib
import itertools
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from runs import DEFAULTS, log_of, rows, settings_of, weights_of
from skirmish import ID as SKIRMISH
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from worlds import ROOT

import gridworld_sensors as gs
from gridworld_sensors.adapters.sb3 import make_vec_env
from gridworld_sensors.rollout import seeds
from gridworld_sensors.training import config, curriculum, schema
from gridworld_sensors.training.branches import Branches
from gridworld_sensors.training.setup import setup_of
from gridworld_sensors.training.trainer import Trainer

pytestmark = pytest.mark.usefixtures("no_pictures")

TINY = "worlds = 4\nevaluation = { episodes = 2 }\nkeywords = { max_episode_steps = 4 }\n"


class Wage(gs.Task):
    """Pays its parameters, and a tip that is only shaping. The script earns 1 more by working."""

    actions = {"work": gs.Button()}
    parameters = {"wage": 0, "bonus": 0.0}
    shaping_terms = ("tip",)
    scene = gs.Scene(size=(4, 4), bodies=[gs.Agent()], world_fields={"worked": 0.0})
    sensors = (gs.VectorSensor(),)

    def act(self, world, actions):
        world["worked"][:] = actions["work"][:, 0]
        return actions

    def step(self, world):
        reward = {"wage": world["wage"] + world["bonus"], "work": world["worked"], "tip": 100}
        return gs.Outcome(reward=reward, terminated=True, info={"is_success": world["wage"] > 5})

    def script(self, world):
        return {"work": np.ones((len(world), 1), bool)}


WAGE = "Tests/Wage-v0"
gs.register(WAGE, Wage)


def written(text, name="run.toml"):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize(
    ("env", "sensors", "rate"),
    [
        ("Tag", ["entities", "state"], 4e-3),
        ("Sorter", ["entities", "state"], 1e-2),
        ("Sorter", ["entities", "grid"], 2.5e-3),
        ("Tag", ["camera", "grid"], 5e-3),
    ],
)
def test_the_default_learning_rate_suits_the_encoders(env, sensors, rate):
    gs.train(env, sensors=sensors, steps=256, out="run", evaluation={"episodes": 1}, quiet=True)
    assert tomllib.loads(Path("run/config.toml").read_text())["algorithm"]["learning_rate"] == rate


def test_a_saved_configuration_is_whole_and_repeats_the_run_from_anywhere(command, monkeypatch):
    Path("scene.toml").write_bytes((ROOT / "envs/orchard.toml").read_bytes())
    text = """
        env = "scene.toml"
        steps = 1e2
        seed = 3
        sensors = ["state", { kind = "grid", name = "near", shape = [3, 5], tags = ["wall"] }]
        algorithm = { n_steps = 8, batch_size = 16, gamma = 0.5 }
        network = { layers = [7, 5], visual = { filters = [2, 3], size = 6 } }
    """
    command("train", "--config", written(TINY + text), "--seed", 4, "--out", "first")
    model = PPO.load("first/model.zip")
    assert (model.gamma, model.seed, model.n_envs, model.observation_space["near"].shape) == (
        0.5,
        4,
        4,
        (3, 5, 1),
    )
    assert model.policy.features_dim == 6 + model.observation_space["state"].shape[0]
    assert model.policy.action_net.in_features == 5
    saved = tomllib.loads(Path("first/config.toml").read_text())
    assert (saved["algorithm"]["clip_range"], saved["versions"]["torch"]) == (0.2, torch.__version__)
    monkeypatch.chdir("first")
    command("train", "--config", "config.toml", "--out", "again")
    torch.testing.assert_close(weights_of("again/model.zip"), weights_of("model.zip"), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "env", "settings"),
    [
        ("DQN", "FoodCollector", "learning_starts = 8, batch_size = 4, buffer_size = 64, train_freq = 16"),
        ("SAC", "FoodCollector", "learning_starts = 8, batch_size = 4, buffer_size = 64, train_freq = 16"),
        ("MaskablePPO", SKIRMISH, "n_steps = 8, batch_size = 32"),
        ("RecurrentPPO", SKIRMISH, "n_steps = 8, batch_size = 32"),
    ],
)
def test_each_algorithm_trains_resumes_and_is_evaluated_alike(command, name, env, settings):
    camera = "sensors = [{ kind = 'render', shape = [6, 6], extent = 5 }, 'state']\n"
    file = written(f"{TINY}{camera}algorithm = {{ name = '{name}', scale_rewards = true, {settings} }}")
    command("train", env, "--config", file, "--steps", 80, "--out", "run")
    before = weights_of("run/model.zip")
    trained = command("train", "--resume", "run", "--steps", 160)
    model = schema.algorithm_class(name).load("run/model.zip")
    assert model.num_timesteps == 160
    assert any(not torch.equal(values, model.policy.state_dict()[key]) for key, values in before.items())
    assert rows(command("evaluate", env, "--policy", "run", "--episodes", 2)) == rows(trained)


def test_a_trained_model_goes_on_learning_in_plain_stable_baselines3(command):
    camera = {"kind": "render", "shape": [6, 8], "extent": 5}
    file = written(
        TINY + "sensors = [{ kind = 'render', shape = [6, 8], extent = 5 }]\nalgorithm.n_steps = 4"
    )
    command("train", "FoodCollector", "--config", file, "--steps", 20, "--out", "run")
    assert b"gridworld_sensors.training" not in Path("run/model.zip").read_bytes()
    model = PPO.load("run/model.zip", make_vec_env("FoodCollector", 2, sensors=[camera]))
    assert model.learn(8).num_timesteps == 8


def test_scores_are_of_the_aim_and_the_log_has_every_term(command):
    out = command("train", WAGE, "--set", "wage=7", "--set", "shaping=0.5", "--steps", 64, "--out", "run")
    assert rows(out)[2].split() == ["scripted", "8.00", "0.00", "1.00", "58.00", "1.00"]
    assert "policy aim std error score return success" in " ".join(out.split())
    last = log_of("run")[-1]
    assert (last["reward/tip"], last["reward/wage"], last["success"], last["lesson"]) == (50, 7, 1, 1)
    assert (last["aim"], last["return"]) == (7 + last["reward/work"], 57 + last["reward/work"])
    events = EventAccumulator("run").Reload()
    for key in ("aim", "reward/tip", "success", "lesson"):
        assert [(each.step, each.value) for each in events.Scalars(key)] == [(64, last[key])]


def test_lessons_advance_by_progress_and_by_score_and_the_last_is_evaluated(command, monkeypatch):
    monkeypatch.setattr(curriculum, "JUDGED", 64)
    text = """
        algorithm = { n_steps = 8, batch_size = 32, learning_rate = 0.004, scale_rewards = false }
        parameters = { shaping = 0 }
        [[lessons]]
        parameters = { wage = 1, bonus = 0.5 }
        until = { progress = 0.1 }
        [[lessons]]
        parameters = { wage = 2 }
        until = { score = 0.8 }
        [[lessons]]
        parameters = { wage = { low = 10, high = 12 } }
    """
    out = command("train", WAGE, "--config", written(text), "--steps", 1280, "--out", "run")
    log = log_of("run")
    first, second, third = ([row for row in log if row["lesson"] == lesson] for lesson in (1, 2, 3))
    assert [(row["steps"], row["reward/wage"]) for row in first] == [(64, 1.5), (128, 1.5)]
    assert second[-1]["reward/wage"] == 2.5
    assert second[0]["reward/work"] < 0.85 < second[-1]["reward/work"]  # a score of 0.8 is about 0.9
    assert 11 < third[-1]["reward/wage"] < 12
    assert 12 < settings_of("run")["results"]["scripted"]["aim"] < 13
    assert rows(command("evaluate", WAGE, "--policy", "run")) == rows(out)


def test_evaluation_takes_a_range_that_training_never_drew(command):
    text = "parameters.wage = { low = 0, high = 3 }\nevaluation.parameters.wage = { low = 100, high = 101 }"
    command("train", WAGE, "--config", written(text), "--steps", 64, "--out", "run")
    assert log_of("run")[-1]["reward/wage"] < 3
    assert 101 < settings_of("run")["results"]["scripted"]["aim"] < 102
    for given, low, high in (("wage=20..22", 21.5, 22.5), ("wage=4", 5, 5)):
        scripted = rows(command("evaluate", WAGE, "--policy", "run", "--set", given))[2]
        assert low <= float(scripted.split()[1]) <= high


def test_a_keyword_that_is_set_wins_over_the_file_and_the_tasks_defaults():
    file = {"env": "Dodge", "continuous": True, "parameters": {"shot_speed": 9, "fire_rate": 1}}
    keywords = {"continuous": False, "sensors": ["rays"], "shot_speed": 2, "guidance": 0}
    setup = setup_of(config.completed(config.merged(file, {"keywords": keywords})))
    assert (setup.keywords, setup.parameters) == (keywords, {"fire_rate": 1})


def test_a_keyword_of_none_survives_the_saved_file():
    given = config.completed({"env": "Tag", "keywords": {"max_episode_steps": None}})
    assert config.read(Path(written(config.as_text(given)))) == given


@pytest.mark.parametrize("path", sorted((ROOT / "envs/configs").glob("*.toml")), ids=lambda path: path.name)
def test_each_shipped_configuration_can_begin_every_lesson(path):
    whole = config.completed(config.read(path))
    setup = setup_of(whole)
    curriculum.Curriculum(whole, setup).check()
    with setup.with_parameters(whole["evaluation"].get("parameters", {})).open(1) as envs:
        assert envs.single_observation_space.keys() == envs.reset(seed=0)[0].keys()


def test_the_defaults_keep_the_format_and_name_real_tasks():
    defaults = DEFAULTS()
    for table in (defaults["all"], *defaults["algorithms"].values(), *defaults["tasks"].values()):
        assert schema.checked(table, lambda *_: contextlib.nullcontext()) == table
    for name, table in defaults["tasks"].items():
        assert config.completed({"env": name})["algorithm"].items() >= table.get("algorithm", {}).items()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wrlds = 3", "line 1: unknown key 'wrlds'. Did you mean 'worlds'?"),
        (
            "\n[algorithm]\nlearning_rte = 0.1",
            "line 3: unknown key of [algorithm] 'learning_rte'. Did you mean",
        ),
        ("gamma = 0.9", "'gamma' belongs under [algorithm]"),
        ("[network]\nseed = 1", "Move it above the first table"),
        ("algorithm = 'PPO'", "algorithm must be a table"),
        ("algorithm.name = 'ppo'", "Known: PPO"),
        ("algorithm.gamma = 99", "algorithm.gamma must be a number from 0 to 1"),
        ("algorithm.gamma = '0.9'", "algorithm.gamma must be a number"),
        ("algorithm.buffer_size = 9", "unknown setting of PPO 'buffer_size'"),
        ("algorithm.n_steps = 1_000_000_000", "past the limit of 8 GiB"),
        ("algorithm = { name = 'DQN', buffer_size = 1e12 }", "past the limit of 8 GiB"),
        ("algorithm.name = 'SAC'\ncontinuous = false", "Add --continuous"),
        ("network.layers = [100_000]", "past the limit"),
        ("network.memory = 8", "Add --recurrent"),
        ("device = 'abacus'", "cannot use the device 'abacus'"),
        ("steps = 5\nseconds = 5", "not both"),
        ("sensors = [{ kind = 'grid', shap = [3, 3] }]", "Did you mean 'shape'?"),
        ("parameters.wag = 3", "Did you mean 'wage'?"),
        ("parameters.wage = [1, 3]", "{ low = 2, high = 6 }"),
        ("[lessons]\nparameters.wage = 1", "under [[lessons]]"),
        ("[[lessons]]\n[[lessons]]", "line 1: every lesson but the last needs an end"),
        (
            "[[lessons]]\nuntil.aim = 1\n[[lessons]]\nparameters.wage = 0.5",
            "lesson 2: parameter 'wage' must be",
        ),
        ("[other]\nrunner = 3", "line 2: other.runner must be scripted, random, a model's path or a list"),
        ("other.runner = []", "other.runner must be scripted"),
        ("[self_play]", "needs one side on another team"),
    ],
)
def test_a_mistake_in_a_file_names_its_cause_and_leaves_nothing(refusal, text, cause, tmp_path):
    assert cause in refusal("train", WAGE, "--config", written(text))
    assert [path.name for path in tmp_path.iterdir()] == ["run.toml"]


@pytest.mark.parametrize("name", ["PPO", "RecurrentPPO"])
def test_the_trainers_updates_equal_those_of_plain_stable_baselines3(name):
    """Its own VecEnv and shortcuts only save time, so the same seed must give the same weights."""
    sensors = [{"kind": "render", "shape": [6, 8], "extent": 9}, "entities"]
    settings = {"name": name, "n_steps": 8, "batch_size": 16, "schedule": "constant"}
    given = {"env": "Tag", "steps": 999, "sensors": sensors, "keywords": {"max_episode_steps": 5}}
    whole = config.completed(given | {"algorithm": settings})
    with contextlib.ExitStack() as stack:
        trainer = Trainer(whole, stack)
        start = trainer.learners[0].weights()
        for _ in itertools.islice(trainer.learn(), 2):
            ours = trainer.learners[0].weights()
    venv = make_vec_env("Tag", 8, sensors=sensors, max_episode_steps=5)
    network = trainer.learners[0].model.policy_kwargs
    settings = {key: value for key, value in whole["algorithm"].items() if key in schema.SETTINGS}
    scaled = VecNormalize(venv, norm_obs=False, gamma=settings["gamma"])
    policy = trainer.learners[0].model.policy_class
    plain = schema.algorithm_class(name)(policy, scaled, policy_kwargs=network, seed=0, **settings)
    plain.policy.value_net.weight.data.zero_()
    plain.policy.action_dist = Branches([9], plain.device)  # the same distribution, from other draws
    if name == "RecurrentPPO":  # half of the forget gates start open
        for lstm in (plain.policy.lstm_actor, plain.policy.lstm_critic):
            lstm.bias_hh_l0.data[lstm.hidden_size : 2 * lstm.hidden_size : 2] += 3
    plain.set_random_seed(seeds.stream(0, "training", 0, 0))
    torch.testing.assert_close(plain.learn(128).policy.state_dict(), ours, rtol=0, atol=1e-4)
    assert (ours["action_net.weight"] - start["action_net.weight"]).abs().max() > 1e-2


def test_a_seeds_first_weights_do_not_depend_on_the_number_of_cores():
    whole = config.completed({"env": "FoodCollector", "worlds": 2})
    with contextlib.ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        weights = []
        for threads in (1, 2):
            torch.set_num_threads(threads)
            weights.append(Trainer(whole, stack).learners[0].weights())
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_new_recurrent_agent_can_learn_from_what_it_saw_forty_steps_ago():
    """With torch's own biases, the ratio is under a millionth."""
    whole = config.completed({"env": "Hallway", "worlds": 2, "algorithm": {"name": "RecurrentPPO"}})
    with contextlib.ExitStack() as stack:
        policy = Trainer(whole, stack).learners[0].model.policy
    for lstm in (policy.lstm_actor, policy.lstm_critic):
        seen = torch.zeros(41, 1, lstm.input_size, requires_grad=True)
        lstm(seen)[0][-1].sum().backward()
        assert seen.grad[0].norm() > 0.1 * seen.grad[-1].norm()


def test_the_manuals_files_train(command):
    files = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL)
    assert files
    for text in files:
        brief = ["--steps", 16, "--episodes", 1, "--set", "max_episode_steps=2"]
        assert len(rows(command("train", "--config", written(text), *brief))) == 3
