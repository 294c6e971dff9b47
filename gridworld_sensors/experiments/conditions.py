"""Evaluating a policy at a point of a sweep, such as a level of noise that it was not trained with."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

from gridworld_sensors.experiments.points import Point, label_of, settings_at
from gridworld_sensors.training.evaluate import SETTINGS, evaluate
from gridworld_sensors.training.evaluation import Table


def evaluate_at(point: Point, arguments: Mapping[str, Any]) -> Table:
    """`arguments` are those of `evaluate`, and the point's values win over them."""
    arguments = dict(arguments)
    for key, value in point.items():
        [(name, given)] = settings_at(key, value, (*SETTINGS, "env", "episodes", "sample")).items()
        arguments[name] = arguments.get(name, {}) | given if isinstance(given, dict) else given
        if name == "keywords":  # which a parameter of the same name would hide
            parameters = arguments.get("parameters", {})
            arguments["parameters"] = {each: parameters[each] for each in parameters if each not in given}
    with warnings.catch_warnings():
        for setting in (key.rpartition(".")[2] for key in point):  # it differs on purpose
            warnings.filterwarnings("ignore", f".* was trained on sensor .* with {re.escape(setting)}=")
        try:
            return evaluate(**arguments)
        except (TypeError, ValueError) as error:
            if not point:
                raise
            raise ValueError(f"with {label_of(point)}: {error}") from error
