"""A model plays the game that it was trained in, whichever command plays it."""

import dataclasses
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from runs import rows, settings_of
from stable_baselines3 import DQN, PPO
from worlds import ROOT

import gridworld_sensors as gs
from gridworld_sensors import viewer
from gridworld_sensors.adapters.sb3 import make_vec_env, policy_kwargs
from gridworld_sensors.rollout.seeds import unseen

pytestmark = [pytest.mark.usefixtures("no_pictures"), pytest.mark.filterwarnings("error:.*was trained")]

BRIEF = ["--steps", 64, "--episodes", 3]
LOOKS = []  # the frames at which the clock was read


@gs.encoder(low=-1, high=1)
def heading(seen):
    return {"east": np.tanh(seen.position[:, 0])}


def clock(view):
    LOOKS.extend(view["frame"].tolist())
    return view["frame"][:, None] / 9


class Market(gs.Task):
    """Every keyword, parameter, opponent and action moves the reward, so any change shows in a table."""

    parameters = {"price": 1.0}
    player = "buyer"
    sensors = (gs.BufferSensor(tags=["stall"], capacity=2, range=3), gs.VectorSensor())
    extra_sensors = (gs.VectorSensor(name="clock", read=clock, size=1),)

    def __init__(self, size=(8, 8), stalls=2):
        assert isinstance(size, tuple)
        agents = [gs.Agent(tag="buyer", count=2), gs.Agent(tag="seller", team=1)]
        bodies = [*agents, gs.Circle(tag="stall", count=stalls)]
        self.scene = gs.Scene(size=size, bodies=bodies, world_fields={"frame": 0})

    def step(self, world):
        world["frame"] += 1
        east = world.agents.position[..., 0]
        return gs.Outcome(reward=world["price"][:, None] * east + east.sum(axis=1, keepdims=True))

    def script(self, world):
        return np.ones((len(world), 3, 2)) * (1, 0.3)


MARKET = "Tests/Market-v0"
gs.register(MARKET, Market, max_episode_steps=6)


@pytest.fixture
def shown(monkeypatch):
    """The environments that `play` opens a window on."""
    envs = []
    monkeypatch.setattr(viewer, "play", lambda env, *_, **__: envs.append(env.unwrapped))
    return envs


@pytest.mark.parametrize("seed", range(10))
def test_evaluate_prints_the_table_that_train_ended_with(command, monkeypatch, tmp_path, seed):
    rng = np.random.default_rng(seed)

    def some(*options):
        return options[rng.integers(len(options))]

    wide = gs.BufferSensor(tags=["stall"], capacity=2, range=15)
    encoded = gs.BufferSensor(tags=["stall", "seller"], capacity=2, encode=heading)
    local = gs.VectorSensor(read=lambda view: view.position, size=2)
    registered = some({}, {"size": (12, 6)}, {"stalls": 4}) | some({}, {"price": gs.Uniform(2, 3)})
    registered |= some({}, {"sensors": [wide, "state"]}, {"sensors": [encoded, local]})
    registered |= some({}, {"frameskip": 2}, {"policies": {"seller": "random"}}, {"continuous": True})
    id = f"Tests/Market{seed}-v0"
    gs.register(id, Market, max_episode_steps=6, **registered)
    flags = some([], [], ["--sensors", "entities,clock"]) + some([], ["--set", "frameskip=3"])
    flags += some([], ["--set", "price=-2"], ["--set", "price=4..9"], ["--config", "lessons.toml"])
    Path("lessons.toml").write_text("lessons = [{ until.progress = 0.5 }, { parameters.price = 7 }]")
    flags += some([], ["--team"]) + some([], ["--other", "seller=random"], ["--other", "seller=rival"])
    if "seller=rival" in flags:
        command("train", MARKET, "--player", "seller", "--set", "frameskip=2", *BRIEF, "--out", "rival")

    trained = command("train", id, *flags, *BRIEF, "--seed", seed, "--out", "run")
    ended = settings_of("run")["results"]
    table = trained[trained.index("policy  ") :].partition("\n\n")[0]

    # The table is that of the game which was asked for, as plain Gymnasium makes it.
    asked = {"player": "buyer", "team": "--team" in flags}
    asked |= {"frameskip": 3} if "frameskip=3" in flags else {}
    for flag, price in {"price=-2": -2, "price=4..9": gs.Uniform(4, 9), "lessons.toml": 7}.items():
        asked |= {"price": price} if flag in flags else {}
    asked |= {"policies": {"seller": flags[-1].partition("=")[2]}} if "--other" in flags else {}
    asked |= {"sensors": ["entities", "clock"]} if "--sensors" in flags else {}
    assert ended["trained"]["return"] == pytest.approx(mean_return(id, asked, "run", seed))

    shutil.rmtree("rival", ignore_errors=True)
    shutil.copy("run/model.zip", "bare.zip")
    monkeypatch.chdir(Path("run").rename("moved"))
    for arguments in ([id, "--policy", tmp_path / "moved"], ["."], ["--policy", "../bare.zip"]):
        assert command("evaluate", *arguments) == table + "\n"


