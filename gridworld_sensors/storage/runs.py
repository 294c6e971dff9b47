"""The models and run folders of releases 1.0.0 and 1.1.0, whose format is 1."""

import json
import tomllib
from pathlib import Path
from typing import Any

from gridworld_sensors.policies.builtin import NAMED
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.storage.records import FORMAT, Record


def current_record(model: ModelPolicy) -> Record:
    """A model's record. One of format 1 lacks the team, the opponents and the paths, which its folder has."""
    record = model.record
    if record.get("format", 1) > FORMAT:
        raise ValueError(f"{model} is of format {record['format']}, which needs a later gridworld-sensors")
    if "format" in record or not model.path or model.path.name not in ("model.zip", "best.zip", "rival.zip"):
        return record
    folder = model.path.parent
    settings = json.loads(_text(folder / "settings.json") or "{}")
    if "env" not in record or (settings.get("version"), settings.get("env")) != (1, record["env"]):
        return record
    config = tomllib.loads(_text(folder / "config.toml"))  # 1.0.0 wrote none; its paths are absolute
    keywords = {key: value for key, value in settings["keywords"].items() if key in ("team", "path")}
    if policies := config.get("other") or settings["keywords"].get("policies"):
        keywords["policies"] = {
            side: name if name in NAMED else str((folder if config else Path.cwd()) / name)
            for side, name in policies.items()
        }
    file = config.get("env", "")
    if file.lower().endswith(".toml"):
        keywords["path"] = str(folder / file)
    episodes = config.get("evaluation", settings).get("episodes")
    return record | {
        "keywords": record["keywords"] | keywords,
        "source": {"script": str(folder / file)} if file.lower().endswith(".py") else {},
        "evaluation": {
            "seed": settings["seed"],
            "episodes": episodes,
            "sides": list(settings.get("sides", ())),
        },
    }


def current_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Those of a run's settings.json. Of its final table, 1.0.0 kept the returns alone."""
    if "returns" in settings and "results" not in settings:
        return settings | {"results": {name: {"return": mean} for name, mean in settings["returns"].items()}}
    return settings


def current_config(config: dict[str, Any]) -> dict[str, Any]:
    """A run's whole configuration. In 1.1.0, every buffer had the set encoder, and no key said so."""
    network = config.get("network", {})
    if "activation" in network:
        return config
    is_ppo = config.get("algorithm", {}).get("name", "PPO").endswith("PPO")
    return config | {"network": {"activation": "tanh" if is_ppo else "relu", "set": {}} | network}


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig") if path.is_file() else ""
