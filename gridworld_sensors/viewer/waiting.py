"""A small window that says why the viewer waits, while kernels compile."""

import contextlib
from collections.abc import Callable, Iterator

import pygame
from pygame import Rect

from gridworld_sensors.compiling import progress
from gridworld_sensors.drawing import theme
from gridworld_sensors.drawing.text import Typeface
from gridworld_sensors.drawing.window import has_display, open_window

SIZE = 460, 110
NOTE = "Later runs need not wait."


@contextlib.contextmanager
def explained() -> Iterator[Callable[[], None]]:
    """It opens only if something compiles, and stays until the function that this gives is called."""
    windows: list[pygame.Window] = []

    def show(line: str) -> None:
        if not windows and has_display():
            windows.append(open_window("Compiling", SIZE))
        for window in windows:
            surface = window.get_surface()
            surface.fill(theme.BACK)
            Typeface(22).write(surface, line, Rect(24, 20, 412, 36), theme.TEXT, "midleft")
            Typeface(16).write(surface, NOTE, Rect(24, 60, 412, 30), theme.DIM, "midleft")
            window.flip()
            pygame.event.pump()

    def close() -> None:
        while windows:
            windows.pop().destroy()

    try:
        with progress.watched(show):
            yield close
    finally:
        close()
