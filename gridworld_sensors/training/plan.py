"""All that a run needs in order to start, or to go on, with every file read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from gridworld_sensors import registration
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.storage.runs import current_config
from gridworld_sensors.training import config as configs
from gridworld_sensors.training import folder
from gridworld_sensors.training.config import Config
from gridworld_sensors.training.given import dotted
from gridworld_sensors.training.setup import Setup, setup_of

RESUMABLE = {"seconds", "steps", "device", "evaluation"}  # what a run may change as it goes on


@dataclass(frozen=True)
class Plan:
    """A whole configuration, its environment as read from disk, and the dotted keys that were `given`."""

    config: Config
    setup: Setup
    given: list[str]

    @classmethod
    def of(cls, given: Config) -> Self:
        """With the defaults where `given` is silent."""
        config = configs.completed(given)
        return cls(config, setup_of(config), list(dotted(given)))

    @classmethod
    def resumed(cls, out: Path, given: Config) -> Self:
        """`given` may repeat what the run was first given, but not ask for another run."""
        if not (out / folder.CHECKPOINT).is_file():
            raise FileNotFoundError(f"there is no run to resume in {out}: it has no {folder.CHECKPOINT}")
        saved = current_config(configs.read(out / folder.CONFIG))
        if changed := configs.differences(saved, {key: given[key] for key in given.keys() - RESUMABLE}):
            raise ValueError(
                f"--resume goes on with the run as it was, and cannot change its {', '.join(changed)}. "
                "It takes a new --seconds, --steps, --device or --episodes."
            )
        config = configs.merged(saved, {key: given[key] for key in given.keys() & RESUMABLE})
        # The model has the scene and the opponents as they were. Its parameters are those of its evaluation.
        model = ModelPolicy(out) if (out / folder.MODEL).is_file() else None
        if model and model.record.get("env") == config["env"]:
            registration.register_from(config["env"], model.record.get("source", {}))
        setup = setup_of(config | {"other": {}} if model else config, model)
        if model and (out / folder.RIVAL).is_file():
            both = (model, ModelPolicy(out / folder.RIVAL))
            setup = setup.with_keywords(sensors={each.behaviour: each.sensors for each in both})
        keys = (model.record if model else {}).get("given") or dotted(saved)
        setup = replace(setup, parameters=config.get("parameters", {}))
        return cls(config, setup, list(dict.fromkeys([*keys, *dotted(given)])))
