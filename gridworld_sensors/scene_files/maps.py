"""Reading a scene file's map: its characters, and what the legend makes of them."""

import os
import re
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.scene_files.source import Source, refusal
from gridworld_sensors.scene_files.tilemap import TileMap
from gridworld_sensors.world.levels import reachable
from gridworld_sensors.world.placement.tiles import TileGrid

WALL, FLOOR = "wall", "floor"
PLAIN = {"#": [WALL], ".": [FLOOR], " ": [FLOOR]}
MOVING_AI = {symbol: [FLOOR] for symbol in ".GS"} | {symbol: [WALL] for symbol in "@OTW"}
_HEADER = re.compile(
    r"\s*type[ \t]+\w+\s+height[ \t]+(\d{1,9})\s+width[ \t]+(\d{1,9})\s+map[ \t]*\n", re.IGNORECASE
)


class MapText:
    """A map as it is written. `legend` gives each character's meanings: wall, floor or the tags of bodies."""

    def __init__(self, source: Source, tile_size: float) -> None:
        self.source = source
        self.key = "map_file" if "map_file" in source.document else "map"
        self.own = _load_legend(source)
        with source.at(self.key):
            text = source.map_file() if self.key == "map_file" else _inline(source)
            header = _HEADER.match(text) if self.key == "map_file" else None
            self.legend = (MOVING_AI if header else PLAIN) | self.own
            self._split(text, header.end() if header else 0)
            if not any(self.rows):
                raise ValueError("the map is empty")
            if header:
                self._check_size(int(header[1]), int(header[2]))
            elif self.key == "map_file" and re.match(r"\s*type\s+octile", text):
                raise self._refusal(0, "a MovingAI map starts with the lines type, height, width and map")
            height = validation.whole("the map's height", len(self.rows), limits.MAP_SIDE)
            width = validation.whole("the map's width", max(map(len, self.rows)), limits.MAP_SIDE)
        self.codes = np.array([row.ljust(width) for row in self.rows]).view(np.uint32).reshape(height, width)
        self.grid = TileGrid(height, width, tile_size)

    def _split(self, text: str, start: int) -> None:
        """Find the rows, without the blank lines round them or the indentation that they share."""
        lines = text[start:].split("\n")
        if self.legend.get(" ", [FLOOR]) == [FLOOR]:
            lines = textwrap.dedent("\n".join(map(str.rstrip, lines))).split("\n")
        drawn = "\n".join(lines).rstrip("\n")
        self.rows = drawn.lstrip("\n").split("\n")
        self.first_line = 1 + text.count("\n", 0, start) + len(drawn) - len(drawn.lstrip("\n"))

    def _check_size(self, height: int, width: int) -> None:
        validation.whole("the map's height", height, limits.MAP_SIDE)
        validation.whole("the map's width", width, limits.MAP_SIDE)
        if len(self.rows) != height:
            found = f"the header says height {height}, but {len(self.rows)} rows follow it"
            raise self._refusal(min(height, len(self.rows) - 1), found)
        for row, line in enumerate(self.rows):
            if len(line) != width:
                raise self._refusal(row, f"the header says width {width}, but this row has {len(line)} tiles")

    def _refusal(self, row: int, message: str) -> ValueError:
        if self.key == "map":
            return self.source.refusal(self.source.line_of("map", text=self.rows[row]), message)
        path = os.path.join(os.path.dirname(self.source.path), self.source.document["map_file"])
        return refusal(path, self.first_line + row, message)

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
        self._check_characters([*self.legend, *(each for each in symbols if each not in self.legend)])
        solid = [each for each, meanings in self.legend.items() if WALL in meanings]
        walls = self.showing(each for each in solid if each in self.own or each not in symbols)
        marked = self.showing(symbols) & ~walls
        if marked.any():
            marked[*self.grid.tiles(positions[self.grid.holds(positions)]).T] = True
            fenced = self.source.document.get("walls") is not False  # or else a way leads round the map
            ring = np.pad(walls, 1, constant_values=fenced)
            walls = ~reachable(ring, np.pad(marked & ~walls, 1))[1:-1, 1:-1]
        return TileMap(walls, self.grid.side)

    def _check_characters(self, known: list[str]) -> None:
        for row, line in enumerate(self.rows):
            if unknown := set(line).difference(known):
                column = min(map(line.index, unknown))
                symbol = line[column]
                fix = f"Give a body `symbol = {symbol!r}`, put it in the [legend]"
                fix = "Use spaces" if symbol.isspace() else fix
                raise self._refusal(
                    row,
                    f"unknown character {symbol!r} in row {row + 1}, column {column + 1} of the map. "
                    f"{fix}, or use one of {', '.join(map(repr, known))}.",
                )


def load_map(source: Source) -> MapText | None:
    document = source.document
    with source.at("tile_size"):
        tile_size = validation.positive("tile_size", document.get("tile_size", 2.0))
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
    if re.fullmatch(r"[\w./-]*\w\.(txt|map)", text):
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
            if len(symbol) != 1 or (symbol != " " and (symbol.isspace() or symbol == "\0")):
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
