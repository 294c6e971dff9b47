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
def explained() -> Iterator[Callable[[pygame.Window | None], None]]:
    """It opens only if something compiles. It gives a function to call with the viewer's window, or None.

    That one then shows the notice itself, as a second window would take the keyboard from it.
    """
    own: list[pygame.Window] = []
    viewer: pygame.Window | None = None

    def show(line: str) -> None:
        if not (own or viewer) and has_display():
            own.append(open_window("Compiling", SIZE))
        for window in [viewer] if viewer else own:
            surface = window.get_surface()
            surface.fill(theme.BACK, Rect((0, 0), SIZE))
            Typeface(22).write(surface, line, Rect(24, 20, 412, 36), theme.TEXT, "midleft")
            Typeface(16).write(surface, NOTE, Rect(24, 60, 412, 30), theme.DIM, "midleft")
            window.flip()
            pygame.event.pump()

    def hand_over(window: pygame.Window | None) -> None:
        nonlocal viewer
        viewer = window
        while own:
            own.pop().destroy()

    try:
        with progress.watched(show):
            yield hand_over
    finally:
        hand_over(None)