def mean_return(id, keywords, run, seed):
    envs, policy, total = gym.make_vec(id, 3, **keywords), gs.ModelPolicy(run), 0
    observations, _ = envs.reset(seed=unseen(seed))
    for _ in range(6):
        observations, reward, *_ = envs.step(envs.action_from(policy, observations))
        total += reward.mean()
    return total


def test_an_argument_replaces_its_part_of_the_record_alike_for_each_command(command, shown):
    flags = ["--team", "--other", "seller=random", "--set", "price=3", "--set", "stalls=3"]
    command("train", MARKET, *flags, *BRIEF, "--out", "run")
    changes = ["--other", "seller=scripted", "--set", "price=5..6"]
    plain = command("evaluate", MARKET, "--set", "stalls=3", "--set", "price=5..6", "--episodes", 3)
    assert rows(command("evaluate", "run", *changes, "--no-team"))[1:] == rows(plain)
    assert rows(command("evaluate", "run", *changes))[1:] != rows(plain)

    command("play", "run"), command("play", "run", *changes)
    for env, price, seller in zip(shown, (3, gs.Uniform(5, 6)), ("Random", "Scripted"), strict=True):
        env.reset()
        playing = [type(env.simulation.roster.playing(slot).policy).__name__ for slot in (1, 2)]
        assert playing == ["ModelPolicy", f"{seller}Policy"]
        assert (env.simulation.parameters.settings["price"], env.world.group("stall").alive.size) == (
            price,
            3,
        )


def test_a_registered_policy_gives_way_to_the_player_and_otherwise_keeps_its_sensors(command):
    def by_the_clock(observations):
        return (9 * observations["clock"][:, 0]).round().astype(int)

    policies = {"seller": by_the_clock, "buyer": "random"}
    gs.register("Tests/Busy-v0", Market, max_episode_steps=6, sensors=["clock"], policies=policies)
    for flags in ([], ["--player", "seller"]):
        trained = command("train", "Tests/Busy-v0", *flags, *BRIEF, "--out", "run", "--overwrite")
        assert rows(command("evaluate", "run")) == rows(trained)


def test_a_scene_is_played_as_it_was_though_its_files_change_or_move(command, capsys):
    for name in ("warehouse.toml", "warehouse.map"):
        shutil.copy(ROOT / "envs" / name, name)
    flags = ["--sensors", "state", "--set", "max_episode_steps=40"]
    trained = rows(command("train", "warehouse.toml", *flags, *BRIEF, "--out", "run"))
    scene = Path("warehouse.toml")
    scene.write_text("step_reward = -3\n" + scene.read_text().replace("\nstep_reward", "\n#"))
    assert rows(command("evaluate", scene, "--policy", "run")) == trained
    edited = rows(command("evaluate", "run", "--set", f"path={scene}"))
    assert float(edited[1].split()[1]) < -100
    assert rows(command("evaluate", scene.rename("other.toml"), "--policy", "run")) == edited
    Path("warehouse.map").unlink()
    assert rows(command("evaluate", scene, "--policy", "run/best.zip"))[1:] == trained[1:]
    assert rows(command("train", "--resume", "run", "--steps", 128))[1:] == trained[1:]


def test_a_run_keeps_the_opponent_that_it_replaces_and_resumes_against_it(command):
    command("train", MARKET, *BRIEF, "--out", "run")
    shutil.copytree("run", "first")
    against = [MARKET, "--other", "buyer=run", "--steps", 2000, "--episodes", 3, "--out", "run"]
    expected = rows(command("evaluate", MARKET, "--other", "buyer=first", "--episodes", 3))
    assert rows(command("train", *against, "--overwrite"))[1:] == expected
    assert rows(command("train", "--resume", "run", "--steps", 2100))[1:] == expected
    assert rows(command("evaluate", MARKET, "--other", "buyer=run", "--episodes", 3)) != expected


