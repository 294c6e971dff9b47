"""The folder that a training run writes."""

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from stable_baselines3 import PPO

from gridworld_sensors.policies.model import MODEL_FILE

MODEL, SETTINGS, CURVE, GIF = FILES = MODEL_FILE, "settings.json", "curve.png", "agent.gif"


def new_folder(name: str) -> Path:
    """Make runs/NAME, or else the first free one of runs/NAME-2, runs/NAME-3 and so on."""
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = Path("runs", name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def chosen_folder(folder: Path, overwrite: bool) -> Path:
    """Make `folder` ready now, so that no training is wasted on a place that cannot take it."""
    earlier = [name for name in FILES if (folder / name).exists()]
    if earlier and not overwrite:
        raise FileExistsError(
            f"{folder} already holds {', '.join(earlier)}. Choose another --out, or add --overwrite."
        )
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"cannot write to {folder}")
    return folder


def save_model(folder: Path, model: PPO) -> None:
    """Write the model whole or not at all, and then clear away what an earlier run said of its own."""
    partial = folder / f"partial-{MODEL}"
    # The schedule is a closure, which another Python could not open. The rest is the last batch.
    model.save(partial, exclude=["lr_schedule", "_last_obs", "_last_original_obs", "_last_episode_starts"])
    partial.replace(folder / MODEL)
    for name in (SETTINGS, CURVE, GIF):
        (folder / name).unlink(missing_ok=True)


def save_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    (folder / SETTINGS).write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


def save_curve(
    folder: Path, title: str, curve: Sequence[tuple[int, float]], levels: Mapping[str, float]
) -> None:
    """The returns during training, against a level line for each policy that was evaluated afterwards."""
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="steps", ylabel="return per episode")
    axes.set_title(title, parse_math=False)
    axes.plot([steps for steps, _ in curve], [mean for _, mean in curve], ".-", label="while training")
    colors = {"trained": "C0", "scripted": "C2", "random": "C7"}
    for name, level in levels.items():
        axes.axhline(level, color=colors[name], linestyle="--", linewidth=1, label=name)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(folder / CURVE, dpi=120)
