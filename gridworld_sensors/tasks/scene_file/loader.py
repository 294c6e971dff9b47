"""From a scene file's tables to a Scene, sensors and rules."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.sensors.choosing import KINDS, choose
from gridworld_sensors.sensors.rig import Rig
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.tasks.scene_file.source import Place, Source
from gridworld_sensors.tasks.scene_file.tilemap import FLOOR, WALL, TileMap
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Box, Circle, Polygon, Segment, Shape
from gridworld_sensors.world.world import World

FORMAT = 1
SHAPES: dict[str, Any] = {
    "agent": Agent,
    "box": Box,
    "circle": Circle,
    "polygon": Polygon,
    "segment": Segment,
}
_OF_SCENE = ("size", "walls", "dt", "substeps", "max_speed")
_TOP = (
    "format",
    "max_episode_steps",
    "step_reward",
    *_OF_SCENE,
    "map",
    "tile_size",
    "bodies",
    "sensors",
    "touch",
)
_NEED_CODE = ("fields", "fill", "read", "source")  # settings of sensors


class Touch(NamedTuple):
    """What touching a body does."""

    reward: float = 0.0
    remove: bool = False
    respawn: bool = False
    end: bool | str = False  # or "last": once none is left


class Draw(NamedTuple):
    """Some bodies of a group, which start each episode on tiles drawn from `places`, of shape (tiles, 2)."""

    tag: str
    members: slice
    places: np.ndarray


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
    _table(source, (), source.document, "key", _TOP)


def load_map(source: Source) -> TileMap | None:
    document = source.document
    with source.at("tile_size"):
        tile_size = validation.positive("tile_size", document.get("tile_size", 2.0))
        if "map" not in document:
            if "tile_size" in document:
                raise ValueError("`tile_size` needs a `map`. Without one, give the arena a `size`.")
            return None
    with source.at("size"):
        if "size" in document:
            raise ValueError("the map settles the arena's size. Remove `size`, and set `tile_size` instead.")
    with source.at("map"):
        return TileMap(
            validation.text("the map, which goes between ''' and ''',", document["map"]), tile_size
        )


def load_scene(source: Source, tilemap: TileMap | None) -> tuple[Scene, list[Draw]]:
    tables = _array(source, "bodies", [])
    entries: list[list[Shape]] = []
    draws, members = [], Counter[str]()
    for index, table in enumerate(tables):
        shapes, places = _load_body(source, index, table, tilemap)
        if places is not None:
            tag = shapes[0].tag
            draws.append(Draw(tag, slice(members[tag], members[tag] + len(shapes)), places))
        for shape in shapes:
            members[shape.tag] += shape.count
        with source.at("bodies", index):
            validation.whole("the number of bodies", members.total(), limits.BODIES, low=0)
        entries.append(shapes)
    settings = {key: source.document[key] for key in _OF_SCENE if key in source.document}
    walls: list[Box] = []
    if tilemap:
        _check_symbols(source, tilemap, [table.get("symbol") for table in tables])
        settings = {"size": tilemap.size, "walls": not tilemap.enclosed} | settings
        with source.at("map"):
            walls = tilemap.boxes()
    return _assemble(source, settings, entries, walls), draws


def _load_body(
    source: Source, index: int, table: Any, tilemap: TileMap | None
) -> tuple[list[Shape], np.ndarray | None]:
    """The shapes of one entry, and the places that theirs are drawn from, if they are."""
    place = ("bodies", index)
    with source.at(*place):
        if not isinstance(table, dict):
            raise TypeError(f"each body must be a table under [[bodies]], not {table!r}")
        if "shape" not in table:
            _table(source, place, table, "key of a body", _keys_of(*SHAPES.values()))
            raise ValueError(f"this body needs a `shape`: one of {', '.join(SHAPES)}")
        kind = SHAPES[validation.one_of("shape", table["shape"], SHAPES)]
        _table(source, place, table, f"key of shape {table['shape']!r}:", _keys_of(kind))
        for field in dataclasses.fields(kind):
            if field.default is dataclasses.MISSING and field.name not in table:
                raise ValueError(f"this {table['shape']} needs `{field.name}`")
        keywords = {key: value for key, value in table.items() if key not in ("shape", "symbol")}
        if keywords.get("angle") == "random":  # TOML has no None
            keywords["angle"] = None
        if "symbol" not in table:
            return [kind(**keywords)], None
        if tilemap is None:
            raise ValueError("a `symbol` needs a `map` to stand on")
        places = _places_of(table, tilemap)
        if kind is Box:
            keywords.setdefault("size", tilemap.tile_size)
        count = keywords.pop("count", len(places))
        if validation.whole("the count of this body on the map", count, limits.BODIES) > len(places):
            raise ValueError(f"count is {count}, but the map has only {len(places)} of {table['symbol']!r}")
        shapes = [kind(position=position, **keywords) for position in places[:count].tolist()]
        return shapes, places if count < len(places) else None


def _keys_of(*kinds: Any) -> list[str]:
    names = (field.name for kind in kinds for field in dataclasses.fields(kind) if field.init)
    return sorted({"shape", "symbol", *names} - {"alive"})  # nothing in a file could spawn a spare


def _places_of(table: dict[str, Any], tilemap: TileMap) -> np.ndarray:
    symbol = validation.text("symbol", table["symbol"])
    if len(symbol) > 1 or symbol in WALL + FLOOR or symbol.isspace():
        raise ValueError(f"symbol must be one character other than '#', '.' and a space, not {symbol!r}")
    if "position" in table or table["shape"] == "segment":
        raise ValueError("a body with a `symbol` is placed by the map, so it cannot have a position or ends")
    places = tilemap.places(symbol)
    if not len(places):
        raise ValueError(f"symbol {symbol!r} is not on the map. Draw it there, or remove `symbol`.")
    return places


def _check_symbols(source: Source, tilemap: TileMap, symbols: list[str | None]) -> None:
    known = [*WALL, *FLOOR]
    for index, symbol in enumerate(symbols):
        with source.at("bodies", index, "symbol"):
            if symbol in known:
                raise ValueError(f"an earlier body has symbol {symbol!r}. Give each its own.")
        known += [symbol] if symbol else []
    for row, line in enumerate(tilemap.rows):
        for column, symbol in enumerate(line):
            if symbol not in known:
                fix = "Use spaces" if symbol.isspace() else f"Give a body `symbol = {symbol!r}`"
                raise source.refusal(
                    source.line_of("map", text=line),
                    f"unknown character {symbol!r} in row {row + 1}, column {column + 1} of the map. {fix}, "
                    f"or use one of {', '.join(map(repr, known))}.",
                )


def _assemble(
    source: Source, settings: dict[str, Any], entries: list[list[Shape]], walls: list[Box]
) -> Scene:
    bodies = [shape for shapes in entries for shape in shapes]
    with source.at():
        Scene(bodies=[Agent(position=(0, 0))], **settings)
    with source.at("bodies"):
        if not any(isinstance(body, Agent) and body.count for body in bodies):
            raise ValueError('the scene has no agent. Add [[bodies]] with `shape = "agent"`.')
    for index, shapes in enumerate(entries):  # alone first, to find the line of one that is wrong
        with source.at("bodies", index):
            Scene(bodies=[*shapes, Agent(tag=shapes[0].tag + "'", position=(0, 0))], **settings)
    with source.at("map" if "map" in source.document else "size"):
        scene = Scene(bodies=[*bodies, *walls], **settings)
        World(scene, 1).begin(np.zeros(1, np.uint64))  # finds out whether there is room
    return scene


def load_sensors(source: Source, scene: Scene) -> tuple[list[Sensor], list[Sensor]]:
    """The scene's default sensors, and the extra ones that may be picked by name."""
    layout = scene.layout
    tags = [tag for tag in layout.tags if tag not in layout.teams or layout.agents.stop > 1]
    things = [tag for tag in tags if tag != "wall"]
    tags_for = {"grid": tags, "ray": tags, "buffer": things}  # where a sensor names none
    usual = [{"kind": kind} for kind in ("render", "buffer", "grid", "vector") if tags_for.get(kind, True)]

    def complete(entry: Any) -> Any:
        if isinstance(entry, dict) and tags_for.get(str(entry.get("kind"))):
            return {"tags": tags_for[entry["kind"]]} | entry
        return entry

    offered, extra = choose(map(complete, usual)), choose([complete({"kind": "ray"})])
    sensors: list[Sensor] = []
    for index, entry in enumerate(_array(source, "sensors", offered)):
        with source.at("sensors", index):
            if isinstance(entry, dict):
                _check_sensor(source, index, entry, layout.tags)
            [sensor] = choose([complete(entry)], [*offered, *extra])
            Rig([sensor], 0, layout.tags).close()
            if any(sensor.name == earlier.name for earlier in sensors):
                raise ValueError(f"two sensors are called {sensor.name!r}. Give this one another `name`.")
            sensors.append(sensor)
    return sensors, extra


