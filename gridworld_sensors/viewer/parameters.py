"""A task's parameters: what this episode has, and a sheet that changes them for the next."""

import math
from typing import Any

from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.drawing import theme
from gridworld_sensors.rules.parameters import Setting, Uniform
from gridworld_sensors.viewer.canvas import Canvas

ROWS = 14  # in sight at once
TYPED = "0123456789.-+e"
ADVICE = (
    ("", ""),
    ("Up, Down", "choose one"),
    ("Left, Right", "lower it, raise it"),
    ("Digits, Enter", "set it, or with 2..5 draw it from a range"),
    ("R, Esc", "start the next episode now; go back"),
)


def values_of(simulation: Simulation | None) -> dict[str, Any]:
    """This episode's parameters. `shaping` is left out where it weighs nothing."""
    if simulation is None:
        return {}
    names = [n for n in simulation.parameters.settings if n != "shaping" or simulation.task.shaping_terms]
    return {name: simulation.world.fields[name][0].item() for name in names}


def summaries(simulation: Simulation | None) -> list[str]:
    """Each parameter with its value, and with the next episode's if that is known to differ."""
    lines = []
    for name, value in values_of(simulation).items():
        setting = simulation.parameters.settings[name]  # type: ignore[union-attr]
        coming = "" if isinstance(setting, Uniform) or setting == value else f", next {_spelt(setting)}"
        lines.append(f"{name} {_spelt(value)}{coming}")
    return lines


class ParameterSheet:
    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self.names = simulation, list(values_of(simulation))
        self.row, self.typed, self.fault = 0, "", ""

    def press(self, key: str, typed: str) -> None:
        if key in ("up", "down", "tab"):
            self.choose(self.row + (-1 if key == "up" else 1))
        elif key in ("left", "right"):
            self.nudge(1 if key == "right" else -1)
        elif key == "return":
            self.enter()
        elif key == "backspace":
            self.typed = self.typed[:-1]
        elif typed and typed in TYPED + ",":
            self.typed, self.fault = self.typed + typed, ""

    def choose(self, row: int) -> None:
        if self.enter():
            self.row, self.fault = row % len(self.names), ""

    def enter(self) -> bool:
        """Take up what has been typed. Returns whether that went well."""
        text, self.typed = self.typed, ""
        try:
            ends = [float(end) for end in text.split("..", 1) if text]
        except ValueError:
            self.fault = f"{text!r} is not a number, such as 0.5, or a range, such as 2..5"
            return False
        return not ends or self._set(ends[0] if len(ends) == 1 else {"low": ends[0], "high": ends[1]})

    def nudge(self, notches: int) -> None:
        """By one if it is whole, and otherwise by a round number near a tenth of its default."""
        name, parameters = self.names[self.row], self.simulation.parameters
        value, default = parameters.settings[name], parameters.defaults[name]
        value = values_of(self.simulation)[name] if isinstance(value, Uniform) else value
        size = abs(default.high if isinstance(default, Uniform) else default) or 1
        notch = 10 ** round(math.log10(size / 10)) if parameters.types[name] is float else 1
        low, high = parameters.ranges.get(
            name, (0, 1) if parameters.types[name] is bool else (-math.inf, math.inf)
        )
        self.typed = ""
        self._set(min(max(round(value + notches * notch, 12), low), high))

    def _set(self, value: Any) -> bool:
        try:
            self.simulation.set_parameters({self.names[self.row]: value})
        except (TypeError, ValueError) as error:
            self.fault = str(error)
        else:
            self.fault = ""
        return not self.fault

    def draw(self, canvas: Canvas) -> None:
        values, parameters = values_of(self.simulation), self.simulation.parameters
        first = self.row // ROWS * ROWS
        shown, rows = range(first, min(first + ROWS, len(self.names))), []
        for row in shown:
            name = self.names[row]
            coming = f"{self.typed}_" if row == self.row and self.typed else _spelt(parameters.settings[name])
            bounds = (
                "   (from {:g} to {:g})".format(*parameters.ranges[name]) if name in parameters.ranges else ""
            )
            rows.append((name, f"now {_spelt(values[name])}, next {coming}{bounds}"))
        lines = canvas.sheet("Parameters for the next episode", [*rows, *ADVICE], None)
        for row, line in zip(shown, lines, strict=False):
            canvas.buttons.append((line, lambda row=row: self.choose(row)))  # type: ignore[misc]
        canvas.box(lines[self.row - first].inflate(canvas.gap, 0), theme.TEXT, 1)
        canvas.notice(self.fault)


def _spelt(setting: Setting) -> str:
    if isinstance(setting, Uniform):
        return f"{_spelt(setting.low)}..{_spelt(setting.high)}"
    return f"{setting:.4g}" if isinstance(setting, float) else str(int(setting))
