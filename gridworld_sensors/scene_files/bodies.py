"""From a scene file's `bodies` and its map to a Scene."""

import dataclasses
import functools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.geometry.teams import split_tag
from gridworld_sensors.scene_files.maps import FLOOR, PLAIN, WALL, MapText
from gridworld_sensors.scene_files.placement import Draw
from gridworld_sensors.scene_files.source import Source
from gridworld_sensors.scene_files.tables import SCENE_KEYS, entries_of, known_table
from gridworld_sensors.scene_files.tilemap import TileMap
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Box, Circle, Polygon, Segment, Shape

SHAPES: dict[str, Any] = {
    "agent": Agent,
    "box": Box,
    "circle": Circle,
    "polygon": Polygon,
    "segment": Segment,
}


class Entry(NamedTuple):
    """One table of `bodies`: a shape, and any characters and tiles of the map that it stands on."""

    shape: Shape
    symbols: list[str]
    places: np.ndarray  # (tiles, 2)
    drawn: int | None  # how many of those tiles, where the file gives a `count`


def load_scene(source: Source, written: MapText | None) -> tuple[Scene, TileMap | None, list[Entry]]:
    """A collection's scene has no walls yet, and its bodies stand anywhere."""
    tables = entries_of(source, "bodies", [])
    entries, total = [], 0
    for index, table in enumerate(tables):
        entries.append(entry := _load_body(source, index, table, written))
        total += (entry.drawn or len(entry.places)) if entry.symbols else entry.shape.count
        with source.at("bodies", index):
            validation.whole("the number of bodies", total, limits.BODIES, low=0)
    settings = {key: source.document[key] for key in SCENE_KEYS if key in source.document}
    if written is None:
        return _assemble(source, settings, [[entry.shape] for entry in entries], []), None, entries
    _check_symbols(source, written, entries)
    written.check_characters(symbol for entry in entries for symbol in entry.symbols)
    with source.at(written.key):
        shapes, grid = _stand(entries), written.grid
    if written.levels[1:]:
        scene = _assemble(source, {"tiles": grid[:2], "tile_size": grid.side} | settings, shapes, [])
        return scene, TileMap(np.zeros(grid[:2], bool), grid.side), entries
    tilemap = walls_for(written, entries, settings.get("walls", True) is not False)
    settings = {"size": grid.size, "walls": not tilemap.enclosed} | settings
    return _assemble(source, settings, shapes, tilemap.boxes(most=limits.BODIES - total)), tilemap, entries


def _load_body(source: Source, index: int, table: Any, written: MapText | None) -> Entry:
    place = ("bodies", index)
    with source.at(*place):
        if not isinstance(table, dict):
            raise TypeError(f"each body must be a table under [[bodies]], not {table!r}")
        if "shape" not in table:
            known_table(source, place, table, "key of a body", _keys_of(*SHAPES.values()))
            raise ValueError(f"this body needs a `shape`: one of {', '.join(SHAPES)}")
        kind = SHAPES[validation.one_of("shape", table["shape"], SHAPES)]
        known_table(source, place, table, f"key of shape {table['shape']!r}:", _keys_of(kind))
        for field in dataclasses.fields(kind):
            required = field.default is field.default_factory is dataclasses.MISSING
            if required and field.name not in table:
                raise ValueError(f"this {table['shape']} needs `{field.name}`")
        keywords = {key: value for key, value in table.items() if key not in ("shape", "symbol")}
        if keywords.get("angle") == "random":  # TOML has no None
            keywords["angle"] = None
        symbols = _symbols_of(table, written)
        if written is None or not symbols:
            return Entry(kind(**keywords), [], np.empty((0, 2)), None)
        fullest = written.level(int(np.argmax(written.counts(symbols)))) if written.levels[1:] else written
        places, shown = fullest.places(symbols), " or ".join(map(repr, symbols))
        if not len(places):
            raise ValueError(f"symbol {shown} is not on the map. Draw it there, or remove the body.")
        if kind is Box:
            keywords.setdefault("size", written.grid.side)
        count = keywords.pop("count", None)
        most = len(places) if count is None else count
        if validation.whole("the count of this body on the map", most, limits.BODIES) > len(places):
            raise ValueError(f"count is {count}, but the map has only {len(places)} of {shown}")
        return Entry(kind(position=places[0].tolist(), **keywords), symbols, places, count)


