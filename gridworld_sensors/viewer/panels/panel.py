"""What all panels share: a card, a heading, and a claim on space."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from pygame import Rect

from gridworld_sensors.drawing import theme
from gridworld_sensors.drawing.theme import Color
from gridworld_sensors.sensors.spec import ObservationType
from gridworld_sensors.viewer.canvas import Canvas
from gridworld_sensors.viewer.sensor_readings import Reading


class Panel(ABC):
    name: str
    wide = False  # whether it wants two columns
    lines: tuple[int, int]  # of text, that its body needs at least and can use at most
    top = 0  # the first row in sight

    def draw(self, canvas: Canvas, rect: Rect) -> Rect:
        """Draw the card, and return its heading's area."""
        canvas.box(rect, theme.CARD)
        canvas.wheels.append((rect, self.scroll))
        inner = rect.inflate(-2 * canvas.gap, -2 * canvas.gap + canvas.gap // 2)
        heading = Rect(inner.topleft, (inner.width, canvas.line))
        below = heading.bottom + canvas.gap // 2
        note, color = self.body(canvas, Rect(inner.left, below, inner.width, inner.bottom - below))
        rest = heading.copy()
        rest.width -= min(canvas.plain.width(note) + canvas.gap, heading.width // 2)
        name = canvas.text(self.name, rest, bold=True)
        rest.update(name.right + canvas.gap, rest.top, heading.right - name.right - canvas.gap, rest.height)
        canvas.text(note, rest, color, "midright")
        return heading

    @abstractmethod
    def body(self, canvas: Canvas, rect: Rect) -> tuple[str, Color]:
        """Draw the contents, and return a note for the heading."""

    def scroll(self, right: int, down: int) -> None:
        self.top += down

    def window(self, count: int, capacity: int) -> range:
        """Which of `count` rows are in sight."""
        self.top = max(min(self.top, count - capacity), 0)
        return range(self.top, min(self.top + capacity, count))


class SensorPanel(Panel):
    def __init__(self, reading: Reading, colors: Mapping[str, Color]) -> None:
        self.reading, self.name, self.spec, self.colors = reading, reading.name, reading.spec, colors
        goal = "goal, " if self.spec.observation_type is ObservationType.GOAL else ""
        self.shape = f"{goal}{self.spec.shape}"
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """Settle `lines`, and whatever else follows from the spec."""

    def tag_color(self, channel: str) -> Color | None:
        return self.colors.get(channel.partition("[t-")[0])


def span(shown: range, count: int) -> str:
    return f"{shown.start + 1}-{shown.stop} of {count}"
