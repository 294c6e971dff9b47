"""The `play` command in a real window, on an X server of the test's own, with real key presses."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import ImageGrab

pytestmark = pytest.mark.skipif(
    not (shutil.which("Xvfb") and shutil.which("xdotool")) and "CI" not in os.environ,
    reason="needs Xvfb and xdotool",
)

# A task script whose task notes each step's command, and where the food is.
SCRIPT = """
import json
import gridworld_sensors as gs

class Noted(gs.Task):
    food = gs.Circle(tag="food", position=(8, 8), color="#ff00ff")
    scene = gs.Scene(bodies=[gs.Agent(position=(0, 0)), food])
    sensors = [gs.BufferSensor(tags=["food"])]

    def act(self, world, commands):
        with open("steps.jsonl", "a") as notes:
            print(json.dumps([commands[0, 0].tolist(), world.position[0, 1].tolist()]), file=notes)
        return commands

    def step(self, world):
        return gs.Outcome()

gs.register("Noted-v0", Noted)
"""

# Soccer, with the player behind the ball and everybody else idle by a sideline.
PENALTY = """
import json
import gridworld_sensors as gs
from gridworld_sensors.games.soccer import Soccer

class Noted(Soccer):
    def reset(self, world, rng):
        for player, place in zip(world.agents, [(3, 0), (-3, 4), (0, 4), (3, 4)]):
            player.position = place
        world.group("ball")[0].position = (5, 0)

    def step(self, world):
        super().step(world)
        heard = [[player.action[name] for name in self.actions] for player in world.agents]
        conceded = [goal.team for goal in world.group("ball")[0].touching("goal")]
        goals = [sum(-1 if team == player.team else 1 for team in conceded) for player in world.agents]
        with open("steps.jsonl", "a") as notes:
            print(json.dumps([*heard, goals]), file=notes)

    def script(self, world):
        pass

gs.register("Noted-v0", Noted, compiled=False)
"""


@contextlib.contextmanager
def running(command, **details):
    with subprocess.Popen(command, **details) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def display():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{int(server.stdout.readline())}"


class Desk:
    """`play` on a task script, and a hand at its window."""

    def __init__(self, display, folder, stack):
        self.display, self.folder, self.stack = display, folder, stack
        # Under the locale C.UTF-8, SDL gives the window no title to find it by.
        self.variables = os.environ | {"DISPLAY": display, "SDL_VIDEODRIVER": "x11", "LC_ALL": "C"}

    def open(self, script, *flags):
        (self.folder / "noted.py").write_text(script)
        (self.folder / "steps.jsonl").write_text("")
        command = [sys.executable, "-m", "gridworld_sensors", "play", "noted.py", "--size", "800x600", *flags]
        self.viewer = self.stack.enter_context(running(command, env=self.variables, cwd=self.folder))
        window = self.until(lambda: self.steps() and self.xdotool("search", "--name", "Noted"))
        self.xdotool("windowmove", window, 0, 0, "windowfocus", "--sync", window, "mousemove", 5, 5)
        return window

    def xdotool(self, *words):
        done = subprocess.run(
            ["xdotool", *map(str, words)], env=self.variables, capture_output=True, timeout=60
        )
        return done.stdout.decode().strip()

    def steps(self):
        return [json.loads(line) for line in (self.folder / "steps.jsonl").read_text().split("\n")[:-1]]

    def screen(self):
        return np.array(ImageGrab.grab(xdisplay=self.display))

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not (found := condition()):
            assert self.viewer.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found


@pytest.fixture
def desk(display, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Desk(display, tmp_path, stack)


def test_real_keys_score_a_goal_and_drive_a_rival_and_a_signal_keeps_the_dataset(desk):
    minari = pytest.importorskip("minari")
    desk.open(PENALTY, "--dataset", "penalty", "--sensors", "camera,state")
    desk.xdotool("keydown", "Up")
    desk.until(lambda: any(step[-1] == [1, 1, -1, -1] for step in desk.steps()))
    desk.xdotool("keyup", "Up", "key", "Tab", "Tab", "keydown", "s", "keydown", "q", "keydown", "Right")
    desk.until(lambda: desk.steps()[-1][:4] == [[0, 0, 0], [0, 0, 0], [-1, 1, -1], [0, 0, 0]])
    desk.viewer.terminate()
    assert desk.viewer.wait(60) == -signal.SIGTERM
    goal, rest = minari.load_dataset("penalty-v0")
    assert (goal.terminations[-1], goal.infos["reward"]["goal"][-1], goal.actions[-1, 0]) == (True, 1, 1)
    assert len(goal) + len(rest) == len(desk.steps())


def test_real_keys_and_a_real_mouse_drive_the_window(desk):
    xdotool, steps, screen, until = desk.xdotool, desk.steps, desk.screen, desk.until

    def where(color):
        return np.argwhere((screen() == color).all(axis=-1))[:, ::-1]

    window = desk.open(SCRIPT)
    xdotool("keydown", "Up", "keydown", "a")
    until(lambda: steps()[-1][0] == [1, 1])
    xdotool("keyup", "Up", "keyup", "a")
    until(lambda: steps()[-1][0] == [0, 0])

    xdotool("key", "space")
    until(lambda: (screen()[:30] == (240, 228, 66)).all(axis=-1).any())  # "paused"
    count = len(steps())
    xdotool("keydown", "s", "key", "n", "keyup", "s")
    until(lambda: len(steps()) > count)
    assert steps()[count:] == [[[-1, 0], [8, 8]]]

    def food():
        return [place for place in where((255, 0, 255)) if place[1] < 500]  # above the legend

    before = len(food())
    xdotool("windowsize", window, 1280, 800)
    until(lambda: len(food()) > 2 * before)
    x, y = np.mean(food(), axis=0).astype(int)
    xdotool(
        "mousemove", x, y, "sleep", 0.1, "mousedown", 1, "mousemove", x - 300, y, "mouseup", 1, "key", "n"
    )
    until(lambda: len(steps()) > count + 1)
    assert steps()[-1][1] == pytest.approx([-2, 8], abs=0.5)

    xdotool("key", "Escape")
    assert desk.viewer.wait(60) == 0
