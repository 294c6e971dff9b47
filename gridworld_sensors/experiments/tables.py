"""Rows of cells as plain text, CSV, Markdown or LaTeX. Whatever a cell says, it stays text."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

Rows = Sequence[Sequence[Any]]  # the first has the headings

_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # at a row's start, the last line's \\ would take these
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal obeys."""
    return "".join(sign if sign.isprintable() else " " for sign in text)


def as_text(rows: Rows, labels: int) -> str:
    """The first so many columns are `labels`, and the rest numbers."""
    return "\n".join("  ".join(row).rstrip() for row in _padded(rows, labels, printable))


def as_csv(rows: Rows) -> str:
    """A spreadsheet would run text that begins as a formula does, unless an apostrophe comes first."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-]|[\t\r]", cell) else cell
            for cell in row
        ]
        for row in rows
    )
    return text.getvalue()


def as_markdown(rows: Rows, labels: int) -> str:
    def escaped(text: str) -> str:
        text = re.sub(r"[\\`*_|\[\]]", r"\\\g<0>", printable(text))
        return re.sub(r"[&<>$~@]|:(?=//)", lambda sign: f"&#{ord(sign[0])};", text)

    head, *body = _padded(rows, labels, escaped)
    rule = ["-" * (len(cell) - 1) + ("-" if column < labels else ":") for column, cell in enumerate(head)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))


def as_latex(rows: Rows, labels: int) -> str:
    """A `tabular` for the booktabs package."""

    def escaped(text: str) -> str:
        text = printable(text).translate(str.maketrans(_LATEX))
        return re.sub(r"-(?=-)", "-{}", text)  # two hyphens would make a dash

    head, *body = (" & ".join(row) + r" \\" for row in _padded(rows, labels, escaped))
    begin = rf"\begin{{tabular}}{{{'l' * labels}{'r' * (len(rows[0]) - labels)}}}"
    return "\n".join([begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def _padded(rows: Rows, labels: int, escaped: Any) -> list[list[str]]:
    cells = [[escaped(str(cell)) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    return [
        [cell.ljust(widths[n]) if n < labels else cell.rjust(widths[n]) for n, cell in enumerate(row)]
        for row in cells
    ]
