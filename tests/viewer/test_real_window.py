"""The `play` command in a real window, on an X server of the test's own, with real key presses."""

import contextlib
import json
import os
import shutil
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


def test_real_keys_and_a_real_mouse_drive_the_window(display, tmp_path):
    # Under the locale C.UTF-8, SDL gives the window no title to find it by.
    variables = os.environ | {"DISPLAY": display, "SDL_VIDEODRIVER": "x11", "LC_ALL": "C"}
    (tmp_path / "noted.py").write_text(SCRIPT)
    (notes := tmp_path / "steps.jsonl").touch()

    def xdotool(*words):
        done = subprocess.run(["xdotool", *map(str, words)], env=variables, capture_output=True, timeout=60)
        return done.stdout.decode().strip()

    def steps():
        return [json.loads(line) for line in notes.read_text().split("\n")[:-1]]

    def screen():
        return np.array(ImageGrab.grab(xdisplay=display))

    def where(color):
        return np.argwhere((screen() == color).all(axis=-1))[:, ::-1]

    def until(condition):
        deadline = time.monotonic() + 120
        while not (found := condition()):
            assert viewer.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found

    command = [sys.executable, "-m", "gridworld_sensors", "play", "noted.py", "--size", "800x600"]
    with running(command, env=variables, cwd=tmp_path) as viewer:
        window = until(lambda: steps() and xdotool("search", "--name", "Noted"))
        xdotool("windowmove", window, 0, 0, "windowfocus", "--sync", window, "mousemove", 5, 5)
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
        assert viewer.wait(60) == 0
