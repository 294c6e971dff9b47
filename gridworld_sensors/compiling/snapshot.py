"""All that some functions can read, frozen. They are compiled from this alone, so its digest is their key.

It follows bytecode, and reads no source file, so a notebook's cell is as good as a module. It cannot know
which object a name will be asked of, so it takes every name that any of the functions has from every object.
"""

import builtins
import functools
import math
import re
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import Enum
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba import extending

from gridworld_sensors.compiling import bytecode, exactness, kernels
from gridworld_sensors.compiling.functions import Function
from gridworld_sensors.compiling.packs import Fixed, Item, Method, Pack, describe, is_packable
from gridworld_sensors.compiling.values import CLASSES, Native, digest
from gridworld_sensors.compiling.verbs import Verb

COMPILED_AS: dict[Any, Any] = {}  # what compiled code calls in place of some function or class
MOST_FUNCTIONS = 500  # so that a call into a large library is not followed to its end
LONG = 32  # a list of more numbers than this is frozen as an array
_LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names} - {"__main__"}
_UNREPEATABLE = re.compile(r"(_?random|numpy.random|time)(\.|$)")  # Numba's give other numbers than Python's


class Unreadable:
    """Stands for what compiled code cannot have. A hook that does use it runs as Python."""

    def __repr__(self) -> str:
        return "unreadable"


UNREADABLE = Unreadable()


class Snapshot:
    """`hooks` are functions, or methods of `owner`. Those are members of `pack`, under their keys in `hooks`.

    The owner's numbers and arrays are read when a hook runs, so other settings need no other code.
    """

    def __init__(self, owner: Any, hooks: Mapping[str, Callable[..., Any]], ours: bool = False) -> None:
        self.ours, self.names = ours, set[str]()
        self.inherited: set[tuple[type, str]] = set()
        while True:
            known = len(self.names), len(self.inherited)
            self.functions: dict[FunctionType, Function] = {}
            self.strings, self.verbs, self.kernels, self._path = (
                set[str](),
                set[Verb](),
                set[str](),
                [id(owner)],
            )
            members = self._attributes(owner) | {f"hook {name}": hook for name, hook in hooks.items()}
            self.pack = Pack({name: self._member(owner, each, fixed=False) for name, each in members.items()})
            if known == (len(self.names), len(self.inherited)):
                break
        read = [
            (
                _describe_code(each.code),
                describe((tuple(each.scope.items()), *each.cells, *each.defaults.items())),
            )
            for each in self.functions.values()
        ]
        self.key = digest((describe(self.pack), read, sorted(self.kernels)))
        for each in self.functions.values():
            each.name += f"_{self.key}"

    def _attributes(self, owner: Any) -> dict[str, Any]:
        if isinstance(owner, ModuleType):
            return {name: vars(owner)[name] for name in sorted(self.names & vars(owner).keys())}
        sources = {name: (owner, name) for name in self.names & set(dir(owner)) if not name.startswith("__")}
        for cls, name in self.inherited:
            if isinstance(owner, cls):
                sources[_inherited(cls, name)] = super(cls, owner), name
        return {key: _attribute(*sources[key]) for key in sorted(sources)}

    def _member(self, owner: Any, value: Any, fixed: bool) -> Any:
        if isinstance(value, MethodType) and (value.__self__ is owner or value.__self__ is type(owner)):
            function = self._frozen(value.__func__)
            return Method(function) if isinstance(function, Native) else Fixed(UNREADABLE)
        frozen = self._frozen(value)
        return frozen if not fixed and is_packable(frozen) else Fixed(frozen)

    def _frozen(self, value: Any) -> Any:
        if value is UNREADABLE:
            return value
        if isinstance(value, Enum):
            return self._frozen(value.value) if isinstance(value, int | str) else UNREADABLE
        if isinstance(value, np.generic) and value.dtype.kind in "bifU":
            value = value.item()
        if isinstance(value, str):
            self.strings.add(value)
        if isinstance(value, Verb):
            self.verbs.add(value)
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            return UNREADABLE
        if value is None or isinstance(value, int | float | complex | str | Native | np.generic | np.dtype):
            return value
        if isinstance(value, np.ndarray):
            return _frozen_array(value)
        if type(value) in CLASSES:
            return value if isinstance(value, tuple) else UNREADABLE
        if id(value) in self._path:
            return UNREADABLE
        if callable(value):
            return self._callable(value)
        return self._collection(value)

    def _collection(self, value: Any) -> Any:
        self._path.append(id(value))
        try:
            if isinstance(value, list | tuple | range):
                return self._sequence(value)
            if isinstance(value, Mapping):
                return self._dict(value)
            if _UNREPEATABLE.match(_module_of(value)):
                return UNREADABLE
            members = self._attributes(value)
            return Pack({name: self._member(value, each, fixed=True) for name, each in members.items()})
        finally:
            self._path.pop()

    def _sequence(self, value: Any) -> Any:
        if len(value) > LONG and all(type(each) is type(value[0]) in (int, float, bool) for each in value):
            return _frozen_array(np.array(value))
        parts = [self._frozen(each) for each in value]
        return value._make(parts) if hasattr(value, "_make") else tuple(parts)

    def _dict(self, value: Mapping[Any, Any]) -> Pack:
        keys, values = (tuple(map(self._frozen, each)) for each in (value.keys(), value.values()))
        items = tuple(zip(keys, values, strict=True))
        members: dict[Any, Any] = {
            Item(key): Fixed(each) for key, each in items if isinstance(key, str | int | float | tuple)
        }
        members |= {"_keys": Fixed(keys), "_values": Fixed(values), "_items": Fixed(items)}
        methods = {name: Method(library(each)) for name, each in vars(_Dict).items() if name in self.names}
        return Pack(members | methods)

    def _callable(self, value: Any) -> Any:
        if extending.is_jitted(value):
            if not kernels.is_ours(value):
                return self._frozen(value.py_func)
            self.kernels.add(kernels.source_key(value.__module__))
            return value
        if isinstance(value, MethodType) or _UNREPEATABLE.match(_module_of(value)):
            return UNREADABLE
        if isinstance(value, Hashable) and (
            replacement := COMPILED_AS.get(value) or exactness.MATH.get(value)
        ):
            return self._frozen(replacement)
        if _module_of(value).split(".")[0] in _LIBRARIES:
            return value
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self.functions.get(value) or self._function(value)
        return self._collection(value)

    def _class(self, cls: type) -> Any:
        if issubclass(cls, tuple | BaseException):  # Numba makes these itself
            self.kernels.add(
                repr(
                    describe(
                        (
                            getattr(cls, "_fields", ()),
                            *map(self._frozen, getattr(cls, "_field_defaults", {}).values()),
                        )
                    )
                )
            )
            return cls
        return self._collection(cls)

    def _function(self, function: FunctionType) -> Any:
        if len(self.functions) >= MOST_FUNCTIONS or bytecode.catches(function.__code__):
            return UNREADABLE
        code, path, self._path = _prepared(function.__code__), self._path, []
        name = f"{function.__name__.strip('<>')}_{len(self.functions)}"
        frozen = self.functions[function] = Function(function, code, name, self.ours)
        names = sorted({name for part in bytecode.nested(code) for name in part.co_names})
        self.names.update(names)
        for part in bytecode.nested(code):
            self._frozen(tuple(each for each in part.co_consts if isinstance(each, str | tuple)))
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        for name in names:
            if name.startswith(bytecode.SUPER):
                inherited = cells["__class__"].cell_contents, name.removeprefix(bytecode.SUPER)
                self.inherited.add(inherited)
                frozen.scope[name] = exactness.Inherited(_inherited(*inherited))
            elif name in function.__globals__:
                frozen.scope[name] = self._frozen(function.__globals__[name])
            elif name in _BUILT_IN:
                frozen.scope[name] = self._frozen(_BUILT_IN[name])
        frozen.cells = [
            None if name == "__class__" else self._frozen(_attribute(cell, "cell_contents"))
            for name, cell in cells.items()
        ]
        positional = function.__code__.co_varnames[: function.__code__.co_argcount]
        defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        frozen.defaults = {
            name: self._frozen(each) for name, each in (defaults | (function.__kwdefaults__ or {})).items()
        }
        self._path = path
        return frozen


