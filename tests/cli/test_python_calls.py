"""`gs.train` and `gs.evaluate`, and a game's own measures."""

import os
import signal
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from runs import log_of, weights_of
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gridworld_sensors as gs
from gridworld_sensors.rollout.episodes import means

pytestmark = pytest.mark.usefixtures("no_pictures")


class Clock(gs.Task):
    """Agent i plays 2 * (i + 1) steps, is paid for pulling, and reports the step."""

    actions, sensors = {"pull": gs.Button()}, (gs.VectorSensor(),)
    scene = gs.Scene(bodies=[gs.Agent(count=2)], body_fields={"pull": 0.0})

    def act(self, world, actions):
        world.agents["pull"] = actions["pull"]
        return actions

    def step(self, world):
        steps = world.steps[:, None]
        info = {"step": world.steps, "late": world.steps > 1, "where": world.agents.position}
        return gs.Outcome(reward=world.agents["pull"], finished=steps >= [2, 4], info=info)


BRIEF = {"steps": 128, "worlds": 4, "algorithm": {"n_steps": 8}, "evaluation": {"episodes": 3}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return gs.train(
        Clock, out=tmp_path_factory.mktemp("run"), quiet=True, team=True, seed=np.int64(3), **BRIEF
    )


def test_a_run_of_a_class_has_its_model_its_log_and_its_table(run):
    assert (run.model.num_timesteps, run.model.seed, run.is_finished) == (128, 3, True)
    assert run.progress == log_of(run)
    assert run.results == gs.evaluate(run) == gs.evaluate(Clock, run.folder / "model.zip")
    assert str(run.results) == str(gs.evaluate(str(run.folder)))


def test_a_class_hides_no_short_name_and_keeps_an_id_that_it_has():
    class Tag(Clock):
        pass

    assert gs.evaluate(Tag, episodes=1).episodes["random"][0]["length"] == 2
    assert gs.resolve("Tag")[0] == "GridworldSensors/Tag-v0"
    gs.register("Hasty-v0", Tag, max_episode_steps=1)
    assert gs.evaluate(Tag, episodes=1).episodes["random"][0]["length"] == 1
    del gym.registry["Hasty-v0"]


def test_a_games_measures_count_each_agents_own_steps_in_the_log_the_events_and_the_table(run):
    expected = {"final/step": 3, "mean/step": (1.5 + 2.5) / 2, "final/late": 1, "mean/late": (0.5 + 0.75) / 2}
    for row in (run.progress[-1], *run.results.values()):
        assert {key: row[key] for key in row if key.startswith(("final/", "mean/"))} == expected
    assert EventAccumulator(str(run.folder)).Reload().Scalars("mean/step")[-1].value == 2
    assert "mean/late     0.625    0.625" in str(run.results)


class Chatty(gym.Env):
    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        self.steps, self.is_odd = 0, bool((seed or 0) % 2)
        return 0, {"bag": {"wood": 99}}

    def step(self, action):
        self.steps += 1
        info = {"bag": {"wood": self.steps}, "note": "text", "gap": [4, np.nan, 8, np.nan][self.steps - 1]}
        return 0, 0.0, self.steps == 4, False, info | ({"bonus": np.float32(5)} if self.is_odd else {})


def test_a_measure_that_a_wrapped_game_leaves_out_is_not_a_zero(monkeypatch):
    monkeypatch.setitem(gym.registry, "Chatty-v0", gym.envs.registration.EnvSpec("Chatty-v0", Chatty))
    table = gs.evaluate("Chatty-v0", "random", episodes=2)
    assert {key: value for key, value in table["random"].items() if "/" in key} == {
        **{"final/bag/wood": 4, "mean/bag/wood": 2.5, "final/gap": 8, "mean/gap": 6},
        **{"final/bonus": 5, "mean/bonus": 5},
    }
    assert sorted("final/bonus" in episode for episode in table.episodes["random"]) == [False, True]


def test_a_callback_hears_each_row_once_and_ends_the_run_which_can_go_on(capsys):
    heard = []
    run = gs.train(Clock, out="run", callback=lambda row: heard.append(row) or len(heard) < 2, **BRIEF)
    assert (heard, run.is_finished, run.settings["steps"]) == (run.progress, False, 64)
    assert "--resume run" in capsys.readouterr().out
    gs.train(out="run", resume=True, callback=heard.append, quiet=True)
    assert (heard, run.is_finished, capsys.readouterr()) == (run.progress, True, ("", ""))


def test_an_interruption_is_raised_once_the_run_is_saved():
    with pytest.raises(KeyboardInterrupt):
        gs.train(Clock, out="run", callback=lambda _: os.kill(os.getpid(), signal.SIGINT), **BRIEF)
    assert gs.Run("run").settings["steps"] == 32


def test_objects_and_a_file_give_the_run_that_data_gives():
    Path("run.toml").write_text("seed = 5\nsensors = [{ kind = 'vector', stack = 2 }]\nnetwork.layers = [8]")
    gs.train(Clock, out="a", config="run.toml", **BRIEF)
    gs.train(Clock, out="b", seed=5, sensors=[gs.VectorSensor(stack=2)], network={"layers": (8,)}, **BRIEF)
    torch.testing.assert_close(weights_of("a/model.zip"), weights_of("b/model.zip"), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gs.train(Clock, step=5), "Did you mean 'steps'"),
        (lambda: gs.train(Clock, learning_rate=0.1), r"belongs under \[algorithm\]"),
        (lambda: gs.train(Clock, steps=5, seconds=5), "not both"),
        (lambda: gs.train(Clock()), "a class of Game or Task"),
        (lambda: gs.train(Clock, resume=True), "needs `out`"),
        (lambda: gs.train(Clock, sensors=[gs.VectorSensor(read=len, size=1)]), "holds code"),
        (lambda: gs.evaluate(Clock, sensor=["state"]), "Did you mean 'sensors'"),
        (lambda: gs.evaluate(Clock, episodes=0), "episodes"),
        (lambda: gs.evaluate(Clock, sample=True), "only a model"),
    ],
)
def test_a_mistake_is_named_before_any_folder_is_made(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()
    assert not Path("runs").exists()


def test_a_function_is_a_policy():
    assert (
        gs.evaluate(Clock, lambda seen: np.ones(len(seen["state"]), int), episodes=2)["trained"]["aim"] == 2
    )


def test_sampled_actions_follow_the_models_odds_and_the_seed_alone(run):
    with torch.no_grad():
        run.model.policy.action_net.weight.zero_()
        run.model.policy.action_net.bias.copy_(torch.tensor([0.25, 0.75]).log())
    state, common = torch.get_rng_state(), {"episodes": 200, "team": False}
    sampled = gs.evaluate(Clock, run.model, sample=True, **common)
    aims = [episode["aim"] for episode in sampled.episodes["trained"]]
    assert means(sampled.episodes["trained"])["aim"] == pytest.approx(1.5, abs=0.13)
    assert aims.count(1) == pytest.approx(200 * 0.375, abs=20)  # each step has a draw of its own
    assert gs.evaluate(Clock, gs.ModelPolicy(run.model, sample=True), **common).episodes == sampled.episodes
    assert gs.evaluate(Clock, run.model, **common)["trained"]["aim"] == 2
    assert torch.equal(state, torch.get_rng_state())


def test_a_games_own_keyword_named_path_is_not_taken_for_a_scene_file():
    class Route(Clock):
        def __init__(self, path=(0,)):
            self.path = path

    runs = gs.sweep(Route, {"path": [[1, 2], [3]]}, quiet=True, **BRIEF)
    assert [group.settings for group in gs.compare(runs).groups] == [{"path": [1, 2]}, {"path": [3]}]
    id = runs[0].settings["env"]
    keywords = gs.ModelPolicy(runs[0]).trained_with(id)
    assert keywords["path"] == [1, 2]
    assert gs.record(gym.make(id, **keywords), "route.png", steps=0).is_file()


def test_a_setting_of_the_wrong_kind_is_named():
    for table in ("other", "keywords", "parameters"):
        with pytest.raises(TypeError, match=f"{table} must be a dict by name, not 'random'"):
            gs.evaluate(Clock, **{table: "random"})
    with pytest.raises(TypeError, match="the values of env must be a list, not 'Tag'"):
        gs.sweep(over={"env": "Tag"})
    with pytest.raises(TypeError, match="a sweep is a dict of lists"):
        gs.sweep(Clock, 5)
