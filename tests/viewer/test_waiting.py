import numba
import numpy as np
import pygame

from gridworld_sensors.compiling import progress
from gridworld_sensors.drawing.window import open_window
from gridworld_sensors.viewer import waiting


def compile_a_kernel(monkeypatch):
    def function(x):
        return x

    function.__module__ = "gridworld_sensors.something"
    monkeypatch.setattr(progress._PROGRESS, "reported", 0.0)
    numba.njit(function)(1)


def test_a_viewer_that_is_open_shows_the_notice_itself_and_so_keeps_the_keyboard(monkeypatch):
    opened = []
    monkeypatch.setattr(waiting, "has_display", lambda: True)
    monkeypatch.setattr(waiting, "open_window", lambda *given: opened.append(given) or open_window(*given))
    with waiting.explained() as hand_over:
        compile_a_kernel(monkeypatch)
        assert len(opened) == 1
        window = open_window("viewer", (600, 200))
        window.get_surface().fill("magenta")
        hand_over(window)
        compile_a_kernel(monkeypatch)
        painted = (pygame.surfarray.array3d(window.get_surface()) != (255, 0, 255)).any(axis=-1)
        hand_over(None)
        window.destroy()
    assert len(opened) == 1
    assert (np.argwhere(painted).max(axis=0) + 1).tolist() == list(waiting.SIZE)
