"""A scene file's text, and errors that point into it."""

import contextlib
import os
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

from gridworld_sensors import limits

Place = tuple[str | int, ...]  # the keys and indices that lead to a value

_TOKEN = re.compile(
    r"""
      \#[^\n]*                                          # a comment
    | "{3}(?:\\.|[^\\])*?"{3,5} | '{3}.*?'{3,5}         # a string of several lines
    | "(?:\\.|[^"\\])*" | '[^']*'                       # a string
    | [\[\]{}=,\n]
    | [^\s\[\]{}=,\#"']+                                # a bare key or value
    """,
    re.VERBOSE | re.DOTALL,
)


_REPEATED = "Give each key once. A list is either `bodies = [...]` or [[bodies]] tables, not both."
_MISSPELT = (
    "Text needs straight quotes, a map goes between ''' and ''', true and false are lower case, and a key "
    "that is not plain ASCII needs quotes."
)


class Refused(ValueError):
    """An error that already names the file and the line."""


class Source:
    def __init__(self, path: str | os.PathLike) -> None:
        self.path = os.fspath(path)
        with open(self.path, "rb") as file:
            data = file.read(limits.SCENE_FILE_BYTES + 1)
        if len(data) > limits.SCENE_FILE_BYTES:
            raise Refused(
                f"{self.path} is past the limit of {limits.SCENE_FILE_BYTES:,} bytes for a scene file. "
                "Declare like bodies once, with `count` or on a map."
            )
        try:
            self.text = unicodedata.normalize("NFC", data.decode("utf-8-sig"))
            self.document = tomllib.loads(self.text)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise self.refusal(line, "this is not UTF-8 text. Save the file as UTF-8.") from None
        except (ValueError, RecursionError) as error:
            raise self._syntax(str(error)) from None

    def _syntax(self, message: str) -> Refused:
        found = re.search(r"at line (\d+)", message)
        line = int(found[1]) if found else self.text.rstrip().count("\n") + 1
        hint = _REPEATED if re.search("Cannot (mutate|overwrite|declare|redefine)", message) else _MISSPELT
        return self.refusal(line, f"this is not valid TOML: {message}. {hint}")

    def refusal(self, line: int, message: str) -> Refused:
        return Refused(f"{self.path}, line {line}: {message}")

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
        starts: dict[Place, int] = {}
        for found, offset in _places(self.text):
            for depth in range(len(found) + 1):
                starts.setdefault(found[:depth], offset)
        while place and place not in starts:
            place = place[:-1]
        start = starts[place] if place else 0
        return self.text.count("\n", 0, max(start, self.text.find(text, start))) + 1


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