@functools.cache
def _keys_of(*kinds: Any) -> list[str]:
    names = (field.name for kind in kinds for field in dataclasses.fields(kind) if field.init)
    return sorted({"shape", "symbol", *names} - {"alive"})  # nothing in a file could spawn a spare


def _symbols_of(table: dict[str, Any], written: MapText | None) -> list[str]:
    """The characters that a body stands on: its own `symbol`, and those that the legend gives its tag."""
    placed = "position" in table or table["shape"] == "segment"
    tag = table.get("tag", "agent")
    symbols = written.symbols_of(tag) if written and not placed and tag != WALL else []
    if "symbol" not in table:
        return symbols
    if written is None:
        raise ValueError("a `symbol` needs a `map` to stand on")
    symbol = validation.text("symbol", table["symbol"])
    if len(symbol) > 1 or symbol in PLAIN or symbol.isspace():
        raise ValueError(
            f"symbol must be one character other than '#', '.' and a space, not {symbol!r}. "
            "The [legend] can give those three a meaning."
        )
    if placed:
        raise ValueError("a body with a `symbol` is placed by the map, so it cannot have a position or ends")
    if symbol in written.own and symbol not in symbols:
        raise ValueError(f"the legend gives symbol {symbol!r} another meaning. List {tag!r} there too.")
    return list(dict.fromkeys([symbol, *symbols]))


def _check_symbols(source: Source, written: MapText, entries: list[Entry]) -> None:
    standing: dict[str, list[Entry]] = {}
    for index, entry in enumerate(entries):
        for symbol in entry.symbols:
            with source.at("bodies", index, "symbol"):
                if symbol in standing and symbol not in written.own:
                    raise ValueError(f"an earlier body has symbol {symbol!r}. Give each its own.")
                if any(other.shape.tag == entry.shape.tag for other in standing.get(symbol, ())):
                    raise ValueError(
                        f"the legend names {entry.shape.tag!r}, and an earlier body has that tag too. "
                        "Give each its own."
                    )
            standing.setdefault(symbol, []).append(entry)
    tags = dict.fromkeys([WALL, FLOOR, *(entry.shape.tag for entry in entries)])
    for symbol, meanings in written.own.items():
        with source.at("legend", symbol):
            here = standing.get(symbol, [])
            for meaning in meanings:
                validation.one_of("meaning", meaning, tags)
                if meaning not in (WALL, FLOOR, *(entry.shape.tag for entry in here)):
                    raise ValueError(f"body {meaning!r} has a position, so the map cannot place it")
            solid = [entry for entry in here if entry.shape.resolved_kind in ("static", "dynamic")]
            if len(solid) > 1 and not all(entry.drawn for entry in solid):
                raise ValueError(
                    f"{solid[0].shape.tag!r} and {solid[1].shape.tag!r} are both solid, so they cannot share "
                    'a tile. Make one `kind = "trigger"`, or give each a `count` so that they take turns.'
                )


def _stand(entries: list[Entry]) -> list[list[Shape]]:
    """Each entry's shapes."""
    return [
        [dataclasses.replace(shape, position=position) for position in places[:count].tolist()] or [shape]
        for shape, _, places, count in entries
    ]


def draws_of(entries: list[Entry]) -> list[int]:
    """The entries whose tiles change from one episode to the next, in the order of drawing."""
    claims = Counter(symbol for entry in entries if entry.drawn for symbol in entry.symbols)
    drawn = [
        index
        for index, (_, symbols, places, count) in enumerate(entries)
        if count and (count < len(places) or any(claims[symbol] > 1 for symbol in symbols))
    ]
    if any(claim > 1 for claim in claims.values()):  # those with the least choice go first
        drawn.sort(key=lambda index: len(entries[index].places))
    return drawn


def members_of(entries: list[Entry]) -> list[slice]:
    """Where each entry's bodies are in their group."""
    members, taken = [], Counter[str]()
    for shape, _, places, count in entries:
        members.append(slice(taken[shape.tag], taken[shape.tag] + (count or len(places) or shape.count)))
        taken[shape.tag] = members[-1].stop
    return members


