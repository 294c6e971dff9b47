"""Measure the tables of docs/performance.md, which has the method of each, and print their rows."""

import argparse
import importlib.metadata
import os
import pkgutil
import platform
import re
import sys
from pathlib import Path

from timing import print_head, print_row, write_table

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
# By name: the function that yields a table's head and then its rows, and the packages that it compares.
TABLES = {
    "games": ("races:games", "minigrid envpool"),
    "peers": ("races:other_peers", "minigrid pymunk vmas"),
    "start": ("scale:first_steps", ""),
    "jax": ("jax_peers:table", "jax jaxmarl xminigrid"),
    "scale": ("scale:table", ""),
    "viewer": ("viewer:table", "pygame-ce"),
    "wrapper": ("wrapper:over_bare_games", "minigrid mpe2"),
    "queries": ("wrapper:against_queries", "pymunk"),
}
USUAL = ["games", "peers", "start"]


def measure(name: str, options: argparse.Namespace) -> str:
    """A table in Markdown, with what it was measured on."""
    function, packages = TABLES[name]
    versions = [f"{each} {importlib.metadata.version(each)}" for each in ("numba", *packages.split())]
    rows = pkgutil.resolve_name(function)(options)
    lines = [print_head(*next(rows)), *(print_row(*row) for row in rows)]
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    machine = f"{processor[0]}, {os.cpu_count()} cores; Python {platform.python_version()}"
    return "\n".join([*lines, "", f"*{', '.join([machine, *versions])}.*"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=USUAL, help=f"any of {', '.join(TABLES)}")
    parser.add_argument("--rounds", type=int, default=3)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--write", action="store_true", help="put each table in the page")
    either.add_argument("--only", default="", help="a regular expression that picks rows by name")
    options = parser.parse_args()
    if not set(options.tables) <= set(TABLES):
        parser.error(f"the tables are {', '.join(TABLES)}")
    if sys.platform != "linux":
        parser.error("the benchmarks need Linux")
    for name in options.tables:
        table = measure(name, options)
        if options.write:
            write_table(PAGE, name, table)


if __name__ == "__main__":
    main()