def test_a_resumed_run_saves_the_settings_that_it_was_given(command):
    Path("run.toml").write_text("algorithm = { name = 'DQN', learning_starts = 16, buffer_size = 64 }")
    command("train", MARKET, "--config", "run.toml", *BRIEF, "--out", "run")
    resumed = command("train", "--resume", "run", "--steps", 128, "--episodes", 5)
    settings = settings_of("run")
    assert (settings["budget"]["steps"], settings["episodes"]) == (128, 5)
    assert DQN.load("run/model.zip").learning_starts == settings["ppo"]["learning_starts"] == 16
    assert "steps = 128" in Path("run/config.toml").read_text()
    assert rows(command("evaluate", "run")) == rows(resumed)


def test_the_folder_of_unlike_teams_gives_each_side_its_own_model(command, monkeypatch):
    far = gs.BufferSensor(tags=["stall"], capacity=2, range=30)
    monkeypatch.setattr(Market, "sensors", {"buyer": Market.sensors, "seller": [far, gs.VectorSensor()]})
    command("train", MARKET, "--self-play", "--steps", 1200, "--episodes", 3, "--out", "run")
    trained = command("train", "--resume", "run", "--steps", 1300)
    assert gs.ModelPolicy("run/rival.zip").sensors[0] == far
    assert rows(command("evaluate", MARKET, "--policy", "run")) == rows(trained)
    assert rows(command("evaluate", "run", "--player", "seller")) == rows(trained)[3:]
    assert rows(command("evaluate", "run/rival.zip")) == rows(trained)[3:]
    env = gym.make(MARKET, policies={"seller": "run"})
    env.reset()
    assert env.unwrapped.simulation.roster.playing(2).policy.path.name == "rival.zip"


@pytest.mark.parametrize("frameskip", [1, 2, 4])
def test_a_model_decides_as_often_as_in_its_training_whoever_it_meets(command, frameskip):
    flags = ["--player", "seller", "--sensors", "clock", "--set", "frameskip=4"]
    command("train", MARKET, *flags, *BRIEF, "--out", "run")
    LOOKS.clear()
    command("evaluate", MARKET, "--set", f"frameskip={frameskip}", "--other", "seller=run", "--episodes", 1)
    assert set(LOOKS) - {6 * frameskip} == set(range(0, 6 * frameskip, 4))  # it also hears how it ended


def saved_from_python(env):
    PPO("MultiInputPolicy", env, policy_kwargs=policy_kwargs(env), n_steps=64).save("own.zip")


@pytest.mark.parametrize("make", [make_vec_env, gym.make])
def test_a_model_saved_from_python_carries_its_sensors_and_keywords(command, shown, make):
    own = [gs.BufferSensor(tags=["stall"], capacity=2, range=9, encode=heading), gs.RaySensor(tags=["wall"])]
    saved_from_python(make(MARKET, player="seller", sensors=own, price=gs.Uniform(2, 3), max_episode_steps=2))
    env = gym.make(MARKET, policies={"seller": "own.zip"})
    env.reset(), env.step(0)
    assert list(env.unwrapped.simulation.roster.playing(2).agents.suite.sensors.values()) == own
    flags = ["--player", "seller", "--set", "price=2..3", "--set", "max_episode_steps=2"]
    assert rows(command("evaluate", "own.zip"))[1:] == rows(command("evaluate", MARKET, *flags))


def test_a_sensor_whose_code_is_lost_is_never_replaced_by_its_namesake(refusal):
    own = gs.VectorSensor(name="clock", read=lambda view: view.position[:, :1], size=1)
    saved_from_python(make_vec_env(MARKET, sensors=[own]))
    assert "ModelPolicy(path, sensors=[...])" in refusal("evaluate", "own.zip")
    for keywords in ({"sensors": [own]}, {"policies": {"buyer": gs.ModelPolicy("own.zip", sensors=[own])}}):
        env = gym.make(MARKET, **{"policies": {"buyer": "own.zip"}} | keywords)
        env.reset(), env.step(0)
        assert env.unwrapped.simulation.roster.playing(1).agents.suite.sensors == {"clock": own}


