import os
import subprocess
import sys

import av
import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from viewing import TAG, Poked
from worlds import FOOD, ROOT

import gridworld_sensors as gs
from gridworld_sensors.cli import main
from gridworld_sensors.policies.builtin import RandomPolicy


def test_a_png_is_the_windows_picture_after_the_steps(tmp_path):
    path = gs.record(gym.make(FOOD), tmp_path / "last.PNG", steps=3, seed=4)
    app = Poked(gym.make(FOOD), seed=4)
    app.tap("n", "n", "n")
    app.screen.draw()
    np.testing.assert_array_equal(np.array(Image.open(path)), app.pixels())


@pytest.mark.parametrize(
    "env",
    [
        "Tag",
        *(ROOT / "envs" / name for name in ("maze.toml", "forage.py", "pymunk_game.py", "pymunk_duel.py")),
    ],
)
def test_the_command_records_a_gif_of_any_environment(env, tmp_path):
    out = tmp_path / "run.gif"
    assert main(["record", str(env), "--out", str(out), "--steps", "3", "--size", "640x480"]) == 0
    with Image.open(out) as gif:
        assert (gif.n_frames, gif.size) == (4, (640, 480))


def test_an_mp4_holds_every_frame_at_any_size(tmp_path):
    options = {"steps": 3, "seed": 4, "size": (131, 97), "world_only": True}
    with av.open(gs.record(gym.make(FOOD), tmp_path / "all.mp4", **options)) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
        assert video.streams[0].average_rate == gym.make(FOOD).metadata["render_fps"]
    last = np.array(Image.open(gs.record(gym.make(FOOD), tmp_path / "last.png", **options)), float)
    assert np.shape(frames) == (4, 98, 132, 3)
    assert np.abs(frames[-1][:97, :131] - last).mean() < 5


def test_with_team_the_policy_plays_the_team_mates_too(tmp_path, monkeypatch):
    asked = set()

    def decide(policy, request, decide=RandomPolicy.decide):
        asked.update(request.agents.tolist())
        return decide(policy, request)

    monkeypatch.setattr(RandomPolicy, "decide", decide)
    for flags, agents in (([], 1), (["--team"], 3)):
        command = "record FoodCollector --set agents=3 --sensors state --policy random --steps 1 --world-only"
        assert main([*command.split(), "--out", str(tmp_path / "last.png"), *flags]) == 0
        assert len(asked) == agents


def test_a_recording_grows_until_every_panel_shows(tmp_path):
    sensors = [gs.GridSensor(name=f"grid{n}", tags=["food"]) for n in range(10)]
    size = Image.open(gs.record(gym.make(FOOD, sensors=sensors), tmp_path / "all.png", steps=0)).size
    assert len(Poked(gym.make(FOOD, sensors=sensors), size=size).screen.places) == 11


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "old.avi"], "unknown kind of file '.avi'"),
        (["--out", "nowhere/old.gif"], "there is no folder nowhere"),
        (["--steps", "100000"], "past the limit"),
        (["--size", "100x100"], "the width must be at least 640"),
        (["--policy", "keyboard"], "a recording has no keyboard"),
        (["--policy", "missing.zip"], "there is no model file missing.zip"),
        (["--sensors", "gird"], "Did you mean 'grid'"),
    ],
)
def test_a_bad_request_names_its_cause_and_leaves_the_file(flags, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.gif").write_text("kept")
    assert main(["record", "FoodCollector", "--out", "old.gif", *flags]) == 1
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_what_cannot_be_shown_is_refused():
    with pytest.raises(TypeError, match="one environment"):
        gs.play(gym.make_vec(FOOD, 2))
    with pytest.raises(ValueError, match="CartPole has no scripted policy"):
        gs.play(gym.make("CartPole-v1"), "scripted")


def test_a_saved_model_plays_either_side_and_one_for_other_sensors_is_refused(tmp_path, capsys):
    from stable_baselines3 import PPO

    model, out = str(tmp_path / "model.zip"), ["--out", str(tmp_path / "out.png"), "--steps", "2"]
    PPO("MultiInputPolicy", gym.make(TAG, player="runner", sensors=["entities"]), n_steps=64).save(model)
    assert main(["record", "Tag", "--player", "runner", "--policy", model, *out]) == 0
    assert main(["record", "Tag", "--other", f"runner={model}", *out]) == 0
    assert main(["play", "Tag", "--policy", model, "--sensors", "grid"]) == 1
    assert "trained on sensors entities, but this environment has grid" in capsys.readouterr().err


def test_a_saved_model_plays_a_wrapped_environment(tmp_path):
    from stable_baselines3 import PPO

    env = gs.SensorObservation(gym.make("CartPole-v1"), [gs.VectorSensor(read=lambda: [1.0], size=1)])
    model = PPO("MultiInputPolicy", env, n_steps=64)
    model.save(tmp_path / "model.zip")
    app = Poked(env, tmp_path / "model.zip")
    expected = model.predict(app.session.observation, deterministic=True)[0]
    app.tap("n")
    assert f"{expected}" == app.session.action
    assert "model.zip" in app.words()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_play_points_to_record_which_works(tmp_path):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    script = """
from gridworld_sensors.cli import main
import pygame
assert main(["record", "FoodCollector", "--out", "seen.png", "--steps", "1"]) == 0
assert not pygame.display.get_init()
assert main(["play", "FoodCollector"]) == 1
"""
    variables = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=variables,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "there is no display to open a window on. `gridworld-sensors record`" in done.stderr
    assert Image.open(tmp_path / "seen.png").size == (1280, 720)
