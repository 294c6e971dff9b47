"""Windows that leave each other alone, and a bare one for render_mode="human"."""

import os
import sys
import warnings

import numpy as np
import pygame


def _start_video() -> None:
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would swallow SIGTERM
    pygame.display.init()


def has_display() -> bool:
    """SDL falls back on a driver that shows nothing. That counts only if SDL_VIDEODRIVER asks for it."""
    named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")))
    if sys.platform == "linux" and not named:
        return False  # asking SDL would print errors of its own
    try:
        _start_video()
    except pygame.error:
        return False
    driver = pygame.display.get_driver()
    return driver not in ("dummy", "offscreen", "evdev") or driver == os.environ.get("SDL_VIDEODRIVER")


def open_window(title: str, size: tuple[int, int], resizable: bool = False) -> pygame.Window:
    """An SDL window of its own, not pygame's one display, so that closing it disturbs no other."""
    _start_video()
    return pygame.Window(title, size, resizable=resizable)


class Window:
    """Opens at the first frame, and again if another environment's `pygame.quit()` took it away."""

    def __init__(self, title: str, fps: int) -> None:
        self.title, self.fps = title, fps
        self._window: pygame.Window | None = None
        self._clock = pygame.time.Clock()

    def show(self, frame: np.ndarray) -> None:
        size = frame.shape[1], frame.shape[0]
        if not pygame.display.get_init():
            self.close()
        if self._window is None:
            if not has_display():
                warnings.warn('there is no display, so render_mode="human" shows nothing', stacklevel=2)
            self._window = open_window(self.title, size)
            pygame.register_quit(self.close)
        self._window.get_surface().blit(pygame.image.frombuffer(frame.data, size, "RGB"), (0, 0))
        self._window.flip()
        pygame.event.pump()
        self._clock.tick(self.fps)

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
        self._window = None
