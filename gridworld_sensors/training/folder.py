"""The folder that a training run writes. One process holds it at a time, and each file is replaced whole."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gridworld_sensors.files import PARTIAL, replacing
from gridworld_sensors.policies.model_files import MODEL, RIVAL

BEST, CHECKPOINT = "best.zip", "checkpoint.pt"
CONFIG, SETTINGS, LOG, CURVE, GIF = "config.toml", "settings.json", "progress.csv", "curve.png", "agent.gif"
FILES = MODEL, BEST, RIVAL, CHECKPOINT, CONFIG, SETTINGS, LOG, CURVE, GIF
EVENTS = ".gridworld-sensors"  # ends the name of a TensorBoard file that a run wrote
LOCK = ".lock"
ERROR = "error.txt"  # the traceback of a sweep's run that failed
CHECKPOINT_FORMAT = 1


def new_folder(name: str) -> Path:
    """Make runs/NAME, or else the first free one of runs/NAME-2, runs/NAME-3 and so on."""
    Path("runs").mkdir(exist_ok=True)
    folder, number = Path("runs", name), 1
    while True:
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            return folder
        number += 1
        folder = Path("runs", f"{name}-{number}")


@contextlib.contextmanager
def held(folder: Path) -> Iterator[None]:
    """Keep other runs out. The lock is the operating system's, so it dies with the process."""
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"cannot write to {folder}")
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise FileExistsError(
            f"another run is training in {folder}. Stop it, or choose another --out."
        ) from None
    with lock:
        for leftover in folder.glob(f"{PARTIAL}*"):  # of a run that was killed as it wrote
            leftover.unlink()
        yield


def require_no_run(folder: Path) -> None:
    if earlier := [name for name in FILES if (folder / name).exists()]:
        resume = f" To go on with that run, use --resume {folder}." if CHECKPOINT in earlier else ""
        raise FileExistsError(
            f"{folder} already holds {', '.join(earlier)}. Choose another --out, or add --overwrite.{resume}"
        )


def save_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def save_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    save_text(folder / SETTINGS, json.dumps(settings, indent=2, default=str) + "\n")


def save_checkpoint(folder: Path, state: Mapping[str, Any]) -> None:
    import torch

    with replacing(folder / CHECKPOINT) as partial, open(partial, "wb") as file:
        torch.save({"format": CHECKPOINT_FORMAT, **state}, file)


def load_checkpoint(folder: Path) -> dict[str, Any]:
    import torch

    path = folder / CHECKPOINT
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        found = state["format"]
    except Exception as error:  # reading a damaged file can raise anything
        raise ValueError(
            f"cannot open {path} as a checkpoint: it is damaged, or is another kind of file"
        ) from error
    if found != CHECKPOINT_FORMAT:
        raise ValueError(f"{path} is of format {found}, which needs a later gridworld-sensors")
    return state
