"""What `train` and `evaluate` report is unbiased."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from runs import checkpoint_of, log_of, rows, settings_of

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env
from gridworld_sensors.policies.builtin import as_policy
from gridworld_sensors.rollout import seeds
from gridworld_sensors.rollout.episodes import means
from gridworld_sensors.training import evaluation
from gridworld_sensors.training.setup import Setup

pytestmark = pytest.mark.usefixtures("no_pictures")


class Coin(gs.Task):
    """Whatever is done, four in five episodes are won at the second step, and the rest run out of time."""

    player, sensors, starts = "agent/0", (gs.VectorSensor(),), []
    scene = gs.Scene(size=(6, 6), bodies=[gs.Agent(), gs.Agent(team=1)])

    def reset(self, world, rng):
        self.starts.append(rng.random())

    def step(self, world):
        won = (world.steps == 2) & (world.random("luck") < 0.8)
        return gs.Outcome(reward=won[:, None] * [1, -1], terminated=won, info={"is_success": won})


class Tug(gs.Task):
    """The script pulls with 0.4, which is nearest to idling. The harder pull wins."""

    actions = {"pull": gs.Axis()}
    sensors = (gs.VectorSensor(),)
    scene = gs.Scene(bodies=[gs.Agent(tag="red"), gs.Agent(tag="blue", team=1)], body_fields={"pull": 0.0})

    def act(self, world, actions):
        world.agents["pull"] = actions["pull"].round(3)
        return actions

    def step(self, world):
        return gs.Outcome(reward=world.agents["pull"], terminated=True)

    def script(self, world):
        return {"pull": np.full((len(world), 2), 0.4)}


class Exit(gs.Task):
    """Agent i leaves at step i + 1, and all but the second succeed."""

    scene, sensors = gs.Scene(bodies=[gs.Agent(count=4)]), (gs.VectorSensor(),)

    def step(self, world):
        out = world.steps[:, None] == np.arange(1, 5)
        return gs.Outcome(reward=out, finished=out, info={"is_success": out & (np.arange(4) != 1)})


class Guess(gym.Env):
    """Pays for guessing a number that it draws as Gymnasium's spaces do."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(1000)

    def reset(self, *, seed=None, options=None):
        np.random.RandomState(seed)  # which refuses a seed of 2**32 or more
        super().reset(seed=seed)
        self.secret = self.np_random.integers(1000)
        return 0, {}

    def step(self, action):
        return 0, float(action == self.secret), True, False, {}


class Bench(pettingzoo.ParallelEnv):
    """player_0 leaves at step 1 and is back at step 2, when player_1 leaves. player_2 never plays."""

    metadata, possible_agents = {"name": "bench"}, ("player_0", "player_1", "player_2")

    def observation_space(self, agent):
        return spaces.Discrete(1)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.steps, self.agents = 0, ["player_0", "player_1"]
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        self.steps += 1
        self.agents = {1: ["player_1"], 2: ["player_0"], 3: []}[self.steps]
        out = {agent: agent not in self.agents for agent in (*actions, *self.agents)}
        infos = {agent: {"is_success": left} for agent, left in out.items()}
        return dict.fromkeys(out, 0), dict.fromkeys(actions, 1.0), out, dict.fromkeys(out, False), infos


COIN, TUG, EXIT, ZOO, GUESS, BENCH = (f"Tests/{name}-v0" for name in "Coin Tug Exit Zoo Guess Bench".split())  # noqa: SIM905
gs.register(COIN, Coin, max_episode_steps=60)
gs.register(TUG, Tug)
gs.register(EXIT, Exit)
gym.register(ZOO, lambda: parallel_env(EXIT))
gym.register(GUESS, Guess)
gym.register(BENCH, Bench)


def played(env, episodes=2, seed=0, **keywords):
    return means(evaluation.play(Setup(env, keywords), as_policy("random"), episodes, seed))


def test_no_two_seeds_share_a_world_in_training_or_in_evaluation(command):
    def starts(*arguments):
        Coin.starts.clear()
        command(*arguments, "--episodes", 8)
        return set(Coin.starts)

    runs = [starts("train", COIN, "--steps", 16, "--seed", seed, "--out", seed) for seed in range(3)]
    trial = runs[0] & runs[1] & runs[2]  # in which the task is only tried, before training
    assert len(trial) == 1
    assert len(set.union(*runs)) == sum(len(each - trial) for each in runs) + 1
    tested = starts("evaluate", COIN, "--seed", 1)
    assert len(runs[1] - tested - trial) >= 8
    assert not tested & (runs[0] | runs[2])
    assert (
        starts("train", "--resume", "1", "--steps", 32) & runs[1]
        <= starts("evaluate", "--policy", "1") | trial
    )


def test_every_seed_fits_any_library_and_training_never_reaches_evaluations():
    given = [*range(200), 2**32, 2**80]
    assert max(seeds.stream(seed, "training") for seed in given) < min(map(seeds.unseen, given)) - 2**28
    assert max(map(seeds.unseen, given)) < 2**31 - 2**28


def test_another_librarys_game_takes_any_seed_of_any_command(command):
    command("evaluate", GUESS, "--seed", 2**31 - 1, "--episodes", 2)
    command("record", GUESS, "--seed", 2**31 - 1, "--steps", 1, "--out", "a.png")
    assert Path("a.png").exists()


def test_random_play_does_not_draw_the_games_own_numbers():
    assert sum(played(GUESS, 1, seed)["return"] for seed in range(20)) <= 1


def test_short_episodes_pass_no_lesson_and_tilt_neither_the_curve_nor_the_best_model(command):
    Path("run.toml").write_text(
        "worlds = 256\nalgorithm = { n_steps = 8, n_epochs = 1, batch_size = 2048 }\n"
        "lessons = [{ until.success = 0.92 }, {}]"
    )
    command("train", COIN, "--config", "run.toml", "--steps", 256 * 96, "--episodes", 1, "--out", "run")
    log = log_of("run")
    assert [row["episodes"] for row in log[:7]] == [0] * 7
    assert all("train/loss" in row for row in log)
    assert log[7]["success"] == pytest.approx(0.8, abs=0.05)
    assert settings_of("run")["lesson"] == 1
    assert checkpoint_of("run")["best"]["merit"][1] == pytest.approx(0.8, abs=0.1)


def test_quick_wins_do_not_move_the_elo_before_the_slow_draws_beside_them(command):
    Path("run.toml").write_text("worlds = 64\nalgorithm.n_steps = 8\nself_play.latest = 0")
    command("train", COIN, "--config", "run.toml", "--steps", 64 * 64, "--episodes", 1, "--out", "run")
    *early, last = (row["elo"] for row in log_of("run"))
    assert set(early) == {1200} != {last}


@pytest.mark.parametrize("player", ["red", "blue"])
def test_the_script_is_even_with_itself(command, player):
    assert rows(command("evaluate", TUG, "--player", player))[1].split()[-3:] == ["0", "100", "0"]


@pytest.mark.parametrize(("env", "keywords"), [(EXIT, {"team": True}), (ZOO, {})])
def test_agents_that_succeed_at_different_steps_all_count(env, keywords):
    assert played(env, **keywords)["success"] == 0.75


def test_an_agent_that_rejoins_plays_on_and_one_that_never_joins_does_not_count():
    assert played(BENCH) == {"return": 2, "aim": 2, "success": 1, "length": 3}
