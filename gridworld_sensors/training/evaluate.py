"""`gs.evaluate`: the table that a run ends with, for any policy."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.policies.builtin import NAMED, as_policy
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.model_files import MODEL
from gridworld_sensors.policies.policy import Policy
from gridworld_sensors.storage.runs import current_record
from gridworld_sensors.training import evaluation
from gridworld_sensors.training.evaluation import Table
from gridworld_sensors.training.given import env_name
from gridworld_sensors.training.setup import ALSO_KEYWORDS, OPEN_TABLES, setup_of
from gridworld_sensors.world.sides import Side

SETTINGS = "seed", *ALSO_KEYWORDS, *OPEN_TABLES  # of a configuration, those that count


def evaluate(
    env: Any = None, policy: Any = None, *, episodes: int | None = None, sample: bool = False, **settings: Any
) -> Table:
    """Play a policy beside random and scripted play, on seeds that no training uses.

    Args:
        env: As for `train`. A run, or the path of one or of a model, stands for its own environment and
            is the policy.
        policy: A model or its path, a run, a `Policy`, or a function of a batch of observations. Its row
            is "trained".
        episodes: For each row. By default they are as many as the run ended with, or 100.
        sample: Whether a model samples its actions, in place of taking the likeliest.
        **settings: `seed`, `sensors`, `continuous`, `player`, `team`, `other`, `keywords` and `parameters`,
            as in a configuration file. They replace what a model remembers.
    """
    config = {key: value for key, value in settings.items() if value is not None}
    for key, value in config.items():
        validation.one_of("setting of an evaluation", key, SETTINGS)
        if key in OPEN_TABLES and not isinstance(value, Mapping):
            raise TypeError(f"{key} must be a dict by name, not {value!r}")
    if policy is None and is_model(env):
        policy = env
    elif env is not None:
        config["env"] = env_name(env)
    model = policy_for("scripted" if policy is None else policy, config)
    record = current_record(model) if isinstance(model, ModelPolicy) else {}
    ended = record.get("evaluation", {})
    episodes = (ended.get("episodes") or evaluation.EPISODES) if episodes is None else episodes
    episodes = validation.whole("episodes", episodes, 2**31 - 1)
    seed = validation.seed(config.get("seed", ended.get("seed", 0)))
    if not isinstance(model, (ModelPolicy, *NAMED.values())):  # it may ask for spaces of its own
        config = {"continuous": model.continuous} | config
        config = ({"sensors": list(model.sensors)} if model.sensors else {}) | config
    setup = setup_of(config, model)
    contests = {"": (model, setup)}
    is_run = (
        isinstance(policy, str | os.PathLike) and Path(policy).is_dir() and record.get("env") == setup.env_id
    )
    if is_run and ended.get("sides") and not {"player", "other"} & {*config, *config.get("keywords", ())}:
        models = {side: policy_for(policy, {"player": side}) for side in ended["sides"]}
        contests = {side: (each, setup_of({**config, "player": side}, each)) for side, each in models.items()}
    tables = {}
    for side, (each, setup) in contests.items():
        heading = side and f"{each.path.name} as {side}"
        policies = {} if type(each) in NAMED.values() else {"trained": each}
        if validation.flag("sample", sample):
            policies = {"trained": _sampling(each)}
        played = evaluation.contest(setup, policies, episodes, seed)
        tables[side] = Table(evaluation.summary(played), played, heading)
    first = next(iter(tables.values()))
    return first if "" in tables else Table(first, first.episodes, sides=tables)


def is_model(given: Any) -> bool:
    """Whether it is a model, or the path of one or of a run, as against an environment."""
    if isinstance(given, str | os.PathLike):
        return Path(given).suffix == ".zip" or Path(given, MODEL).is_file()
    return isinstance(given, ModelPolicy) or (hasattr(given, "predict") and not isinstance(given, type))


def policy_for(policy: Any, config: Mapping[str, Any]) -> Any:
    """The policy, which for the folder of a run is the model of the player that `config` names."""
    player = config.get("player") or config.get("keywords", {}).get("player")
    return as_policy(policy, player and Side.parse(player).behaviour)


def _sampling(model: Policy) -> Policy:
    if not isinstance(model, ModelPolicy):
        raise ValueError("only a model can sample its actions, and this policy is none")
    if not any(hasattr(part, "action_dist") for part in model.network.modules()):
        raise ValueError(f"{model} has a value for each action, and no distribution to sample from")
    model = copy.copy(model)
    model.sample = True
    return model
