"""The API reference has every public name, and each has a docstring of its own that names its arguments.

The source is read and not imported, since RLlib is installed in an environment of its own.
"""

import ast
import re
import runpy

import griffe
import pytest
from worlds import ROOT

MODULES = ["", ".networks", *(f".adapters.{name}" for name in ("sb3", "pettingzoo", "mlagents", "rllib"))]
ENTRY = runpy.run_path(str(ROOT / "docs/hooks.py"))["ENTRY"]
REFERENCE = {
    name: (f"{source.replace('/', '.')}.{name}", re.findall(r"\w+", members), bool(handed))
    for page in sorted((ROOT / "docs/api").glob("*.md"))
    for name, source, handed, members in ENTRY.findall(page.read_text("utf-8"))
}
HANDED = {"world": ["World", "Group", "OneWorld"], "seen": ["Seen"], "view": ["View"], "request": ["Request"]}


@pytest.fixture(scope="module")
def source():
    return griffe.load("gridworld_sensors", search_paths=[ROOT]).modules_collection


def unexplained(thing, handed=False):
    """The arguments, and the attributes that a class declares, which its docstring leaves out."""
    names = set() if handed or thing.is_attribute else {each.name for each in thing.parameters}
    lineage = [thing]
    if thing.is_class:
        lineage += thing.mro()
        if "of a `Circle`" in thing.docstring.value:  # which describes what all shapes take
            lineage.append(thing.parent["Circle"])
        names |= {name for name, each in thing.members.items() if each.is_attribute and is_declared(each)}
    words = re.findall(r"\w+", " ".join(each.docstring.value for each in lineage if each.docstring))
    return {name for name in names - set(words) if name[0] != "_"} - {
        "self",
        "cls",
        "kind",
        "metadata",
        "HIDDEN",
    }


def is_declared(attribute):
    """Whether it stands in the body of its class, and not in a method."""
    return "property" not in attribute.labels and attribute.lines[0][4] != " "


@pytest.mark.parametrize("module", MODULES)
def test_the_reference_has_every_exported_name(source, module):
    exporter = source[f"gridworld_sensors{module}"]
    assert exporter.exports
    for name in exporter.exports:
        assert REFERENCE[name][0] == exporter[name].canonical_path


def test_every_entry_has_a_docstring_of_its_own_that_names_its_arguments(source):
    entries = {path: handed for path, _, handed in REFERENCE.values()}
    entries |= {f"{path}.{member}": False for path, members, _ in REFERENCE.values() for member in members}
    assert [path for path in entries if not source[path].docstring] == []
    assert {path: names for path in entries if (names := unexplained(source[path], entries[path]))} == {}


def test_the_reference_has_every_member_that_the_examples_use_of_what_they_are_handed(source):
    examples = [*(ROOT / "envs").glob("*.py"), *(ROOT / "gridworld_sensors/games").glob("*.py")]
    code = [path.read_text("utf-8") for path in examples]
    for page in (ROOT / "docs").rglob("*.md"):
        code += re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    used = {
        (node.value.id, node.attr)
        for function in ast.walk(ast.parse("".join(code)))
        if isinstance(function, ast.FunctionDef | ast.Lambda)
        for node in ast.walk(function)
        if isinstance(node, ast.Attribute)
        and getattr(node.value, "id", None) in HANDED.keys() & {each.arg for each in function.args.args}
    }
    known = {
        (argument, member)
        for argument, classes in HANDED.items()
        for path, members, _ in map(REFERENCE.get, classes)
        for member in (*members, *re.findall(r"^    (\w+):", source[path].docstring.value, re.MULTILINE))
    }
    assert {argument for argument, _ in used} == set(HANDED)
    assert used - known == set()