def test_a_wrapped_games_maker_gets_the_sensors_of_a_model_from_python(command):
    def make(sensors=({"kind": "ray", "tags": ["post"], "length": 1},)):
        return gs.SensorObservation(
            gym.make("CartPole-v1"), sensors, bodies=lambda _: [gs.Circle(tag="post", position=(0, 0))]
        )

    gym.register("Tests/Posts-v0", make, max_episode_steps=3)
    saved_from_python(make_vec_env("Tests/Posts-v0", sensors=[gs.RaySensor(tags=["post"], length=9)]))
    assert rows(command("evaluate", "own.zip", "--episodes", 2))[0].split()[1] == "3.00"  # and no warning


class Radar(gs.Sensor):
    name, spec = "radar", gs.ObservationSpec.vector(1)

    def __init__(self, gain):
        self.gain = gain

    def write(self, view, out):
        out[:] = self.gain * view.position[:, :1]


def test_the_tasks_code_is_borrowed_with_the_models_own_settings(command, refusal, monkeypatch):
    near = gs.BufferSensor(name="near", tags=["stall"], encode=gs.encoder(lambda seen: heading(seen)))
    monkeypatch.setattr(Market, "extra_sensors", (near, Radar(1)))
    far = dataclasses.replace(near, range=90)
    saved_from_python(make_vec_env(MARKET, sensors=[far, "radar"]))
    env = gym.make(MARKET, policies={"buyer": "own.zip"})
    env.reset(), env.step(0)
    assert env.unwrapped.simulation.roster.playing(1).agents.suite.sensors["near"] == far
    command("evaluate", "own.zip", "--sensors", "near,radar", "--episodes", 1)
    saved_from_python(make_vec_env(MARKET, sensors=[Radar(5)]))
    assert "'radar' that cannot be made from data" in refusal("evaluate", "own.zip")


@pytest.mark.parametrize("id", [id for id in gym.registry if id.startswith("Grid") and "Scene" not in id])
def test_each_games_record_is_plain_data_that_gives_its_sensors_back(id):
    env = gym.make(id).unwrapped
    text = json.dumps(env.environment_record)
    assert "gridworld_sensors." not in text
    again = gs.remake(json.loads(text))
    np.testing.assert_equal(again.reset(seed=0)[0], env.reset(seed=0)[0])


def test_a_script_and_a_scene_come_back_in_another_process_and_folder(command, monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "data")
    shutil.copy(ROOT / "envs/orchard.toml", "orchard.toml")
    envs = ["orchard.toml", ROOT / "envs/forage.py", ROOT / "envs/pymunk_game.py", "Sorter"]
    for number, env in enumerate(envs):
        flags = ["--set", "max_episode_steps=4", *(["--set", "tiles=2..4"] if env == "Sorter" else [])]
        command("record", env, *flags, "--episodes", 1, "--dataset", f"d{number}")
    Path("orchard.toml").unlink()
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "data"))
    replay = """if True:
        import minari, numpy as np
        for number in range(4):
            dataset = minari.load_dataset(f"d{number}-v0")
            env, episode = dataset.recover_environment(), dataset[0]
            [stored] = dataset.storage.get_episode_metadata([0])
            env.reset(seed=stored["seed"])
            seen, _, _, truncated, _ = [env.step(action) for action in episode.actions][-1]
            np.testing.assert_equal(seen, {key: rows[-1] for key, rows in episode.observations.items()})
            assert truncated
    """
    subprocess.run([sys.executable, "-c", replay], cwd="data", check=True)
    assert minari.load_dataset("d3-v0").recover_environment().unwrapped.simulation.parameters.settings[
        "tiles"
    ] == gs.Uniform(2, 4)


def test_a_range_survives_the_json_of_a_spec():
    spec = gym.make("GridworldSensors/Sorter-v0", tiles=gs.Uniform(2, 4)).spec
    env = gym.make(type(spec).from_json(spec.to_json()))
    assert env.unwrapped.simulation.parameters.settings["tiles"] == gs.Uniform(2, 4)


def test_a_models_record_is_json_and_a_later_format_is_refused(command, refusal):
    command("train", MARKET, *BRIEF, "--out", "run")
    with zipfile.ZipFile("run/model.zip") as archive:
        assert json.loads(archive.read("data"))["gridworld_sensors"]["env"] == MARKET
    model = PPO.load("run/model.zip")
    model.gridworld_sensors["format"] += 1
    model.save("later.zip")
    assert "needs a later gridworld-sensors" in refusal("evaluate", "later.zip")
