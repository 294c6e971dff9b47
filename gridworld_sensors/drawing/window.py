"""A bare window, for render_mode="human"."""

from typing import Any

import numpy as np
import pygame


class Window:
    """Opens at the first frame. It is its own SDL window, so closing it disturbs no other."""

    def __init__(self, title: str, fps: int) -> None:
        self.title, self.fps = title, fps
        self._window: pygame.Window | None = None
        self._clock = pygame.time.Clock()

    def show(self, frame: np.ndarray) -> None:
        size = frame.shape[1], frame.shape[0]
        if self._window is None:
            pygame.display.init()
            self._window = pygame.Window(self.title, size)
        self._window.get_surface().blit(pygame.image.frombuffer(frame.data, size, "RGB"), (0, 0))
        self._window.flip()
        pygame.event.pump()
        self._clock.tick(self.fps)

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
        self._window = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts closed."""
        return Window, (self.title, self.fps)
