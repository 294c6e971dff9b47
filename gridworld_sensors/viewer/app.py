"""The viewer's window: its keys, its mouse and its clock."""

import math
import time

import pygame

from gridworld_sensors.drawing.window import open_window
from gridworld_sensors.viewer.keyboard import key_name
from gridworld_sensors.viewer.panels.cells import GridPanel
from gridworld_sensors.viewer.screen import SMALLEST, Screen
from gridworld_sensors.viewer.session import Session

FRAME = 1 / 60  # seconds
LINGER = 1.0  # seconds for which an episode's last frame stays
SPEEDS = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16, 32)
HELP = (
    ("Arrows, WASD", "drive the watched agent"),
    ("P", "hand over between keyboard and policy"),
    ("Tab, Shift+Tab", "watch the next or the previous agent"),
    ("Space", "pause, or go on"),
    ("N", "take a single step"),
    ("+  -", "faster, slower"),
    ("R", "start a new episode"),
    ("1 to 9, O", "switch one overlay, or all"),
    ("C", "show the grids' next channel"),
    ("Page Up, Down", "show panels that do not fit"),
    ("Hover", "read a cell, a row or a body"),
    ("Click", "enlarge a panel by its heading; pick a channel"),
    ("Drag", "move a body while paused; the wheel turns it"),
    ("Wheel", "zoom the world; scroll a panel (Shift: sideways)"),
    ("H", "show or hide this help"),
    ("Esc", "close"),
)


class App:
    def __init__(self, session: Session, size: tuple[int, int]) -> None:
        self.session, self.screen = session, Screen(session, size)
        self.running, self.paused, self.helping = True, False, False
        self.speed = SPEEDS.index(1)
        self.mouse: tuple[int, int] | None = None
        self._dragged: tuple[int, complex] | None = None  # a slot, and its body's offset from the mouse
        self._owed = 0.0  # seconds of the episode that are due
        self._stale = True

    def run(self) -> None:
        title = f"{self.session.title} - gridworld-sensors"
        window = open_window(title, self.screen.canvas.surface.get_size(), resizable=True)
        try:
            window.minimum_size = SMALLEST
            clock = pygame.time.Clock()
            while self.running:
                if self._stale:
                    window.get_surface().blit(self.draw(), (0, 0))
                    window.flip()
                seconds = clock.tick(1 / FRAME) / 1000
                for event in pygame.event.get():
                    if getattr(event, "window", None) in (window, None):
                        self.handle(event)
                self.advance(seconds)
        finally:
            window.destroy()

    def draw(self) -> pygame.Surface:
        speed = SPEEDS[self.speed]
        status = "paused" if self.paused else f"{speed:g}\N{MULTIPLICATION SIGN} speed" if speed != 1 else ""
        self.screen.chart.still = self._dragged is not None
        surface = self.screen.draw(None if self.helping else self.mouse, status, "H for help")
        if self.helping:
            surface.fill((90, 90, 90), special_flags=pygame.BLEND_RGB_MULT)
            self.screen.canvas.sheet("Keys and mouse", HELP, None)
        self._stale = False
        return surface

    def advance(self, seconds: float) -> None:
        """Take the steps that are due. If they take too long, play slows and the window stays live."""
        session = self.session
        if self.paused or self.helping or not self.running:
            return
        self._owed += min(seconds, 0.25) * SPEEDS[self.speed]
        deadline = time.monotonic() + 2 * FRAME
        while self._owed >= (cost := LINGER if session.ending else 1 / session.fps):
            if session.manual and session.waits_for_keys and not (session.keyboard.ready or session.ending):
                self._owed = cost
                return
            session.step()
            self._owed, self._stale = self._owed - cost if time.monotonic() < deadline else 0.0, True

    def handle(self, event: pygame.Event) -> None:
        self._stale = True
        match event.type:
            case pygame.QUIT | pygame.WINDOWCLOSE:
                self.running = False
            case pygame.WINDOWSIZECHANGED:
                self.screen.resize((event.x, event.y))
                self.draw()  # so that the next click finds its place
            case pygame.KEYDOWN:
                self._press(key_name(event.key), event.unicode, bool(event.mod & pygame.KMOD_SHIFT))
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

    def _press(self, key: str, typed: str, shift: bool) -> None:
        session, screen = self.session, self.screen
        if session.keyboard.uses(key):
            if not session.manual:
                session.hand_over()
            return session.keyboard.press(key)
        self._dragged = None
        match typed if typed.isdecimal() or typed in ("+", "-", "?") else key:
            case "space":
                self.paused = not self.paused
                session.keyboard.forget_taps()
            case "n":
                self.paused = True
                session.step()
            case "+" | "=":
                self.speed = min(self.speed + 1, len(SPEEDS) - 1)
            case "-":
                self.speed = max(self.speed - 1, 0)
            case "r":
                session.reset()
            case "p":
                session.hand_over()
            case "tab":
                session.watch(session.watched + (-1 if shift else 1))
            case "o":
                screen.toggle_all()
            case "c":
                for panel in screen.panels:
                    if isinstance(panel, GridPanel):
                        panel.scroll(0, -1 if shift else 1)
            case "pagedown" | "pageup":
                screen.page(1 if key == "pagedown" else -1)
            case "h" | "?":
                self.helping = not self.helping
            case "escape":
                self.running, self.helping = self.helping, False
            case digit if digit in tuple("123456789"):
                screen.toggle(int(digit) - 1)

    def _click(self, pixel: tuple[int, int]) -> None:
        if self.helping:
            self.helping = False
            return
        for rect, act in self.screen.canvas.buttons:
            if rect.collidepoint(pixel):
                act()
                return
        view, chart = self.session.view, self.screen.chart
        if self.paused and self.session.movable and view is not None and chart.rect.collidepoint(pixel):
            slot = chart.body_at(view.world, pixel)
            if slot is not None:
                self._dragged = slot, view.world.records["position"][0, slot] - chart.place(pixel)

    def _drag(self, turn: float = 0.0) -> None:
        if self._dragged and self.mouse:
            slot, offset = self._dragged
            self.session.move(slot, self.screen.chart.place(self.mouse) + offset, turn)

    def _wheel(self, right: int, down: int) -> None:
        if self._dragged:
            return self._drag(-down * math.pi / 12)
        for rect, scroll in self.screen.canvas.wheels:
            if self.mouse and rect.collidepoint(self.mouse):
                scroll(right, down)
