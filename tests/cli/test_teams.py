"""Teams, lives, wins and self-play in `train` and `evaluate`."""

from pathlib import Path

import numpy as np
import pytest
import torch
from runs import checkpoint_of, log_of, rows, settings_of, weights_of
from skirmish import ID as SKIRMISH

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.policies.builtin import as_policy
from gridworld_sensors.rollout import seeds
from gridworld_sensors.training import evaluation, self_play
from gridworld_sensors.training.setup import Setup

pytestmark = pytest.mark.usefixtures("no_pictures")

FOOD = "GridworldSensors/FoodCollector-v0"


class Bidding(gs.Task):
    """The higher bid wins, and both sides are paid their own. The script must never be asked in self-play."""

    actions = {"bid": gs.Choice(["none", "low", "high"])}
    player = "bidder/0"
    sensors = (gs.VectorSensor(),)
    scripted = 0

    def __init__(self, rival="bidder"):
        bodies = [gs.Agent(tag="bidder"), gs.Agent(tag=rival, team=1)]
        self.scene = gs.Scene(size=(6, 6), bodies=bodies, body_fields={"bid": 0})

    def act(self, world, actions):
        world.agents["bid"] = actions["bid"]
        return actions

    def step(self, world):
        return gs.Outcome(reward=1.0 + world.agents["bid"], terminated=True)

    def script(self, world):
        Bidding.scripted += len(world) > 1
        return {"bid": np.ones((len(world), 2), int)}


BIDDING = "Tests/Bidding-v0"
gs.register(BIDDING, Bidding)
LEAGUE = """
    worlds = 16
    algorithm = { n_steps = 4, batch_size = 64, learning_rate = 0.01 }
    self_play = { pool = 20, latest = 0.2, snapshot_steps = 256, swap_steps = 64 }
"""


def test_a_teams_episodes_equal_those_played_one_agent_at_a_time():
    rounded = as_policy("scripted")
    rounded.continuous = False  # as the script's actions are in a discrete environment
    setup = Setup(SKIRMISH, {"team": True, "player": "fighter/1", "policies": {"fighter/0": rounded}})
    played = evaluation.play(setup, rounded, 5, 0)
    env = parallel_env(SKIRMISH)
    for world, episode in enumerate(played):
        env.reset(seed=seeds.unseen(0) + world)
        aims, returns, lives = np.zeros(4), np.zeros(4), set()
        while env.agents:
            env.step(env.scripted_action())
            last = env.simulation.last
            aims, returns = aims + last.reward[0] - last.terms["speed"][0], returns + last.reward[0]
            lives.add(len(env.agents))
        assert len(lives) > 2
        assert (episode["aim"], episode["return"]) == pytest.approx((aims[1::2].mean(), returns[1::2].mean()))
        assert episode["result"] == (1 + np.sign(round(aims[1::2].sum() - aims[::2].sum(), 9))) / 2
        assert episode["success"] == last.terms["won"][0, 1]


def test_a_game_is_won_by_the_higher_aim_and_not_by_a_positive_one(command):
    out = command(
        "evaluate", BIDDING, "--player", "bidder/1", "--other", "bidder/0=random", "--episodes", 300
    )
    assert out.split("\n")[0].split()[-3:] == ["wins", "draws", "losses"]
    assert all(70 < int(count) < 130 for count in rows(out)[1].split()[-3:])
    assert rows(command("evaluate", BIDDING))[1].split()[-3:] == ["0", "100", "0"]
    assert "wins" not in command("evaluate", BIDDING, "--player", "bidder", "--team")


@pytest.mark.parametrize("more", [[], ["--continuous"], ["--recurrent"], ["--set", "frameskip=3"]], ids=str)
def test_a_team_with_lives_trains_and_its_model_plays_the_other_side(command, more):
    brief = [SKIRMISH, "--team", "--episodes", 2, "--set", "wear=0.1"]
    trained = command("train", *brief, "--steps", 530, "--out", "run", *more)
    assert rows(command("evaluate", *brief, "--policy", "run")) == rows(trained)
    duel = command("evaluate", *brief, "--policy", "run", "--player", "fighter/1", "--other", "fighter/0=run")
    assert sum(map(int, rows(duel)[0].split()[-3:])) == 2


def test_under_a_frameskip_the_script_still_decides_at_every_frame_for_as_long():
    skipping, plain = (
        [episode["return"] for episode in evaluation.contest(Setup(FOOD, keywords), {}, 3, 0)["scripted"]]
        for keywords in ({"frameskip": 5, "max_episode_steps": 8}, {"max_episode_steps": 40})
    )
    assert skipping == plain
    assert any(plain)


@pytest.mark.parametrize(("limit", "steps"), [(-1, 1000), (None, 300)])
def test_no_episode_goes_on_for_ever(limit, steps):
    setup = Setup(FOOD, {"max_episode_steps": limit, "sensors": ["state"], "food": 1, "poison": 0})
    assert evaluation.play(setup, as_policy("random"), 1, 0)[0]["length"] == steps


def test_like_teams_beat_their_past_on_both_sides_and_never_meet_the_script(command, monkeypatch):
    Path("run.toml").write_text(LEAGUE)
    monkeypatch.setattr(Bidding, "scripted", 0)
    command("train", BIDDING, "--config", "run.toml", "--steps", 1500, "--episodes", 1, "--out", "run")
    assert Bidding.scripted == 0
    assert log_of("run")[-1]["elo"] > self_play.FIRST_RATING + 50
    assert {side: each["trained"]["wins"] for side, each in settings_of("run")["sides"].items()} == {
        "bidder/0": 1,
        "bidder/1": 1,
    }
    snapshots = checkpoint_of("run")["league"]["pools"][0]["weights"]
    assert not snapshots[0]["action_net.bias"].any()
    assert not torch.equal(snapshots[1]["action_net.bias"], weights_of("run/model.zip")["action_net.bias"])


def test_unlike_teams_get_a_model_each(command):
    Path("run.toml").write_text(LEAGUE)
    out = command(
        "train", BIDDING, "--set", "rival=seller", "--config", "run.toml", "--steps", 1500, "--out", "run"
    )
    assert "rival.zip as seller:" in out
    assert [each["trained"]["wins"] for each in settings_of("run")["sides"].values()] == [100, 100]
    assert gs.Run("run").results.sides == settings_of("run")["sides"]
    assert "as seller:" in str(gs.Run("run").results)
    assert gs.ModelPolicy("run/rival.zip").trained_with(BIDDING)["player"] == "seller"


def test_self_play_takes_memory_and_refuses_what_it_cannot_play(command, refusal):
    brief = ["--sensors", "state", "--set", "max_episode_steps=5", "--steps", 1100, "--episodes", 1]
    assert "rival.zip as runner" in command("train", "Tag", "--self-play", "--recurrent", *brief)
    assert "plays runner itself" in refusal("train", "Tag", "--self-play", "--other", "runner=random")
    assert "FoodCollector has none" in refusal("train", "FoodCollector", "--self-play")
