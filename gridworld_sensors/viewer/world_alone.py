"""The picture of `record --world-only`."""

import pygame

from gridworld_sensors.drawing import scoreboard
from gridworld_sensors.drawing.text import Typeface
from gridworld_sensors.drawing.viewport import bounds_of
from gridworld_sensors.viewer.canvas import draw_image
from gridworld_sensors.viewer.sessions import Session

LONGEST = 512  # pixels along its longer side, by default


class WorldAlone:
    """The world with nothing beside it. It draws as a Screen does."""

    def __init__(self, session: Session, size: tuple[int, int] | None) -> None:
        self.session, self.face = session, Typeface(scoreboard.LETTERS, bold=True)
        view, picture = session.view, session.picture
        if view is None and picture is None:
            raise ValueError(
                f'{session.title} has no world to show: it has no bodies, and no "rgb_array" render_mode'
            )
        sides = bounds_of(view.world)[1] if view and picture is None else picture.shape[1::-1]  # type: ignore[union-attr]
        self.has_line = session.caption is not None
        size = size or scoreboard.fitting_size(sides, LONGEST, self.has_line)
        self.surface = pygame.Surface(size, depth=32)

    def draw(self) -> pygame.Surface:
        session, surface = self.session, self.surface
        area = scoreboard.write_line(surface, (session.caption or "") if self.has_line else None, self.face)
        if session.picture is not None:
            draw_image(surface, session.picture, area)
        elif session.view is not None:
            scoreboard.draw_whole(surface, area, session.view.world, session.finished, self.face)
        return surface
