"""Reading a scene file's map: its characters, and what the legend makes of them."""

import copy
import os
import re
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.scene_files.source import Source
from gridworld_sensors.scene_files.tables import entries_of
from gridworld_sensors.scene_files.tilemap import TileMap
from gridworld_sensors.world.levels import reachable
from gridworld_sensors.world.map_files import PICTURES, YAML, read_map, read_ros_map
from gridworld_sensors.world.map_text import (
    MOVING_AI_FLOOR,
    MOVING_AI_WALLS,
    Rows,
    file_rows,
    is_collection,
    levels_of,
    plain_rows,
    read_map_text,
    refusal,
)
from gridworld_sensors.world.placement.tiles import TileGrid

WALL, FLOOR = "wall", "floor"
PLAIN = {"#": [WALL], ".": [FLOOR], " ": [FLOOR]}
MOVING_AI = {each: [FLOOR] for each in MOVING_AI_FLOOR} | {each: [WALL] for each in MOVING_AI_WALLS}
_BARE = "\0"  # floor, as no legend can give it a meaning
_DRAWN = re.compile(r"; tile_size (\S+)\n")  # starts the text that stands for a picture
TILE_SIZE = 2.0


class MapText:
    """A map as it is written. `legend` gives each character's meanings: wall, floor or the tags of bodies."""

    number: int | None = None  # of the level that `codes` holds, in a collection

    def __init__(self, source: Source, tile_size: float | None) -> None:
        self.source = source
        self.key = "map_file" if "map_file" in source.document else "map"
        self.own, self.usual_size = _load_legend(source), TILE_SIZE
        with source.at(self.key):
            self.levels = self._read()
            self.codes = self.levels[0].codes()
        self.legend = (MOVING_AI if self.levels[0].moving_ai else PLAIN) | self.own
        height = max(len(level.rows) for level in self.levels)
        width = max(max(map(len, level.rows)) for level in self.levels)
        self.grid = TileGrid(height, width, tile_size or self.usual_size)

    def level(self, number: int) -> Self:
        """One level of a collection, in the middle of the grid that holds any. No body stands round it."""
        twin = copy.copy(self)
        codes, twin.number = self.levels[number].codes(), number
        spare = [
            ((most - side) // 2, (most - side + 1) // 2)
            for most, side in zip(self.grid[:2], codes.shape, strict=True)
        ]
        margin = " " if set(self.own.get(" ", [])) <= {WALL, FLOOR} else _BARE
        twin.codes = np.pad(codes, spare, constant_values=ord(margin))
        return twin

    def counts(self, symbols: list[str]) -> list[int]:
        """How many tiles of each level show any of some characters."""
        return [sum(map("".join(level.rows).count, symbols)) for level in self.levels]

    def _read(self) -> list[Rows]:
        source, blank_is_floor = self.source, self.own.get(" ", [FLOOR]) == [FLOOR]
        if self.key == "map":
            return [plain_rows(_inline(source), blank_is_floor)]
        name = validation.text("map_file", source.document["map_file"])
        self.path = os.path.join(os.path.dirname(source.path), name)
        pictured = name.lower().endswith(PICTURES + YAML)
        if source.map_text is None:
            source.map_text = (
                _picture_as_text(source, name) if pictured else read_map_text(source.beside(name))
            )
        text = source.map_text
        if pictured and (drawn := _DRAWN.match(text)):
            self.usual_size, text = validation.positive("tile_size", float(drawn[1])), text[drawn.end() :]
        if is_collection(name, text) and ";" not in _own_characters(source, self.own):
            return levels_of(self.path, text, _own_characters(source, self.own))
        return [file_rows(self.path, text, blank_is_floor)]

    def _refusal(self, level: Rows, row: int, message: str) -> ValueError:
        if self.key == "map":
            return self.source.refusal(self.source.line_of("map", text=level.rows[row]), message)
        return refusal(self.path, level.first_line + row, message)

    def symbols_of(self, meaning: str) -> list[str]:
        """The characters that the file's own legend gives a meaning."""
        return [symbol for symbol, meanings in self.own.items() if meaning in meanings]

    def showing(self, symbols: Iterable[str]) -> np.ndarray:
        """Which tiles show any of some characters: (rows, columns)."""
        return np.isin(self.codes, [ord(symbol) for symbol in symbols])

    def places(self, symbols: Iterable[str]) -> np.ndarray:
        """The centres of those tiles, in reading order: (tiles, 2)."""
        return self.grid.centres(np.argwhere(self.showing(symbols)))

    def tilemap(self, symbols: Iterable[str], positions: np.ndarray) -> TileMap:
        """The walls, given the characters that stand for bodies, and the other bodies' `positions`.

        Floor that is cut off from all of those is filled in.
        """
        symbols = list(symbols)
        solid = [each for each, meanings in self.legend.items() if WALL in meanings]
        walls = self.showing(each for each in solid if each in self.own or each not in symbols)
        marked = self.showing(symbols) & ~walls
        if marked.any():
            marked[*self.grid.tiles(positions[self.grid.holds(positions)]).T] = True
            fenced = self.source.document.get("walls") is not False  # or else a way leads round the map
            ring = np.pad(walls, 1, constant_values=fenced)
            walls = ~reachable(ring, np.pad(marked & ~walls, 1))[1:-1, 1:-1]
        return TileMap(walls, self.grid.side)

    def check_characters(self, symbols: Iterable[str]) -> None:
        """Each must be in the legend, or among those that stand for bodies."""
        known = list(dict.fromkeys([*self.legend, *symbols]))
        for level in self.levels:
            if stray := level.stray(known):
                row, column = stray
                symbol = level.rows[row][column]
                fix = f"Give a body `symbol = {symbol!r}`, put it in the [legend]"
                fix = "Use spaces" if symbol.isspace() else fix
                raise self._refusal(
                    level,
                    row,
                    f"unknown character {symbol!r} in row {row + 1}, column {column + 1} of the map. "
                    f"{fix}, or use one of {', '.join(map(repr, known))}.",
                )


def _picture_as_text(source: Source, name: str) -> str:
    """Rows, so that a pickle or a record can hold the map as it does any other."""
    path, ros = source.beside(name), name.lower().endswith(YAML)
    found = read_ros_map(path, lambda image: source.beside(image, path)) if ros else read_map(path)
    rows = np.where(found.walls, np.uint8(ord("#")), np.uint8(ord(".")))
    return f"; tile_size {found.tile_size if ros else TILE_SIZE!r}\n" + b"\n".join(map(bytes, rows)).decode()


def _own_characters(source: Source, legend: Iterable[str]) -> str:
    """Those that the legend or a body's `symbol` gives a meaning."""
    tables = entries_of(source, "bodies", [])
    return "".join([*legend, *(str(table.get("symbol", "")) for table in tables if isinstance(table, dict))])


def load_map(source: Source) -> MapText | None:
    document = source.document
    with source.at("tile_size"):
        tile_size = (
            validation.positive("tile_size", document["tile_size"]) if "tile_size" in document else None
        )
    if "map" not in document and "map_file" not in document:
        for key in ("tile_size", "legend"):
            with source.at(key):
                if key in document:
                    raise ValueError(f"`{key}` needs a `map`. Without one, give the arena a `size`.")
        return None
    with source.at("map_file"):
        if "map" in document and "map_file" in document:
            raise ValueError("give either `map` or `map_file`, not both")
    with source.at("size"):
        if "size" in document:
            raise ValueError("the map settles the arena's size. Remove `size`, and set `tile_size` instead.")
    return MapText(source, tile_size)


def _inline(source: Source) -> str:
    """The text of `map`, with a first row that follows the quotes put back where it stands in the file."""
    given = source.document["map"]
    if isinstance(given, list):
        return "\n".join(validation.text("each row of the map", row) for row in given)
    text = validation.text("the map, which goes between ''' and ''',", given)
    if re.fullmatch(r"[\w./-]*\w\.(txt|map|xsb|sok|png|pgm|yaml)", text):
        raise ValueError(f'`map` holds the rows themselves. For a file, write map_file = "{text}".')
    first, *rest = text.split("\n")
    margins = [row[: len(row) - len(row.lstrip())] for row in rest if row.strip()]
    shared, lost = os.path.commonprefix(margins), source.lost_margin("map")  # noqa: RUF071
    if not (lost and shared and first.strip()):
        return text
    if shared == lost or lost + first[: len(first) - len(first.lstrip())] == shared:
        return lost + text
    if first.startswith(shared):
        return text
    raise ValueError(
        "the map's first row follows the quotes, and the other rows are indented differently, so it is not "
        "clear how they line up. Start the first row on a line of its own."
    )


def _load_legend(source: Source) -> dict[str, list[str]]:
    table: Any = source.document.get("legend", {})
    with source.at("legend"):
        if not isinstance(table, dict):
            raise TypeError(f'`legend` must be a table, such as {{ "H" = "wall" }}, not {table!r}')
    legend = {}
    for symbol, given in table.items():
        with source.at("legend", symbol):
            if len(symbol) != 1 or (symbol != " " and (symbol.isspace() or symbol == _BARE)):
                raise ValueError(f"each key of the legend must be one character of the map, not {symbol!r}")
            if not given or not isinstance(given, str | list):
                raise TypeError(
                    f'{symbol!r} must mean "wall", "floor", a tag or a list of tags, not {given!r}'
                )
            meanings = [given] if isinstance(given, str) else given
            legend[symbol] = list(validation.names(f"the meanings of {symbol!r}", meanings))
            if WALL in meanings and FLOOR in meanings:
                raise ValueError(f"{symbol!r} cannot be both wall and floor")
    return legend
