"""Sweeps of training and of evaluation."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pytest
from runs import settings_of, weights_of

import gridworld_sensors as gs
from gridworld_sensors import cli
from gridworld_sensors.training.keeper import Keeper

pytestmark = pytest.mark.usefixtures("small_runs")

SCRIPT = '''
import os
import gridworld_sensors as gs

class Wage(gs.Task):
    """A pull is paid the wage. With a `fault`, it raises an error or crashes at its second step."""

    actions, parameters = {"pull": gs.Button()}, {"wage": 1.0}
    sensors = (gs.VectorSensor(), gs.VectorSensor(name="again"))
    scene = gs.Scene(bodies=[gs.Agent()], body_fields={"pull": 0.0})

    def __init__(self, fault=None):
        self.fault = fault

    def act(self, world, actions):
        world.agents["pull"] = actions["pull"]
        return actions

    def step(self, world):
        if self.fault == "crash" and world.steps.max() == 2:
            os._exit(9)
        if self.fault == "error" and world.steps.max() == 2:
            raise RuntimeError("out of order")
        return gs.Outcome(reward=world.agents["pull"][:, 0] * world["wage"], info={"wage": world["wage"]})

gs.register("Wage-v0", Wage, max_episode_steps=4)
'''
BRIEF = {"steps": 64, "worlds": 4, "algorithm": {"n_steps": 8}, "evaluation": {"episodes": 2}}


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    path = tmp_path_factory.mktemp("script") / "wage.py"
    path.write_text(SCRIPT)
    return path


@pytest.fixture
def train(script):
    Path("brief.toml").write_text("steps = 64\nworlds = 4\nalgorithm.n_steps = 8\nevaluation.episodes = 2")
    return "train", script, "--config", "brief.toml", "--out", "s"


@pytest.fixture(scope="module")
def alone(script, tmp_path_factory):
    return gs.train(script, out=tmp_path_factory.mktemp("alone"), seed=1, quiet=True, **BRIEF)


def are_equal(run, other):
    weights, others = (weights_of(each.folder / "model.zip") for each in (run, other))
    return all(weights[name].equal(others[name]) for name in weights) and run.results == other.results


def test_each_kind_of_key_reaches_its_run_in_every_combination(command, train):
    sweeps = "network.layers=[4,4]", "sensors=state+again,state", "state.stack=2", "wage=3,1..2"
    printed = command(*train, "--seed", 7, *(part for each in sweeps for part in ("--sweep", each)))
    found = set()
    for path in Path("s").glob("*/seed-7"):
        settings, wage = settings_of(path), gs.Run(path).results["trained"]["final/wage"]
        assert settings["ppo"]["net_arch"] == [4, 4]
        stacks = {sensor["name"]: sensor["stack"] for sensor in settings["sensors"]}
        found.add((*sorted(stacks.items()), wage if wage == 3 else 1 < wage < 2))
    state, again = ("state", 2), ("again", 1)
    assert found == {(state, 3), (state, True), (again, state, 3), (again, state, True)}
    assert "state+again" in printed.splitlines()[-1]


def test_processes_give_the_same_runs_and_outlive_an_error_and_a_crash(script, alone, capsys):
    with pytest.raises(RuntimeError, match="2 of 3 runs failed") as failure:
        gs.sweep(script, {"fault": ["crash", "error", None]}, seed=1, out="s", jobs=2, **BRIEF)
    crashed, raised, sound = failure.value.runs
    assert are_equal(sound, alone)
    assert (crashed.folder / "error.txt").exists()
    assert "line 23, in step" in (raised.folder / "error.txt").read_text()
    assert "fault=error/seed-1 failed: RuntimeError: out of order" in capsys.readouterr().err.replace(
        "\\", "/"
    )
    with pytest.warns(UserWarning, match="left out: .*fault=crash.*fault=error"):
        assert [group.runs[0].folder for group in gs.compare("s").groups] == [sound.folder]


@pytest.mark.parametrize("executor", [ThreadPoolExecutor, lambda n: joblib.Parallel(n, backend="threading")])
def test_an_executor_brings_back_the_same_runs(executor, script, alone):
    runs = gs.sweep(script, seeds=2, out="s", executor=executor(2), **BRIEF)
    assert [are_equal(run, alone) for run in runs] == [False, True]
    assert runs[1].progress[-1]["steps"] == 64
    assert gs.ModelPolicy(runs[1]).record["source"] == {"script": str(script)}


def test_a_sweep_goes_on_where_it_stopped_and_refuses_other_settings(command, refusal, train, monkeypatch):
    def save(keeper, save=Keeper.save):
        save(keeper)
        saved.append((keeper.out.name, keeper.trainer.steps))
        if len(saved) == 3:
            os.kill(os.getpid(), signal.SIGINT)

    saved = []
    monkeypatch.setattr(Keeper, "save", save)
    assert cli.main([*map(str, train), "--seeds", "3"]) == 130
    assert saved[-1] == ("seed-1", 32)
    assert "Training 2 of 3 runs" in command("train", "--resume", "s")
    assert saved[4:] == [("seed-1", 64), ("seed-1", 64), ("seed-2", 32), ("seed-2", 64)]
    assert "Training" not in command(*train, "--seeds", 3)
    assert "other settings: keywords" in refusal(*train, "--seeds", 3, "--set", "wage=2")
    assert len(saved) == 8
    command(*train, "--seeds", 1, "--set", "wage=2", "--overwrite")
    assert [group.settings for group in gs.compare("s").groups] == [{"wage": 2}, {"wage": "default"}]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--sweep algorithm.gama=0.9,0.8", "Did you mean 'gamma'"),
        ("--sweep algorithm.gamma=0.9,8", "with algorithm.gamma=8"),
        ("--sweep gamma=0.9", "algorithm.gamma"),
        ("--sweep wag=1,2", "Did you mean 'wage'"),
        ("--sweep state.stak=1,2", "Did you mean 'stack'"),
        ("--sweep *.stack=1,2", "every sensor but the vectors"),
        ("--sweep sensors=state,stat", "Did you mean 'state'"),
        ("--sweep wage=1,1.0", "duplicate"),
        ("--sweep wage=1,,2", "empty value"),
        ("--sweep wage=1 --sweep wage=2", "twice"),
        ("--sweep seed=1,2 --seeds 2", "not both"),
        ("--sweep wage=1,2 --seeds 5001", "at most 10,000"),
        ("--jobs 2", "needs --seeds or --sweep"),
        ("--seeds 2e9", "at most 10,000"),
    ],
)
def test_a_mistake_is_refused_before_any_run_starts(arguments, cause, refusal, train):
    assert cause in refusal(*train, *arguments.split())
    assert not Path("s").exists()


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_a_changed_copy_of_a_script_is_another_game_though_it_keeps_the_id(script, alone):
    Path("richer.py").write_text(SCRIPT.replace('"wage": 1.0', '"wage": 5.0'))
    richer = gs.train("richer.py", quiet=True, **BRIEF)
    wages = [gs.evaluate(each)["random"]["final/wage"] for each in (alone, richer, script, "richer.py")]
    assert wages == [1, 5, 1, 5]
    with pytest.raises(ValueError, match=r"different games: richer\.py, wage\.py"):
        gs.compare([alone, richer])
    with pytest.raises(ValueError, match="an id of its own"):
        gs.sweep(over={"env": [script, "richer.py"]}, **BRIEF)


def test_evaluate_writes_each_episode_at_each_point_and_their_curve(command, alone):
    command("evaluate", alone.folder, "--json", "one.json")
    assert json.loads(Path("one.json").read_text())["results"] == alone.results
    sweep = "--set", "wage=1..2", "--sweep", "wage=10,-1", "--json", "all.json", "--out", "curve.csv"
    assert "wage=-1:" in command("evaluate", alone.folder, "--sample", "--episodes", 9, *sweep)
    ten, less = json.loads(Path("all.json").read_text())
    aims = [[episode["aim"] for episode in each["episodes"]["trained"]] for each in (ten, less)]
    assert (ten["settings"], aims[0]) == ({"wage": 10}, [-10 * aim for aim in aims[1]])
    assert len(set(aims[0])) > 1
    assert f"-1,aim,1,{less['results']['trained']['aim']},," in Path("curve.csv").read_text()


def test_compare_evaluates_every_model_at_each_point(alone):
    comparison = gs.compare(alone, {"wage": [2, 5]}, measure="final/wage", episodes=1)
    assert [(group.settings, group.values) for group in comparison.groups] == [
        ({"wage": 2}, [2]),
        ({"wage": 5}, [5]),
    ]
    with pytest.raises(ValueError, match="Did you mean 'wage'"):
        gs.compare(alone, {"wag": [2]})
