"""Groups of runs and their estimates, as a table or a figure."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.experiments import figures, intervals, tables
from gridworld_sensors.experiments.intervals import Estimate
from gridworld_sensors.experiments.points import Point, text_of
from gridworld_sensors.files import replacing, require_folder
from gridworld_sensors.training.folder import save_text
from gridworld_sensors.training.run import Run

TABLES, FIGURES = (".csv", ".md", ".tex"), (".png", ".pdf", ".svg")
AXES = "steps", "seconds"
WIDTH = 6.5  # inches, the text of a page


@dataclass
class Group:
    settings: Point
    values: list[float]
    runs: list[Run] = field(default_factory=list)

    @property
    def mean(self) -> Estimate:
        return intervals.mean(self.values)

    @property
    def iqm(self) -> Estimate:
        return intervals.interquartile_mean(self.values)


class Comparison:
    """What `compare` found. It prints as a table.

    Attributes:
        measure: The column of the runs' tables that is compared.
        groups: One for each row. It has the `settings` that set it apart, its `runs`, and their `values`,
            in the order of their seeds. Its `mean` and `iqm` each have a `value`, and the `low` and `high`
            ends of a 95% confidence interval, which are None for one seed. Replace the `settings` to
            give the rows names of your own.
    """

    def __init__(
        self,
        groups: list[Group],
        measure: str,
        axis: str = "steps",
        swept: str | None = None,
        defaults: Sequence[str] = (),
    ) -> None:
        self.groups, self.measure = groups, measure
        self._axis, self._swept, self._defaults = axis, swept, defaults

    @property
    def _keys(self) -> list[str]:
        return list(self.groups[0].settings)

    def __repr__(self) -> str:
        note = tables.printable(f"The rows also differ in these defaults: {', '.join(self._defaults)}.")
        return tables.as_text(self._rows(), len(self._keys)) + (f"\n{note}" if self._defaults else "")

    def save(self, path: str | os.PathLike) -> None:
        """Write to `path` the table as .csv, .md or .tex, or the figure as .png, .pdf or .svg."""
        path, labels = Path(path), len(self._keys)
        if (kind := kind_of(path)) == ".csv":
            save_text(path, tables.as_csv(self._numbers()))
        elif kind in TABLES:
            save_text(path, (tables.as_markdown if kind == ".md" else tables.as_latex)(self._rows(), labels))
        else:
            import matplotlib

            # Journals refuse Type 3 fonts, which are the default.
            with matplotlib.rc_context({"pdf.fonttype": 42}), replacing(path) as partial:
                self.figure().savefig(partial, dpi=300)

    def figure(self) -> Any:
        """A matplotlib Figure of `plot`. Unless a sweep was evaluated, the final values stand beside it."""
        from matplotlib.figure import Figure

        if self._swept:
            figure = Figure(figsize=(WIDTH / 2, 2.6), layout="constrained")
            self.plot(figure.subplots())
            return figure
        figure = Figure(figsize=(WIDTH, min(max(2.6, 0.3 * len(self.groups)), 30)), layout="constrained")
        curves, finals = figure.subplots(1, 2, width_ratios=(3, 2))
        self.plot(curves)
        rows = [(_label(group, self._keys), group.values, group.mean) for group in self.groups]
        figures.dots(finals, rows, f"{self.measure} after training")
        return figure

    def plot(self, axes: Any) -> None:
        """Draw the means and their intervals on matplotlib `axes`: along training, or along a swept key."""
        if self._swept:
            self._plot_sweep(axes, self._swept)
            return
        from matplotlib.ticker import EngFormatter

        logs = [[run.progress for run in group.runs] for group in self.groups]
        is_logged = any(self.measure in row for each in logs for log in each for row in log)
        key, shown = self.measure if is_logged else "aim", []
        for group, each in zip(self.groups, logs, strict=True):
            curves = [np.array([(row[self._axis], row[key]) for row in log if key in row]) for log in each]
            grid, values = intervals.aligned(curves)
            shown.append(figures.Line(_label(group, self._keys), grid.tolist(), intervals.mean(values)))
        figures.lines(axes, shown, ", ".join(self._keys), self._axis, f"{key} in training", marked=False)
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))

    def _plot_sweep(self, axes: Any, swept: str) -> None:
        keys = [key for key in self._keys if key != swept]
        values = {text_of(group.settings[swept]): group.settings[swept] for group in self.groups}
        if not all(type(value) in (int, float) for value in values.values()):
            values = {text: place for place, text in enumerate(values)}
            axes.set_xticks(range(len(values)), map(tables.printable, values), parse_math=False)
        series: dict[tuple[str, ...], list[Group]] = {}
        for group in sorted(self.groups, key=lambda group: values[text_of(group.settings[swept])]):
            series.setdefault(tuple(text_of(group.settings[key]) for key in keys), []).append(group)
        shown = [
            figures.Line(
                ", ".join(label),
                [values[text_of(group.settings[swept])] for group in groups],
                intervals.mean(np.transpose([group.values for group in groups])),
            )
            for label, groups in series.items()
        ]
        figures.lines(axes, shown, ", ".join(keys), swept, self.measure, marked=True)

    def _rows(self) -> list[list[str]]:
        """For a reader. A value has two decimals, or as many as give the largest two digits."""
        largest = max(abs(value) for group in self.groups for value in group.values)
        digits = max(2, 1 - math.floor(math.log10(largest))) if largest > 1e-9 else 2

        def cells(estimate: Estimate) -> tuple[str, str]:
            value, low, high = ("" if each is None else f"{each:z.{digits}f}" for each in estimate)
            return value, "-" if not low else f"({low}, {high})"

        rows = [[*self._keys, "seeds", f"mean {self.measure}", "95% CI", "IQM", "95% CI"]]
        for group in self.groups:
            labels = map(text_of, group.settings.values())
            rows.append([*labels, str(len(group.values)), *cells(group.mean), *cells(group.iqm)])
        return rows

    def _numbers(self) -> list[list[Any]]:
        """For a program."""
        ends = [name + end for name in ("mean", "iqm") for end in ("", "_low", "_high")]
        rows: list[list[Any]] = [[*self._keys, "measure", "seeds", *ends]]
        for group in self.groups:
            labels = [
                each if type(each) in (int, float) else text_of(each) for each in group.settings.values()
            ]
            rows.append([*labels, self.measure, len(group.values), *group.mean, *group.iqm])
        return rows


def kind_of(path: Path) -> str:
    """The suffix of a file that `save` can write."""
    require_folder(path)
    return validation.one_of("kind of file", path.suffix.lower(), TABLES + FIGURES)


def measure_of(rows: Sequence[dict[str, Any]], asked: str | None) -> str:
    """The score if every row has one, and otherwise the aim; or the one that is asked for."""
    known = [key for key in rows[0] if all(row.get(key) is not None for row in rows)]
    if asked is None:
        return next(key for key in ("score", "aim", "return") if key in known)
    if asked not in known and any(asked in row for row in rows):
        raise ValueError(f"some runs have no {asked}, and the mean of the others would mislead")
    return validation.one_of("measure", asked, known)


def _label(group: Group, keys: Sequence[str]) -> str:
    return ", ".join(text_of(group.settings[key]) for key in keys)
