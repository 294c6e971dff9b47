"""Reading what `train` and `evaluate` write."""

import csv
import json
import re
from pathlib import Path

import torch
from stable_baselines3.common.save_util import load_from_zip_file

from gridworld_sensors.training import config

DEFAULTS = config.defaults  # before any test shrinks them


def rows(output):
    return re.findall(r"^(?:trained|random|scripted) .*", output, re.MULTILINE)


def settings_of(folder):
    return json.loads(Path(folder, "settings.json").read_text())


def log_of(folder):
    with open(Path(folder, "progress.csv"), newline="") as file:
        return [{key: float(text) for key, text in row.items() if text} for row in csv.DictReader(file)]


def checkpoint_of(folder):
    return torch.load(Path(folder, "checkpoint.pt"))


def weights_of(path):
    return load_from_zip_file(path)[1]["policy"]