def _check_sensor(source: Source, index: int, entry: dict[str, Any], tags: Sequence[str]) -> None:
    kinds = [KINDS[validation.one_of("kind", entry["kind"], KINDS)]] if "kind" in entry else KINDS.values()
    known = {field.name: None for kind in kinds for field in dataclasses.fields(kind)}
    _table(source, ("sensors", index), entry, "setting of this sensor:", known)
    for key in _NEED_CODE:
        if key in entry:
            raise ValueError(f"`{key}` needs code, which a scene file cannot hold. Write a task script.")
    for key in ("tags", "occluders"):
        with source.at("sensors", index, key):
            for tag in validation.names(key, entry.get(key, ())):
                validation.one_of("tag", tag, tags)


def load_touches(source: Source, scene: Scene) -> dict[str, Touch]:
    touches = {}
    tables = _table(source, ("touch",), source.document.get("touch", {}), "tag", scene.layout.groups)
    for tag, table in tables.items():
        given = Touch(**_table(source, ("touch", tag), table, "effect of a touch:", Touch._fields))
        with source.at("touch", tag):
            touches[tag] = touch = Touch(
                validation.number("reward", given.reward),
                validation.flag("remove", given.remove),
                validation.flag("respawn", given.respawn),
                given.end,
            )
            if not isinstance(touch.end, bool) and touch.end != "last":
                raise ValueError(f'end must be true, false or "last", not {touch.end!r}')
            if touch.end == "last" and not touch.remove:
                raise ValueError('end = "last" waits until none is left, so it needs `remove = true`')
            if touch.remove and touch.respawn:
                raise ValueError("`respawn` already takes the body from its place. Drop it, or `remove`.")
            if tag == "wall" and (touch.remove or touch.respawn):
                raise ValueError("walls stay where they are. Give the bodies that should go another tag.")
    return touches


def _table(source: Source, place: Place, table: Any, what: str, known: Collection[str]) -> dict[str, Any]:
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


def _array(source: Source, key: str, default: Sequence[Any]) -> Sequence[Any]:
    entries = source.document.get(key, default)
    with source.at(key):
        if not isinstance(entries, list) or (key in source.document and not entries):
            raise TypeError(f"`{key}` must list at least one entry. Start each with [[{key}]].")
    return entries
