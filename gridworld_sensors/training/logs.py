"""A run's log, which is a row of numbers every so often, as a CSV file, TensorBoard events and a picture."""

import contextlib
import csv
import io
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from gridworld_sensors import validation
from gridworld_sensors.files import replacing
from gridworld_sensors.training import folder

Log = Sequence[Mapping[str, float]]

FIRST_COLUMNS = ("steps", "seconds", "episodes", "aim", "return")


@contextlib.contextmanager
def dispensable(path: Path) -> Iterator[None]:
    """Around the writing of a file that is not worth a run. Windows refuses one that is open elsewhere."""
    try:
        yield
    except OSError as error:
        warnings.warn(
            f"{path} is not up to date, and the run goes on: {error.strerror or error}", stacklevel=1
        )


def progress_bar(total: float, done: float, **options: Any) -> tqdm:
    """It is seldom redrawn into a file, which keeps every redrawing."""
    seconds = 0.5 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10
    return tqdm(total=total, initial=done, mininterval=seconds, miniters=0, smoothing=0, **options)


def clear(paths: Iterable[Path]) -> None:
    """Remove an earlier run's files."""
    for path in paths:
        with dispensable(path):
            path.unlink(missing_ok=True)


def save_csv(path: Path, log: Log) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*FIRST_COLUMNS, *(key for row in log for key in row)])))
    writer.writeheader()
    writer.writerows(log)
    with dispensable(path):
        folder.save_text(path, text.getvalue())


class Events:
    """Starts from the log's first row, in place of earlier events, so a resumed run has no gap or overlap."""

    def __init__(self, out: Path) -> None:
        self.written, self.writer, self.path = 0, None, out / f"events.out.tfevents.*{folder.EVENTS}"
        clear(out.glob(self.path.name))
        try:
            validation.require_extra("train", "tensorboard")
        except ModuleNotFoundError as error:
            print(f"There will be no TensorBoard events: {error}")
            return
        from torch.utils.tensorboard import SummaryWriter

        with dispensable(self.path):
            self.writer = SummaryWriter(str(out), filename_suffix=folder.EVENTS)

    def write(self, log: Log) -> None:
        with dispensable(self.path):
            if self.writer:
                for row in log[self.written :]:
                    for key in row.keys() - {"steps"}:
                        self.writer.add_scalar(key, row[key], row["steps"])
                    self.written += 1
                self.writer.flush()

    def close(self) -> None:
        with dispensable(self.path):
            if self.writer:
                self.writer.close()


def save_curve(path: Path, title: str, log: Log, levels: Mapping[str, float]) -> None:
    """The aim during training, against a level line for each policy that was evaluated afterwards."""
    from matplotlib.figure import Figure  # it takes a third of a second, so the table is printed first
    from matplotlib.ticker import EngFormatter

    more = [key for key in ("success", "elo", "lesson") if len({row[key] for row in log if key in row}) > 1]
    figure = Figure(figsize=(6.4, 3.6 + 1.4 * len(more)), layout="constrained")
    panels: Any = figure.subplots(
        1 + len(more), sharex=True, squeeze=False, height_ratios=[2] + [1] * len(more)
    )
    for axes, key in zip(panels[:, 0], ["aim", *more], strict=True):
        rows = [row for row in log if key in row]
        style = {"label": "while training", "marker": "." if len(rows) < 50 else ""} if key == "aim" else {}
        axes.plot([row["steps"] for row in rows], [row[key] for row in rows], linewidth=1, **style)
        axes.set_ylabel({"aim": "aim per episode", "elo": "Elo"}.get(key, key))
        axes.spines[["top", "right"]].set_visible(False)
    colors = {"trained": "C0", "scripted": "C2", "random": "C7"}
    for name, level in levels.items():
        panels[0, 0].axhline(level, color=colors[name], linestyle="--", linewidth=1, label=name)
    panels[0, 0].set_title(title, parse_math=False)
    axes.set(xlabel="steps", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.legend(loc="outside right center", frameon=False)
    with dispensable(path), replacing(path) as partial:
        figure.savefig(partial, dpi=120)
