"""The panels of a comparison. No label is read as mathematics, since users chose them."""

import itertools
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors.experiments.intervals import Estimate
from gridworld_sensors.experiments.tables import printable

# Okabe and Ito's, which stay apart for readers with any kind of colour blindness.
COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
DASHES, MARKERS = ("-", "--", "-.", ":"), "os^Dv"  # and these do in grey
FONT_SIZE = 9  # points
LABEL_WIDTH = 30  # letters in a line


class Line(NamedTuple):
    label: str
    x: Sequence[Any]
    y: Estimate  # of lists


def _styles() -> Iterator[tuple[str, str, str]]:
    return zip(itertools.cycle(COLOURS), itertools.cycle(DASHES), itertools.cycle(MARKERS))


def lines(axes: Any, shown: Sequence[Line], title: str, x: str, y: str, marked: bool) -> None:
    """Each mean, in the band of its interval. `title` heads the legend."""
    handles = []
    for line, (colour, dashes, marker) in zip(shown, _styles(), strict=False):
        marker = marker if marked or len(line.x) == 1 else ""
        handles += axes.plot(line.x, line.y.value, color=colour, ls=dashes, lw=1.3, marker=marker, ms=4)
        if line.y.low is not None:
            axes.fill_between(line.x, line.y.low, line.y.high, color=colour, alpha=0.18, lw=0)
    if len(shown) > 1:
        legend = axes.legend(handles, ["?"] * len(shown), frameon=False, fontsize=FONT_SIZE - 1)
        for text, line in zip(legend.get_texts(), shown, strict=True):  # it would skip one such as "_a"
            text.set(text=_wrapped(line.label), parse_math=False)
        legend.set_title(_wrapped(title), {"size": FONT_SIZE - 1})
        legend.get_title().set_parse_math(False)
    _finish(axes, x, y)


def dots(axes: Any, rows: Sequence[tuple[str, Sequence[float], Estimate]], x: str) -> None:
    """A row for each group, with its mean and interval above a dot for each seed."""
    for row, ((_, values, mean), (colour, _, marker)) in enumerate(zip(rows, _styles(), strict=False)):
        axes.plot(values, np.full(len(values), row + 0.2), ".", color=colour, alpha=0.5, ms=5, mew=0)
        half = None if mean.low is None else mean.high - mean.value
        axes.errorbar(mean.value, row, xerr=half, color=colour, marker=marker, ms=4, lw=1.3, capsize=2.5)
    axes.set_yticks(range(len(rows)), [_wrapped(label) for label, *_ in rows], parse_math=False)
    axes.set_ylim(len(rows) - 0.4, -0.5)
    _finish(axes, x, "")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")


def _finish(axes: Any, x: str, y: str) -> None:
    axes.set_xlabel(printable(x), parse_math=False, size=FONT_SIZE)
    axes.set_ylabel(printable(y), parse_math=False, size=FONT_SIZE)
    axes.tick_params(labelsize=FONT_SIZE - 1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92", lw=0.6)
    axes.set_axisbelow(True)


def _wrapped(label: str) -> str:
    return textwrap.fill(printable(label), LABEL_WIDTH, max_lines=3, placeholder="...")