@functools.cache
def _snapshot_of(function: FunctionType) -> Snapshot:
    return Snapshot(None, {"itself": function}, ours=True)


def library(function: Any) -> Function:
    """One of our own plain functions, such as a method of a body."""
    return _snapshot_of(function).functions[function]


@functools.lru_cache(maxsize=256)
def verbs_behind(names: frozenset[str]) -> set[Verb]:
    """Those that the members of our classes with some names may call."""
    waiting, seen, verbs = list(names), set[str](), set[Verb]()
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            for member in (getattr(cls, name, None) for cls in CLASSES):
                for each in (member.fget, member.fset) if isinstance(member, property) else (member,):
                    if isinstance(each, FunctionType):
                        verbs |= _snapshot_of(each).verbs
                        waiting += _snapshot_of(each).names
    return verbs


_prepared = functools.lru_cache(maxsize=4096)(bytecode.prepared)


def _attribute(owner: Any, name: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return getattr(owner, name)
    except Exception:  # a property that no hook may even use
        return UNREADABLE


def _inherited(cls: type, name: str) -> str:
    return f"{name} after {cls.__module__}.{cls.__qualname__}"


def _module_of(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType):
        return value.__globals__.get("__name__", "")
    if isinstance(value, type) and value.__module__ == "builtins" and not hasattr(builtins, value.__name__):
        return ""  # `exec` made it
    owner = getattr(value, "__self__", None)
    return getattr(value, "__module__", None) or type(value if owner is None else owner).__module__


def _frozen_array(array: np.ndarray) -> Any:
    if array.dtype.kind not in "biufcV" or type(array) is not np.ndarray:
        return UNREADABLE
    copy = array.copy()
    copy.setflags(write=False)
    return copy


def _describe_code(code: CodeType) -> Any:
    constants = [
        _describe_code(each)
        if isinstance(each, CodeType)
        else sorted(map(repr, each))
        if isinstance(each, frozenset)
        else repr(each)
        for each in code.co_consts
    ]
    return (
        code.co_code,
        code.co_names,
        code.co_varnames,
        code.co_freevars,
        code.co_argcount,
        code.co_flags,
        constants,
    )


class _Dict:
    """The methods of a dict that is frozen."""

    def get(self: Any, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def keys(self: Any) -> Any:
        return self._keys

    def values(self: Any) -> Any:
        return self._values

    def items(self: Any) -> Any:
        return self._items


def _any(values: Iterable[Any]) -> bool:
    for value in values:  # noqa: SIM110
        if value:
            return True
    return False


def _all(values: Iterable[Any]) -> bool:
    for value in values:  # noqa: SIM110
        if not value:
            return False
    return True


def _distance(a: Any, b: Any) -> float:
    (x, y), (other_x, other_y) = a, b
    return math.hypot(x - other_x, y - other_y)


def _remainder(x: float, y: float) -> float:
    return x - y * round(x / y)


# What Numba lacks, and what would tell a frozen value from the real one.
_BUILT_IN = {"any": _any, "all": _all} | dict.fromkeys(
    ("getattr", "hasattr", "isinstance", "type"), UNREADABLE
)
COMPILED_AS |= {math.dist: _distance, math.remainder: _remainder, math.fmod: np.fmod}
