"""A scene file's outline: its format, its top-level keys, and what every table and list in it must be."""

from collections.abc import Collection, Sequence
from typing import Any

from gridworld_sensors import validation
from gridworld_sensors.scene_files.source import Place, Source

FORMAT = 1
SCENE_KEYS = ("size", "walls", "dt", "substeps", "max_speed")  # which go to the Scene as they are
_TOP = (
    "format",
    "max_episode_steps",
    "step_reward",
    *SCENE_KEYS,
    "map",
    "map_file",
    "legend",
    "tile_size",
    "bodies",
    "sensors",
    "touch",
)


def check_format(source: Source) -> None:
    with source.at("format"):
        if "format" not in source.document:
            raise ValueError(f"a scene file must state its format. Start it with `format = {FORMAT}`.")
        version = validation.whole("format", source.document["format"], 2**63)
        if version > FORMAT:
            raise ValueError(
                f"the file has format {version}, and this release reads up to format {FORMAT}. "
                "Upgrade gridworld-sensors."
            )
    known_table(source, (), source.document, "key", _TOP)


def known_table(
    source: Source, place: Place, table: Any, what: str, known: Collection[str]
) -> dict[str, Any]:
    """A table, all of whose keys are known."""
    with source.at(*place):
        if not isinstance(table, dict):
            raise TypeError(f"`{place[-1]}` must be a table, {{ key = value }}, not {table!r}")
    for key in table:
        with source.at(*place, key):
            if key not in known and key in _TOP and key != "size":
                raise ValueError(f"`{key}` belongs at the top of the file, above every [table]")
            validation.one_of(what, key, known)
    return table


def entries_of(source: Source, key: str, default: Sequence[Any]) -> Sequence[Any]:
    entries = source.document.get(key, default)
    with source.at(key):
        if not isinstance(entries, list) or (key in source.document and not entries):
            raise TypeError(f"`{key}` must list at least one entry. Start each with [[{key}]].")
    return entries
