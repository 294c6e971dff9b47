"""Environments that are not tasks: their keys, their frames, and PettingZoo's."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from PIL import Image
from viewing import Log, Poked, Relay, action_for, sensed_relay

import gridworld_sensors as gs
from gridworld_sensors.cli import main

SMALL = (640, 480)


class Spot(gym.Env):
    """A game of 300 by 200 pixels, y down, whose frame has a green spot of radius 10 at (60, 40)."""

    metadata = {"render_modes": ["rgb_array"]}
    observation_space, render_mode = spaces.Box(0, 1), "rgb_array"

    def __init__(self, action_space=None):
        self.action_space = action_space or spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), 0, False, False, {}

    def render(self):
        y, x = np.mgrid[:200, :300] + 0.5
        return ((np.hypot(x - 60, y - 40) < 10)[..., None] * (0, 255, 0)).astype(np.uint8)


def spot(unit=1, **keywords):
    def bodies(game):
        at = [("spot", 60, 40), ("post", 10, 10), ("post", 290, 190)]
        return [gs.Circle(tag=tag, position=(x * unit, y * unit), radius=10 * unit) for tag, x, y in at]

    sensors = [gs.BufferSensor(tags=["post"])]
    return gs.SensorObservation(
        Spot(), sensors, bodies=bodies, colors={"spot": "red", "post": "blue"}, **keywords
    )


@pytest.mark.parametrize(
    ("keywords", "lines_up", "is_guess"),
    [
        ({"y_down": True}, True, False),
        ({"y_down": True, "unit": 0.1, "arena": ((0, 0), (30, 20))}, True, False),
        ({"y_down": True, "unit": 0.1}, True, True),
        ({}, False, False),
        ({"y_down": True, "unit": 0.2, "arena": ((0, 0), (30, 20))}, False, False),
    ],
)
def test_bodies_are_drawn_over_the_games_frame_so_that_wrong_glue_shows(keywords, lines_up, is_guess):
    app = Poked(spot(**keywords))
    app.tap("o")
    pixels = app.pixels()[: app.screen.world.viewport.rect.bottom, :640].astype(int)
    red, green = (np.argwhere(pixels[..., k] > pixels[..., 1 - k] + 100) for k in (0, 1))
    assert (np.abs(red.mean(axis=0) - green.mean(axis=0)).max() < 2) == lines_up
    assert any("give arena=" in words for words in app.words()) == is_guess
    app.tap("v")
    assert not (app.pixels() == (0, 125, 0)).all(axis=-1).any()


def test_a_wrapped_games_teams_have_their_own_colours():
    bodies = [gs.Circle(tag="robot", team=team, position=(60 + 150 * team, 40), radius=10) for team in (0, 1)]
    sensors = [gs.BufferSensor(tags=["ally:robot", "enemy:robot"])]
    app = Poked(gs.SensorObservation(Spot(), sensors, bodies=lambda game: bodies, y_down=True))
    app.tap("v", "o")
    drawn = [tuple(app.pixels()[app.at(x, -45)[::-1]]) for x in (55, 205)]
    assert drawn[0] != drawn[1]
    assert drawn == [app.screen.panels[0].tag_color(name) for name in sensors[0].tags]


def test_the_observers_heading_is_drawn():
    for forward, ahead, behind in (("+x", (76, -40), (44, -40)), ("-y", (60, -24), (60, -56))):
        app = Poked(spot(y_down=True, forward=forward))
        app.tap("o")
        lit = [app.pixels()[y - 1 : y + 2, x - 1 : x + 2].max() for x, y in (app.at(*ahead), app.at(*behind))]
        assert lit[0] > 100 > lit[1]


@pytest.mark.parametrize(
    ("space", "keys", "expected"),
    [
        (spaces.Discrete(8, start=-2), ["g"], 4),
        (spaces.MultiDiscrete([3, 2, 4], start=[-1, 0, 0]), ["down", "f", "x"], [1, 1, 3]),
        (spaces.MultiBinary(3), ["f", "z"], [1, 0, 1]),
        (spaces.Box(-2, 3, (2, 2)), ["up", "left", "e", "f"], [[3, -2], [3, -2]]),
        (spaces.Dict(fire=spaces.Discrete(2), move=spaces.Box(-1, 1)), ["f", "s"], {"fire": 1, "move": [-1]}),
        (spaces.Tuple([spaces.Discrete(3), spaces.MultiBinary(1)]), ["s", "f"], (2, [1])),
    ],
)
def test_every_common_action_space_gets_keys(space, keys, expected):
    app = Poked(Log(Spot(space)), "keyboard", SMALL)
    action = action_for(app, *keys)
    assert action in space
    np.testing.assert_array_equal(spaces.flatten(space, action), spaces.flatten(space, expected))
    assert action_for(app) in space
    app.tap("p", "n", "h")
    assert app.session.env.actions[-1] in space


def test_minigrid_opens_with_its_mission_and_takes_a_turn_for_each_key():
    pytest.importorskip("minigrid")
    app = Poked(env := Log(gym.make("MiniGrid-DoorKey-5x5-v0", render_mode="rgb_array")), "keyboard")
    assert env.unwrapped.mission in app.words()
    assert {panel.name: type(panel).__name__ for panel in app.screen.panels} == {
        "image": "GridPanel",
        "direction": "BarsPanel",
    }
    for key in ("left", "up", "right", "f"):
        app.tap(key)
        app.advance(0.25)
        app.advance(0.25)
    assert [env.unwrapped.actions(action).name for action in env.actions] == [
        "left",
        "forward",
        "right",
        "pickup",
    ]
    app.tap("h")
    assert "toggle" in app.words()


@pytest.mark.parametrize("id", ["FrozenLake-v1", "Blackjack-v1"])
def test_the_command_records_an_environment_that_observes_no_array(id, tmp_path):
    assert main(["record", id, "--out", str(tmp_path / "run.png"), "--steps", "3", "--size", "640x480"]) == 0
    assert np.array(Image.open(tmp_path / "run.png"))[100:400, 20:300].max() > 200  # its own frame


def test_a_parallel_games_agents_are_watched_and_driven_as_they_come_and_go():
    env = sensed_relay()
    app = Poked(env, {"runner": "keyboard", "judge": lambda seen: [0, 1]}, SMALL)
    assert "runner_0: keyboard" in app.words()
    assert list(app.screen.world.overlays.values()) == ["rays"]
    app.tap("d", "n", "tab", "tab", "f", "n", "tab", "tab", "a", "n")
    assert "runner_1: keyboard" in app.words()
    log = env.unwrapped.log
    assert [log[0], log[1]["judge"], log[2]] == [
        {"judge": [0, 1], "runner_0": 2},
        [1, 0],
        {"judge": [0, 1], "runner_1": 1},
    ]
    app.tap("n")
    assert {"terminated", "return 3"} <= set(app.words())  # its behaviour has gone, though the judge has not
    app.tap("n")
    assert {"episode 2, step 0", "runner_0: keyboard"} <= set(app.words())


def test_the_command_records_a_parallel_game_with_a_model_for_one_behaviour(tmp_path, monkeypatch, capsys):
    from stable_baselines3 import PPO

    made = []

    def make(render_mode=None):
        made.append(sensed_relay(render_mode))
        return made[-1]

    monkeypatch.setitem(
        gym.registry, "Relay-v0", gym.envs.registration.EnvSpec("Relay-v0", make, max_episode_steps=3)
    )
    alike = Spot(spaces.Discrete(3))
    alike.observation_space = sensed_relay().observation_space("runner_0")
    PPO("MultiInputPolicy", alike, n_steps=64).save(model := tmp_path / "model.zip")
    command = ["record", "Relay-v0", "--out", str(tmp_path / "run.png"), "--episodes", "1", "--world-only"]
    assert main([*command, "--other", f"runner={model}"]) == 0
    assert len(made[-1].unwrapped.log) == 3
    assert Image.open(tmp_path / "run.png").getpixel((250, 170)) == (0, 200, 0)
    assert main([*command, "--player", "runner", "--policy", str(model)]) == 0
    for flags, message in [
        (["--player", "runer"], "Did you mean 'runner'"),
        (["--policy", str(model)], "actions"),
    ]:
        assert main([*command, *flags]) == 1
        assert message in capsys.readouterr().err


def test_the_world_alone_needs_a_world(tmp_path):
    with pytest.raises(ValueError, match="Relay has no world to show"):
        gs.record(Relay(), tmp_path / "run.png", world_only=True)
