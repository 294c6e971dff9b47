"""Maps that are written as text: plain rows, the MovingAI benchmarks, and collections of Sokoban levels."""

import itertools
import os
import re
import textwrap
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gridworld_sensors import limits, validation

_HEADER = re.compile(
    r"\s*type[ \t]+\w+\s+height[ \t]+(\d{1,9})\s+width[ \t]+(\d{1,9})\s+map[ \t]*\n", re.IGNORECASE
)
_TITLE = re.compile(r"^[ \t]*(;|(title|author|comment)[ \t]*:|level[ \t]+\d)", re.IGNORECASE | re.MULTILINE)
_COMMENT = re.compile(r"^comment:.*\n(?:(?!comment).*\n)*+comment[-_]end:", re.IGNORECASE | re.MULTILINE)
_PLAYER = re.compile(r"[@+pP]")
SOKOBAN = "#@+$*.-_ pPbB"
MOVING_AI_WALLS, MOVING_AI_FLOOR = "@OTW", ".GS"


class Refused(ValueError):
    """An error that already names the file and the line."""


def refusal(path: str | os.PathLike, line: int, message: str) -> Refused:
    return Refused(f"{path}, line {line}: {message}")


def read_text(path: str | os.PathLike, limit: int, advice: str) -> str:
    with open(path, "rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise Refused(f"{path} is past the limit of {limit:,} bytes for {advice}")
    try:
        return unicodedata.normalize("NFC", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise refusal(path, line, "this is not UTF-8 text. Save the file as UTF-8.") from None


def read_map_text(path: str | os.PathLike) -> str:
    advice = f"a map file. A map has at most {limits.MAP_SIDE:,} tiles a side."
    return read_text(path, limits.MAP_FILE_BYTES, advice)


def lines_of(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


class Rows(NamedTuple):
    """The rows of one map, and the line of its file that the first is on."""

    rows: list[str]
    first_line: int
    moving_ai: bool = False

    def codes(self) -> np.ndarray:
        """Each tile's character, as a number: (rows, columns). Short rows are filled with spaces."""
        if not any(self.rows):
            raise ValueError("the map is empty")
        height = validation.whole("the map's height", len(self.rows), limits.MAP_SIDE)
        width = validation.whole("the map's width", max(map(len, self.rows)), limits.MAP_SIDE)
        return np.array([row.ljust(width) for row in self.rows]).view(np.uint32).reshape(height, width)

    def stray(self, known: Iterable[str]) -> tuple[int, int] | None:
        """The row and the column of the first character that is not known."""
        for row, line in enumerate(self.rows):
            if unknown := set(line).difference(known):
                return row, min(map(line.index, unknown))
        return None


def plain_rows(text: str, blank_is_floor: bool = True) -> Rows:
    """A text's rows, without the blank lines round them or the indentation that they share."""
    lines = lines_of(text)
    if blank_is_floor:
        lines = textwrap.dedent("\n".join(map(str.rstrip, lines))).split("\n")
    drawn = "\n".join(lines).rstrip("\n")
    return Rows(drawn.lstrip("\n").split("\n"), 1 + len(drawn) - len(drawn.lstrip("\n")))


def file_rows(path: str | os.PathLike, text: str, blank_is_floor: bool = True) -> Rows:
    """The same for a file's text, which may have the header of a MovingAI map."""
    text = "\n".join(lines_of(text))
    if not (header := _HEADER.match(text)):
        found = plain_rows(text, blank_is_floor)
        if re.match(r"\s*type\s+octile", text):
            problem = "a MovingAI map starts with the lines type, height, width and map"
            raise refusal(path, found.first_line, problem)
        return found
    rows, line, _ = plain_rows(text[header.end() :], blank_is_floor)
    line += header[0].count("\n")
    height = validation.whole("the map's height", int(header[1]), limits.MAP_SIDE)
    width = validation.whole("the map's width", int(header[2]), limits.MAP_SIDE)
    if any(rows) and len(rows) != height:
        problem = f"the header says height {height}, but {len(rows)} rows follow it"
        raise refusal(path, line + min(height, len(rows) - 1), problem)
    for number, row in enumerate(rows if any(rows) else (), line):
        if len(row) != width:
            raise refusal(path, number, f"the header says width {width}, but this row has {len(row)} tiles")
    return Rows(rows, line, moving_ai=True)


def is_collection(path: str | os.PathLike, text: str) -> bool:
    """Whether a file's name or its titles say so."""
    return os.fspath(path).lower().endswith((".xsb", ".sok")) or bool(
        _TITLE.search("\n".join(lines_of(text)))
    )


def levels_of(path: str | os.PathLike, text: str, own: str = "") -> list[Rows]:
    """The levels of a collection, in which some characters may have meanings of their `own`."""
    floor = str.maketrans({each: " " for each in "-_" if each not in own})
    blanked = _COMMENT.sub(lambda block: "\n" * block[0].count("\n"), "\n".join(lines_of(text)))
    lines = [line.rstrip() for line in blanked.split("\n")]
    drawn = [_is_row(path, number, line, SOKOBAN + own) for number, line in enumerate(lines, 1)]
    runs = [list(run) for is_row, run in itertools.groupby(range(len(lines)), drawn.__getitem__) if is_row]
    played = [any(_PLAYER.search(lines[number]) for number in run) for run in runs]
    for (above, below), pair in zip(itertools.pairwise(runs), itertools.pairwise(played), strict=True):
        if sum(pair) == 1 and not any(lines[above[-1] + 1 : below[0]]):
            raise refusal(
                path, above[-1] + 2, "this blank line cuts a level in two, as one side has no player"
            )
    levels = []
    for run in runs:
        if len(run) > 1:  # one row alone is a rule between levels
            rows = textwrap.dedent("\n".join(lines[run[0] : run[-1] + 1])).translate(floor).split("\n")
            validation.whole("a level's side", max(len(rows), width := max(map(len, rows))), limits.MAP_SIDE)
            levels.append(Rows([row.ljust(width) for row in rows], run[0] + 1))
    if not levels:
        raise Refused(f"{path} holds no level. Each row of a level starts and ends with a wall, '#'.")
    return levels


def _is_row(path: str | os.PathLike, number: int, line: str, known: str) -> bool:
    """A row runs from wall to wall. A title may do so too, but has a word or a number in it."""
    inner, unknown = line.strip().strip("-_"), set(line).difference(known)
    if not unknown or "#" not in inner or re.search(r"^;|[^\W\d_]{3}|^#+ *\d+ *#*$", inner):
        return "#" in inner and not unknown
    if unknown <= set("0123456789|"):
        raise refusal(path, number, "this level is run-length encoded. Save it with one character a tile.")
    if inner[0] in "#*" and inner[-1] in "#*":
        column = min(map(line.index, unknown))
        problem = f"unknown character {line[column]!r} in column {column + 1} of a level"
        raise refusal(path, number, f"{problem}. Use one of {', '.join(map(repr, known))}.")
    return False


def read_levels(path: str | os.PathLike) -> list[list[str]]:
    """The levels of the Sokoban collection at `path`, in Boxoban's or the XSB format.

    Each is a list of rows of one length, with a space for floor. Titles and comments are left out.
    """
    return [level.rows for level in levels_of(path, read_map_text(path))]
