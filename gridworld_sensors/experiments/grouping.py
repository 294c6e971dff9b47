"""Finding finished runs, and sorting them into groups that differ in nothing but the seed."""

import os
import tomllib
import warnings
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gridworld_sensors.experiments.points import Point, text_of
from gridworld_sensors.policies.model import SCENE_KEYWORDS
from gridworld_sensors.registration import SCENE_ID
from gridworld_sensors.training import folder
from gridworld_sensors.training.given import dotted
from gridworld_sensors.training.run import Run
from gridworld_sensors.training.setup import ALSO_KEYWORDS, OPEN_TABLES

IGNORED = "env", "seed", "device", "evaluation.episodes"  # none changes what is estimated
EMPTY: list[Any] = [(table, {}) for table in OPEN_TABLES]  # which say nothing
SENSOR = "sensor "  # starts the key of each setting of a sensor
DEFAULT = "default"  # for a setting that a run does not have


def finished_runs(places: Iterable[str | os.PathLike]) -> list[Run]:
    """Those in some folders, at any depth. The others are named in a warning."""
    found: dict[Path, Run] = {}
    for place in map(Path, places):
        if not place.is_dir():
            raise FileNotFoundError(f"there is no folder {place}")
        files = (file for name in (folder.MODEL, folder.ERROR) for file in place.rglob(name))
        found |= {path.resolve(): Run(path) for path in sorted({file.parent for file in files})}
    runs: list[Run] = []
    left: list[str] = []
    for run in found.values():
        if run.is_finished:
            runs.append(run)
        else:
            left.append(str(run.folder))
    if not runs:
        raise ValueError(f"there is no finished run to compare{', only unfinished ones' if found else ''}")
    if left:
        names = ", ".join(left[:5]) + (f" and {len(left) - 5} more" if len(left) > 5 else "")
        warnings.warn(f"these runs failed or are not finished, and are left out: {names}", stacklevel=3)
    return runs


def game_of(run: Run) -> str:
    """The name of its scene file or script, since a copy of a script keeps its id; or else the id."""
    settings, named = run.settings, Path(_config(run).get("env", ""))
    if settings["env"] == SCENE_ID:
        return Path(settings["keywords"].get("path", "")).name
    return named.name if named.suffix.lower() == ".py" else settings["env"]


def _config(run: Run) -> dict[str, Any]:
    path = run.folder / folder.CONFIG
    return tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}


def grouped(runs: Sequence[Run]) -> tuple[list[tuple[Point, list[Run]]], list[str]]:
    """Each group in order, under the settings that tell it apart; and the defaults that differ with those."""
    if len(games := sorted(set(map(game_of, runs)))) > 1:
        raise ValueError(f"these runs are of different games: {', '.join(games)}. Compare each by itself.")
    groups: dict[frozenset[tuple[str, str]], tuple[Point, dict[int, Run]]] = {}
    chosen: set[str] = set()
    for run in runs:
        (settings, own), seed = _settings(run), run.settings["seed"]
        chosen |= own
        identity = frozenset((key, text_of(value)) for key, value in settings.items())
        if (twin := groups.setdefault(identity, (settings, {}))[1].setdefault(seed, run)) is not run:
            raise ValueError(
                f"{twin.folder} and {run.folder} have the same settings and the same seed, so they are not "
                "two trials. Leave one out."
            )
    every = [settings for settings, _ in groups.values()]
    keys = [key for key in _differing(every) if key in chosen]
    alike: dict[str, list[Point]] = {}
    for settings in every:
        alike.setdefault(text_of([settings.get(key) for key in keys]), []).append(settings)
    keys += dict.fromkeys(key for some in alike.values() for key in _differing(some))  # as if a default moved
    names = {key: key if (short := key.removeprefix("keywords.")) in keys else short for key in keys}
    labelled = [
        ({names[key]: settings.get(key, DEFAULT) for key in keys}, [seeds[seed] for seed in sorted(seeds)])
        for settings, seeds in groups.values()
    ]
    labelled.sort(key=lambda group: [_rank(value) for value in group[0].values()])
    return labelled, [key for key in _differing(every) if key not in keys and not key.startswith(SENSOR)]


def _settings(run: Run) -> tuple[Point, set[str]]:
    """All that is known of it, by dotted keys; and those of the keys that somebody chose."""
    stored = run.settings
    if config := _config(run):
        recorded = {key: value for key, value in stored["keywords"].items() if key not in ALSO_KEYWORDS}
        recorded.pop("policies", None)
    else:
        config = {"algorithm": stored.get("ppo", {}), **stored.get("budget", {})}
        recorded = stored["keywords"]
    version = config.pop("versions", {}).get("gridworld-sensors")
    own, ignored = dotted({"keywords": recorded}), list(IGNORED)
    own |= {"version": version} if version else {}
    if stored["env"] == SCENE_ID or "map_text" in recorded:  # a scene is its text, wherever its file was
        ignored += [f"keywords.{key}" for key in SCENE_KEYWORDS]
        if "text" in recorded:
            texts = text_of([recorded["text"], recorded.get("map_text")])
            own["scene"] = f"#{zlib.crc32(texts.encode()):08x}"
    sensors = {each["name"]: each for each in stored.get("sensors") or () if isinstance(each, Mapping)}
    config = dotted(config)
    settings = config | own | dotted(sensors, SENSOR)
    kept = {key: value for key, value in settings.items() if key not in ignored and (key, value) not in EMPTY}
    return kept, {*own, *(stored.get("given") or config)}


def _differing(every: Sequence[Point]) -> list[str]:
    keys = dict.fromkeys(key for settings in every for key in settings)
    return [key for key in keys if len({text_of(settings.get(key, DEFAULT)) for settings in every}) > 1]


def _rank(value: Any) -> tuple[bool, Any]:
    """Numbers by size, and then the rest by their text."""
    return (False, value) if isinstance(value, int | float) else (True, text_of(value))