def tiles_drawn(entries: list[Entry]) -> list[Draw]:
    members = members_of(entries)
    return [
        Draw(entries[index].shape.tag, members[index], entries[index].places) for index in draws_of(entries)
    ]


def walls_for(written: MapText, entries: list[Entry], walled: bool) -> TileMap:
    """The walls. A body that starts wedged among them is refused, as they would squeeze it through."""
    loose = [each.shape for each in entries if not each.symbols and each.shape.resolved_kind != "static"]
    positions = np.reshape([shape.position for shape in loose if shape.position], (-1, 2))
    tilemap = written.tilemap((symbol for entry in entries for symbol in entry.symbols), positions)
    solid = tilemap.walls.copy()
    for shape, _, places, count in entries:
        if isinstance(shape, Box) and shape.resolved_kind == "static" and count in (None, len(places)):
            solid[*tilemap.grid.tiles(places).T] |= min(_breadth(shape)) >= tilemap.grid.side
    space_for = functools.cache(TileMap(solid, tilemap.grid.side).space_for)
    for index, (shape, _, places, _) in enumerate(entries):
        if shape.resolved_kind != "dynamic":
            continue
        points = places if len(places) or not shape.position else np.array([shape.position])
        tiles = tilemap.grid.tiles(points[tilemap.grid.holds(points)])
        width, height = _breadth(shape)
        wedged = tiles[~space_for((width, height), walled)[*tiles.T]] if len(tiles) else tiles
        if len(wedged):
            row, column = wedged[0]
            problem = (
                "starts inside a wall. Move it."
                if solid[row, column]
                else f"is {width:g} x {height:g}, which does not fit between the walls. Make it smaller, "
                f"or raise `tile_size` from {tilemap.grid.side:g}."
            )
            of = "the map" if written.number is None else f"level {written.number}"
            where = f"body {shape.tag!r}, in row {row + 1}, column {column + 1} of {of},"
            raise written.source.refusal(written.source.line_of("bodies", index), f"{where} {problem}")
    return tilemap


def _breadth(shape: Shape) -> tuple[float, float]:
    """A shape's width and height. One that is not square to the map gets the lesser for both."""
    core, radius = shape.outline
    width, height = (float(np.ptp(part(core))) + 2 * radius for part in (np.real, np.imag))
    quarters = 0.5 if shape.angle is None else shape.angle / (math.pi / 2)
    if abs(quarters - round(quarters)) > 0.01:
        return min(width, height), min(width, height)
    return (height, width) if round(quarters) % 2 else (width, height)


def _assemble(
    source: Source, settings: dict[str, Any], entries: list[list[Shape]], walls: Sequence[Shape]
) -> Scene:
    bodies = [shape for shapes in entries for shape in shapes]
    with source.at():
        Scene(bodies=[Agent(position=(0, 0))], **settings)
    with source.at("bodies"):
        if not any(isinstance(body, Agent) and body.count for body in bodies):
            raise ValueError('the scene has no agent. Add [[bodies]] with `shape = "agent"`.')
    tags = dict.fromkeys(body.tag for body in (*bodies, *walls))
    fields: dict[str, Any] = {}  # the bodies that do not give a field have zeros there
    for index, (shape, *_) in enumerate(entries):  # alone first, to find the line of one that is wrong
        with source.at("bodies", index):
            for name, value in (shape.fields or {}).items():
                fields.setdefault(name, np.zeros(np.shape(value)))
            validation.whole("the number of fields", len(fields), limits.SCENE_FILE_FIELDS, low=0)
            ignored = (
                validation.one_of("tag to ignore:", split_tag(name, tags)[0], tags | {WALL: None})
                for name in shape.ignore
            )
            alone = [shape, Agent(tag=shape.tag + "'", position=(0, 0))]
            Scene(bodies=alone, tags=list(set(ignored)), body_fields=fields, **settings)
    with source.at(arena_key(source)):
        return Scene(bodies=[*bodies, *walls], body_fields=fields, **settings)


def arena_key(source: Source) -> str:
    """The key to blame for a lack of space."""
    return next((key for key in ("map", "map_file") if key in source.document), "size")
