"""The tables that a run ends with, which `evaluate` prints again from the same record."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gridworld_sensors.policies.builtin import as_policy
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.storage.runs import current_record
from gridworld_sensors.training import evaluation
from gridworld_sensors.training.setup import setup_of
from gridworld_sensors.world.sides import Side


def evaluate(policy: Any, config: Mapping[str, Any]) -> dict[str, evaluation.Summary]:
    """A policy beside random and scripted play, under the heading of each table.

    `config` has keys of a --config file, which replace what a model recorded. The folder of a run with
    self-play gives a table for each side, unless `config` says who plays. Otherwise there is one, under "".
    """
    model = chosen(policy, config)
    record = current_record(model) if isinstance(model, ModelPolicy) else {}
    ended = record.get("evaluation", {})
    episodes = config.get("evaluation", {}).get("episodes") or ended.get("episodes") or evaluation.EPISODES
    setup, seed = setup_of(config, model), config.get("seed", ended.get("seed", 0))
    contests = {"": (model, setup)}
    is_run = (
        isinstance(policy, str | os.PathLike) and Path(policy).is_dir() and record.get("env") == setup.env_id
    )
    if is_run and ended.get("sides") and not {"player", "other"} & {*config, *config.get("keywords", ())}:
        models: dict[str, Any] = {side: chosen(policy, {"player": side}) for side in ended["sides"]}
        contests = {
            f"{each.path.name} as {side}": (each, setup_of({**config, "player": side}, each))
            for side, each in models.items()
        }
    return {
        heading: evaluation.summary(
            evaluation.contest(
                setup, {"trained": each} if isinstance(each, ModelPolicy) else {}, episodes, seed
            )
        )
        for heading, (each, setup) in contests.items()
    }


def chosen(policy: Any, config: Mapping[str, Any]) -> Any:
    """The policy, which for the folder of a run is the model of the player that `config` names."""
    player = config.get("player") or config.get("keywords", {}).get("player")
    return as_policy(policy, player and Side.parse(player).behaviour)


def as_text(tables: Mapping[str, evaluation.Summary]) -> str:
    return "\n\n".join(
        (f"{heading}:\n" if heading else "") + evaluation.table(rows) for heading, rows in tables.items()
    )
