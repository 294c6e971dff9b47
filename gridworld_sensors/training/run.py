"""`gs.Run`, which reads the folder of a training run."""

import csv
import functools
import json
import os
from pathlib import Path
from typing import Any

from gridworld_sensors.storage.runs import current_settings
from gridworld_sensors.training import folder
from gridworld_sensors.training.evaluation import Table


class Run(os.PathLike):
    """The `folder` of a training run. It stands for that path wherever one is taken, as a policy too.

    Attributes:
        folder: Its path.
    """

    def __init__(self, folder: str | os.PathLike) -> None:
        self.folder = Path(folder)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @functools.cached_property
    def model(self) -> Any:
        """The last model, as stable-baselines3 loads it, on the CPU."""
        from gridworld_sensors.training.schema import algorithm_class

        algorithm = algorithm_class(self.settings.get("algorithm", "PPO"))
        return algorithm.load(self.folder / folder.MODEL, device="cpu")

    @property
    def progress(self) -> list[dict[str, float]]:
        """The rows of progress.csv, each without its empty cells."""
        if not (path := self.folder / folder.LOG).exists():
            return []
        with open(path, newline="", encoding="utf-8-sig") as file:
            return [
                {key: int(text) if text.isdecimal() else float(text) for key, text in row.items() if text}
                for row in csv.DictReader(file)
            ]

    @property
    def results(self) -> Table:
        """The final table, without its episodes. It is empty if the run has not been evaluated."""
        settings = self.settings
        sides = {side: Table(rows, heading=f"as {side}") for side, rows in settings.get("sides", {}).items()}
        return Table(settings.get("results", {}), sides=sides)

    @property
    def settings(self) -> dict[str, Any]:
        """What settings.json holds."""
        path = self.folder / folder.SETTINGS
        try:
            return current_settings(json.loads(path.read_text("utf-8-sig")))
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error}") from error

    @property
    def is_finished(self) -> bool:
        """Whether it has spent its whole budget, and been evaluated."""
        settings = self.settings if (self.folder / folder.SETTINGS).is_file() else {}
        return "results" in settings and not settings.get("interrupted")
