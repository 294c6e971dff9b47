"""The viewer's window: its keys, its mouse and its clock."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import pygame

from gridworld_sensors.drawing.window import open_window
from gridworld_sensors.viewer.help import draw_help
from gridworld_sensors.viewer.keyboard import key_name
from gridworld_sensors.viewer.panels.cells import GridPanel
from gridworld_sensors.viewer.parameters import ParameterSheet, values_of
from gridworld_sensors.viewer.screen import SMALLEST, Screen
from gridworld_sensors.viewer.sessions import Session

FRAME = 1 / 60  # seconds
LINGER = 1.0  # seconds for which an episode's last frame stays
SPEEDS = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16, 32)


class App:
    patience = 2 * FRAME  # seconds of stepping between two frames

    def __init__(self, session: Session, size: tuple[int, int]) -> None:
        self.session, self.screen = session, Screen(session, size)
        self.running, self.paused, self.helping = True, False, False
        self.sheet: ParameterSheet | None = None  # while it is open
        self.fault = ""  # why the last parameters were given up
        self._settings = dict(session.simulation.parameters.settings) if session.simulation else {}
        self.screen.world.open_parameters = self._open_parameters
        self.speed = SPEEDS.index(1)
        self.mouse: tuple[int, int] | None = None
        self._dragged: tuple[int, complex] | None = None  # a slot, and its body's offset from the mouse
        self._owed = 0.0  # seconds of the episode that are due
        self._stale = True

    def run(self, signals: Sequence[int] = (), shown: Callable[[Any], None] = lambda _: None) -> None:
        """Until the window is closed, or `signals` gets one. `shown` is given the window, and then None."""
        title = f"{self.session.title} - gridworld-sensors"
        window = open_window(title, self.screen.surface.get_size(), resizable=True)
        try:
            window.minimum_size = SMALLEST
            clock = pygame.time.Clock()
            while self.running and not signals:
                if self._stale:
                    window.get_surface().blit(self.draw(), (0, 0))
                    window.flip()
                    shown(window)
                seconds = clock.tick(1 / FRAME) / 1000
                for event in pygame.event.get():
                    if getattr(event, "window", None) in (window, None):
                        self.handle(event)
                self.advance(seconds)
        finally:
            shown(None)
            window.destroy()

    def draw(self) -> pygame.Surface:
        speed = SPEEDS[self.speed]
        status = f"{speed:g}\N{MULTIPLICATION SIGN} speed" if speed != 1 else ""
        if self.paused:
            status = "paused"
        elif self.session.manual and self.session.waits_for_keys and not self.session.ending:
            status = "your turn"
        self.screen.world.still, canvas = self._dragged is not None, self.screen.canvas
        hint = "F1 for help" if self.session.uses("h") else "H for help"
        surface = self.screen.draw(None if self.helping or self.sheet else self.mouse, status, hint)
        if self.sheet:
            canvas.dim()
            self.sheet.draw(canvas)
        elif self.helping:
            canvas.dim()
            draw_help(canvas, self.session)
        else:
            canvas.notice(self.fault)
        self._stale = False
        return surface

    def advance(self, seconds: float) -> None:
        """Take the steps that are due. If they take too long, play slows and the window stays live."""
        session = self.session
        if self.paused or self.helping or self.sheet or not self.running:
            return
        self._owed += min(seconds, 0.25) * SPEEDS[self.speed]
        deadline = time.monotonic() + self.patience
        while self._owed >= (cost := LINGER if session.ending else 1 / session.fps):
            if session.manual and session.waits_for_keys and not (session.keyboard.ready or session.ending):
                self._owed = cost
                return
            self._step()
            self._owed, self._stale = self._owed - cost if time.monotonic() < deadline else 0.0, True

    def _step(self) -> None:
        if self.session.ending:
            self._reset()
        else:
            self.session.step()

    def _reset(self) -> None:
        """If parameters that were changed here leave no way to lay the world out, the old ones come back."""
        simulation = self.session.simulation
        try:
            self.session.reset()
        except ValueError as error:
            if simulation is None or simulation.parameters.settings == self._settings:
                raise
            simulation.set_parameters(self._settings)
            self.session.reset()
            self.fault = f"The parameters are back as they were: {error}"
        else:
            self._settings, self.fault = dict(simulation.parameters.settings) if simulation else {}, ""

    def _open_parameters(self) -> None:
        if self.session.simulation and values_of(self.session.simulation):
            self.sheet, self.helping = ParameterSheet(self.session.simulation), False

    def handle(self, event: pygame.Event) -> None:
        self._stale = True
        match event.type:
            case pygame.QUIT | pygame.WINDOWCLOSE:
                self.running = False
            case pygame.WINDOWSIZECHANGED:
                self.screen.resize((event.x, event.y))
                self.draw()  # so that the next click finds its place
            case pygame.KEYDOWN:
                self._press(key_name(event.key), event.unicode, event.mod)
            case pygame.KEYUP:
                self.session.keyboard.release(key_name(event.key))
            case pygame.MOUSEMOTION:
                self.mouse = event.pos
                self._drag()
            case pygame.WINDOWLEAVE:
                self.mouse = None
            case pygame.MOUSEBUTTONDOWN if event.button == pygame.BUTTON_LEFT:
                self.mouse = event.pos
                self._click(event.pos)
            case pygame.MOUSEBUTTONUP if event.button == pygame.BUTTON_LEFT:
                self._dragged = None
            case pygame.MOUSEWHEEL:
                sideways = pygame.key.get_mods() & pygame.KMOD_SHIFT
                self._wheel(*((event.x - event.y, 0) if sideways else (event.x, -event.y)))

    def _press(self, key: str, typed: str, modifiers: int) -> None:
        """A game's keys come before the viewer's own, unless Ctrl is down."""
        session = self.session
        if self.sheet:
            self._edit(self.sheet, key, typed)
        elif session.uses(key) and not (modifiers & pygame.KMOD_CTRL or self.helping):
            session.manual = True
            session.keyboard.press(key)
        else:
            self._dragged = None
            symbol = typed.isdecimal() or typed in ("+", "-", "?")  # whatever the layout of the keyboard
            self._command(typed if symbol else key, -1 if modifiers & pygame.KMOD_SHIFT else 1)

    def _edit(self, sheet: ParameterSheet, key: str, typed: str) -> None:
        if key == "escape" or (key in ("m", "r") and sheet.enter()):
            self.sheet = None
            if key == "r":
                self._reset()
        elif key not in ("m", "r"):
            sheet.press(key, typed)

    def _command(self, key: str, direction: int) -> None:
        session, screen = self.session, self.screen
        match key:
            case " ":
                self.paused = not self.paused
                session.keyboard.forget_taps()
            case "n":
                self.paused = True
                self._step()
            case "t":
                session.waits_for_keys = not session.waits_for_keys
            case "+" | "=":
                self.speed = min(self.speed + 1, len(SPEEDS) - 1)
            case "-":
                self.speed = max(self.speed - 1, 0)
            case "r":
                self._reset()
            case "m":
                self._open_parameters()
            case "p":
                session.hand_over()
            case "tab":
                session.watch_next(direction)
            case "o":
                screen.world.toggle_all()
            case "v":
                screen.world.shows_frame = not screen.world.shows_frame
            case "c":
                for panel in screen.panels:
                    if isinstance(panel, GridPanel):
                        panel.scroll(0, direction)
            case "pagedown" | "pageup":
                screen.page(1 if key == "pagedown" else -1)
            case "h" | "?" | "f1":
                self.helping = not self.helping
            case "escape" if self.helping:
                self.helping = False
            case "escape":
                self.running = False
            case digit if digit in tuple("123456789"):
                screen.world.toggle(int(digit) - 1)

    def _click(self, pixel: tuple[int, int]) -> None:
        if self.helping:
            self.helping = False
            return
        for rect, act in self.screen.canvas.buttons:
            if rect.collidepoint(pixel):
                act()
                return
        if self.sheet:
            self.sheet = None if self.sheet.enter() else self.sheet
            return
        view, viewport = self.session.view, self.screen.world.viewport
        if self.paused and self.session.movable and view is not None and viewport.rect.collidepoint(pixel):
            slot = viewport.body_at(view.world, pixel)
            if slot is not None:
                self._dragged = slot, view.world.records["position"][0, slot] - viewport.place(pixel)

    def _drag(self, turn: float = 0.0) -> None:
        if self._dragged and self.mouse:
            slot, offset = self._dragged
            self.session.move(slot, self.screen.world.viewport.place(self.mouse) + offset, turn)

    def _wheel(self, right: int, down: int) -> None:
        if self.sheet:
            return self.sheet.nudge(-down)
        if self._dragged:
            return self._drag(-down * math.pi / 12)
        for rect, scroll in self.screen.canvas.wheels:
            if self.mouse and rect.collidepoint(self.mouse):
                scroll(right, down)
