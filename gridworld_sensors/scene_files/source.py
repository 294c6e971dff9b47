"""A scene file's text, and errors that point into it."""

import contextlib
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from gridworld_sensors import limits, validation
from gridworld_sensors.world.map_text import Refused, read_text, refusal

Place = tuple[str | int, ...]  # the keys and indices that lead to a value

# A string may lack its end, so that a file which is not TOML is scanned only once too.
_TOKEN = re.compile(
    r"""
      \#[^\n]*                                                          # a comment
    | "{3}(?:\\.?|[^\\])*?(?:"{3,5}|\Z) | '{3}.*?(?:'{3,5}|\Z)          # a string of several lines
    | "(?:\\.|[^"\\])*"? | '[^']*'?                                     # a string
    | [\[\]{}=,\n]
    | [^\s\[\]{}=,\#"']+                                                # a bare key or value
    """,
    re.VERBOSE | re.DOTALL,
)
_DOTS = 16  # in one key; `tomllib` takes time and memory by their square

_REPEATED = "Give each key once. A list is either `bodies = [...]` or [[bodies]] tables, not both."
_MISSPELT = (
    "Text needs straight quotes, a map goes between ''' and ''', true and false are lower case, and a key "
    "that is not plain ASCII letters or digits needs quotes."
)


class Source:
    """A scene file. Given its `text`, and that of its map file if it has one, it opens no file."""

    def __init__(self, path: str | os.PathLike, text: str | None = None, map_text: str | None = None) -> None:
        self.path = os.fspath(path)
        advice = "a scene file. Declare like bodies once, with `count`, and keep a large map in a `map_file`."
        self.text = read_text(self.path, limits.SCENE_FILE_BYTES, advice) if text is None else text
        self.map_text = map_text
        self._check_dots()
        try:
            self.document = tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            raise self._syntax(str(error)) from None

    def beside(self, name: Any, holder: str | None = None) -> str:
        """The path of a file in the scene file's folder, or below it. Nothing else may be read.

        The name is `map_file`, or else the image that a ROS map, the `holder`, names.
        """
        key = "image" if holder else "map_file"
        relative = PureWindowsPath(validation.text(key, name))  # it takes either kind of slash
        folder = Path(os.path.realpath(os.path.dirname(self.path)))
        path = Path(os.path.realpath((Path(holder).parent if holder else folder).joinpath(*relative.parts)))
        if relative.anchor or not path.is_relative_to(folder):
            raise ValueError(
                f"{key} {name!r} is an absolute path, or leads outside the scene file's folder. Copy the "
                "map into that folder, and give its name."
            )
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            raise ValueError(f"{key} {name!r} is not a file that can be read in {folder}")
        return str(path)

    def _check_dots(self) -> None:
        dots = 0
        for token in _TOKEN.finditer(self.text):
            if token[0] in ("=", ",", "\n"):
                dots = 0
            elif token[0][0] not in "#'\"":
                dots += token[0].count(".")
            if dots > _DOTS:
                line = self.text.count("\n", 0, token.start()) + 1
                raise self.refusal(
                    line, f"this is not a key of a scene file: it has too many dots. {_MISSPELT}"
                )

    def _syntax(self, message: str) -> Refused:
        found = re.search(r"at line (\d+)", message)
        line = int(found[1]) if found else self.text.rstrip().count("\n") + 1
        hint = _REPEATED if re.search("Cannot (mutate|overwrite|declare|redefine)", message) else _MISSPELT
        rest = "".join(self.text.split("\n")[line - 1 : line]).removesuffix("\r")
        if "\r" in rest:
            hint = "Save the file with LF or CRLF line ends."
        elif rest.startswith("```"):
            hint = "Remove the lines of backticks round it."
        elif unseen := [each for each in rest if not each.isprintable() and each != "\t"]:
            hint = f"The line holds the invisible character {unseen[0]!r}. Delete it, or type a plain space."
        return self.refusal(line, f"this is not valid TOML: {message}. {hint}")

    def refusal(self, line: int, message: str) -> Refused:
        return refusal(self.path, line, message)

    @contextlib.contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Blame an error on a place. In a table, that is the first of its keys that the error names."""
        try:
            yield
        except Refused:
            raise
        except (TypeError, ValueError, OverflowError) as error:
            table: Any = self.document
            with contextlib.suppress(LookupError, TypeError):
                for step in place:
                    table = table[step]
                if isinstance(table, dict):
                    place += tuple(word for word in re.findall(r"[\w-]+", str(error)) if word in table)[:1]
            raise self.refusal(self.line_of(*place), str(error)) from None

    def line_of(self, *place: str | int, text: str = "") -> int:
        """The line where a value starts, or else the nearest table round it; then on to some `text` in it."""
        start = self._offset(place)
        return self.text.count("\n", 0, max(start, self.text.find(text, start))) + 1

    def lost_margin(self, *place: str | int) -> str:
        """Blanks as wide as what stands before the first line of a string of several lines, in the file."""
        start = self._offset(place)
        opening = re.compile(r"""'{3}|"{3}(?:\\\s*)?""").match(self.text, start)
        if not opening or self.text[opening.end()] in "\r\n":
            return ""
        return re.sub(r"\S", " ", self.text[self.text.rfind("\n", 0, opening.end()) + 1 : opening.end()])

    def _offset(self, place: Place) -> int:
        starts: dict[Place, int] = {}
        for found, offset in _places(self.text):
            for depth in range(len(found) + 1):
                starts.setdefault(found[:depth], offset)
        while place and place not in starts:
            place = place[:-1]
        return starts[place] if place else 0


def _places(text: str) -> Iterator[tuple[Place, int]]:
    """Every table, key and array item of valid TOML, with its offset. `tomllib` keeps no positions."""
    tokens = (token for token in _TOKEN.finditer(text) if not token[0].startswith("#"))
    table: Place = ()
    entries: Counter[Place] = Counter()  # of each [[array of tables]] so far
    for token in tokens:
        if token[0] == "[":
            header, table = _until("\n", tokens), ()
            for key in _keys(header.strip("[]")):
                table += (entries[table] - 1, key) if table in entries else (key,)
            if header.startswith("["):
                entries[table] += 1
                table += (entries[table] - 1,)
            yield table, token.start()
        elif token[0] != "\n":
            yield from _pair(table, token, tokens)
            _until("\n", tokens)


def _pair(table: Place, first: re.Match, tokens: Iterator[re.Match]) -> Iterator[tuple[Place, int]]:
    place = table + _keys(first[0] + _until("=", tokens))
    yield from _value(place, next(tokens), tokens)


def _value(place: Place, first: re.Match, tokens: Iterator[re.Match]) -> Iterator[tuple[Place, int]]:
    yield place, first.start()
    index, due = 0, True  # an item is due at the start, and after each comma
    for token in tokens if first[0] in ("[", "{") else ():
        if token[0] in ("]", "}"):
            return
        if token[0] == ",":
            index, due = index + 1, True
        elif due and token[0] != "\n":
            due = False
            if first[0] == "[":
                yield from _value((*place, index), token, tokens)
            else:
                yield from _pair(place, token, tokens)


def _until(end: str, tokens: Iterator[re.Match]) -> str:
    words = []
    while (token := next(tokens, None)) and token[0] != end:
        words.append(token[0])
    return "".join(words)


def _keys(dotted: str) -> Place:
    keys: list[str] = []
    nested = tomllib.loads(f"{dotted} = {{}}")
    while nested:
        [(key, nested)] = nested.items()
        keys.append(key)
    return tuple(keys)
