"""A run's whole configuration: the defaults, under a --config file, under the command's arguments."""

import contextlib
import functools
import operator
import tomllib
import warnings
from collections.abc import Callable
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import gymnasium as gym

from gridworld_sensors import registration, validation
from gridworld_sensors.policies.builtin import NAMED, each_of
from gridworld_sensors.scene_files.source import Source
from gridworld_sensors.training import schema
from gridworld_sensors.training.setup import ALSO_KEYWORDS, setup_of

Config = dict[str, Any]  # in the form of a --config file

PACKAGES = ("gridworld-sensors", "gymnasium", "numpy", "stable-baselines3", "sb3-contrib", "torch")
NONE = {"none": True}  # stands for a keyword's None, which TOML lacks


def read(path: Path) -> Config:
    """A checked file. The paths in it are taken from its own folder."""
    source = Source(path)
    config = checked(_replaced(source.document, NONE, None), source.at)
    installed = versions()
    for name, version in config.pop("versions", {}).items():
        if installed.get(name, version) != version:
            warnings.warn(f"{path} is from {name} {version}, but this is {installed[name]}", stacklevel=2)
    return _with_paths(config, lambda name: str(path.parent / name))


def checked(document: Any, at: Callable[..., Any] = lambda *_: contextlib.nullcontext()) -> Config:
    """`at(*keys)` blames an error on its place."""
    config = schema.checked(document, at)
    with at("steps"):
        if "steps" in config and "seconds" in config:
            raise ValueError("give either `steps` or `seconds`, not both")
    for index, lesson in enumerate(lessons := config.get("lessons", [])):
        with at("lessons", index):
            if index < len(lessons) - 1 and not lesson.get("until"):
                raise ValueError("every lesson but the last needs an end, such as until = { score = 0.8 }")
            if index == len(lessons) - 1 and "until" in lesson:
                raise ValueError("the last lesson goes on to the end of the run, so it takes no `until`")
    return config


def as_text(config: Config) -> str:
    """A file from which `read` gives the same run, in any working folder."""
    import tomli_w

    whole = with_absolute_paths(config) | {"versions": versions()}
    return tomli_w.dumps({key: _replaced(whole[key], None, NONE) for key in schema.KEYS if key in whole})


def versions() -> dict[str, str]:
    found = {}
    for name in PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def merged(under: Config, over: Config) -> Config:
    """`over` wins, key by key. Its budget replaces either kind, and its keywords whatever has their names."""
    keywords = over.get("keywords", {})
    replaced = [key for key in ALSO_KEYWORDS if key in keywords]
    replaced += ["steps", "seconds"] if "steps" in over or "seconds" in over else []
    under = {key: value for key, value in under.items() if key not in replaced}
    if "parameters" in under:
        under["parameters"] = {
            key: value for key, value in under["parameters"].items() if key not in keywords
        }
    return _merged_tables(under, over)


def _merged_tables(under: Config, over: Config) -> Config:
    """The values of keywords and parameters are replaced whole, even those that are tables."""
    tables = [key for key in over if key in under and isinstance(over[key], dict)]
    merge = {"keywords": operator.or_, "parameters": operator.or_}
    return under | over | {key: merge.get(key, _merged_tables)(under[key], over[key]) for key in tables}


def differences(saved: Config, asked: Config) -> list[str]:
    """The keys of a run's configuration that `asked` would change."""
    saved = with_absolute_paths(saved)
    changed = _merged_tables(saved, with_absolute_paths(asked))
    return [key for key in changed if changed[key] != saved.get(key)]


def defaults() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("defaults.toml").read_text("utf-8"))


def completed(given: Config) -> Config:
    """With a value for everything that it leaves out, stable-baselines3's own defaults included."""
    if "env" not in given:
        raise ValueError(
            "name an environment: as in `train FoodCollector`, or with `env` in the --config file"
        )
    tables = defaults()
    spec = gym.spec(registration.resolve(given["env"])[0])
    task = tables["tasks"].get(spec.name, {}) if spec.namespace == registration.NAMESPACE else {}
    name = functools.reduce(merged, [tables["all"], task, given])["algorithm"]["name"]
    settings = schema.library_defaults(name)
    for key in given.get("algorithm", ()):
        validation.one_of(f"setting of {name}", key, [*schema.OUR_SETTINGS, *settings])
    if not name.endswith("PPO"):
        task = task | {"algorithm": {k: v for k, v in task.get("algorithm", {}).items() if k == "gamma"}}
        task.pop("worlds", None)
    under = [
        {"algorithm": {key: value for key, value in settings.items() if value is not None}},
        tables["all"],
        {"self_play": tables["self_play"], "team": True} if "self_play" in given else {},
        *(layer for family, layer in tables["algorithms"].items() if name.endswith(family)),
    ]
    config: Config = functools.reduce(merged, [*under, task, given])
    if name in ("PPO", "MaskablePPO"):
        suited = [tables[kind] for kind in setup_of(config).kinds()]
        config = functools.reduce(merged, [*under, *suited, task, given])
    if "continuous" not in given and not registration.is_task(spec.id):
        config.pop("continuous", None)  # SAC's default, which is a keyword of tasks alone
    if "memory" in given.get("network", ()) and name != "RecurrentPPO":
        raise ValueError(f"{name} has no memory for network.memory to size. Add --recurrent.")
    if isinstance(config["algorithm"].get("ent_coef"), str) and name != "SAC":
        raise ValueError(f"algorithm.ent_coef must be a number for {name}: only SAC tunes it")
    if "worlds" not in given:
        config["worlds"] = setup_of(config).fitting_worlds(config["worlds"])
    return config


def _with_paths(config: Config, place: Callable[[str], str]) -> Config:
    config = dict(config)
    if Path(config.get("env", "")).suffix.lower() in (".toml", ".py"):
        config["env"] = place(config["env"])
    if "other" in config:
        config["other"] = {
            side: each_of(given, lambda policy: policy if policy in NAMED else place(policy))
            for side, given in config["other"].items()
        }
    return config


def with_absolute_paths(config: Config) -> Config:
    return _with_paths(config, lambda name: str(Path(name).resolve()))


def _replaced(value: Any, old: Any, new: Any) -> Any:
    if value == old:
        return new
    if isinstance(value, dict):
        return {key: _replaced(each, old, new) for key, each in value.items()}
    return [_replaced(each, old, new) for each in value] if isinstance(value, list) else value
