"""public_names.txt is the one list of what later releases keep: names, members, ids, keywords and flags.

Add a line to it with each new name. To take one away or rename it breaks programs, and needs an upgrade step
in the changelog. `python tests/test_public_names.py` prints today's list.
"""

import argparse
import ast
import enum
import importlib
import inspect
import re
import runpy
from pathlib import Path

import gymnasium as gym

from gridworld_sensors import cli
from gridworld_sensors.rules.factory import task_factory

ROOT = Path(__file__).parent.parent
MODULES = ["", ".adapters.mlagents", ".adapters.pettingzoo", ".adapters.sb3", ".networks"]

# By name: whether users are only handed one, and its members, as the reference has them.
ENTRY = runpy.run_path(str(ROOT / "docs/hooks.py"))["ENTRY"]
REFERENCE = {
    name: (bool(handed), re.findall(r"\w+", members))
    for page in sorted((ROOT / "docs/api").glob("*.md"))
    for name, _, handed, members in ENTRY.findall(page.read_text("utf-8"))
}


def parameters(function):
    """Their names alone. Those after * are keywords only."""
    plain = [
        each.replace(annotation=each.empty, default=each.empty)
        for name, each in inspect.signature(function).parameters.items()
        if name != "self"
    ]
    return re.sub("[(),]", "", str(inspect.Signature(plain)))


def exported_names():
    for module in (importlib.import_module(f"gridworld_sensors{end}") for end in MODULES):
        for name in sorted(module.__all__):
            thing, (handed, members) = getattr(module, name), REFERENCE[name]
            if isinstance(thing, enum.EnumType):
                takes = " ".join(f"{key}={int(value)}" for key, value in thing.__members__.items())
            else:
                takes = "" if handed else parameters(thing)
            yield f"{module.__name__}.{name}", takes
            for member in members:
                found = getattr(thing, member, None)
                yield (
                    f"{name}.{member}",
                    parameters(found) if inspect.isroutine(found) and callable(found) else "",
                )


def rllib_names():
    """The source is read, since RLlib is installed in an environment of its own."""
    files = (ROOT / "gridworld_sensors/adapters/rllib").glob("*.py")
    source = [node for file in files for node in ast.parse(file.read_text("utf-8")).body]
    [exported] = [node.value for node in source if ast.unparse(node).startswith("__all__ =")]
    functions = {node.name: ast.unparse(node.args) for node in source if isinstance(node, ast.FunctionDef)}
    for name in ast.literal_eval(exported):
        yield f"gridworld_sensors.adapters.rllib.{name}", re.sub(r": [^,]*|,", "", functions.get(name, ""))


def ids_and_commands():
    for id, spec in sorted(gym.registry.items()):
        if spec.namespace == "GridworldSensors":
            yield id, parameters(task_factory(spec.kwargs["task"]))
    [commands] = [each for each in cli._parser()._actions if isinstance(each, argparse._SubParsersAction)]
    for name, parser in commands.choices.items():
        yield name, " ".join(sorted(parser._option_string_actions))


def todays_list():
    return [
        f"{name}: {takes}".rstrip()
        for name, takes in (*exported_names(), *rllib_names(), *ids_and_commands())
    ]


def test_the_public_names_are_those_of_the_list():
    assert todays_list() == (ROOT / "tests/public_names.txt").read_text("utf-8").splitlines()


if __name__ == "__main__":
    print(*todays_list(), sep="\n")
