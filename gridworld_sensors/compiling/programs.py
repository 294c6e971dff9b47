"""Compiling some hooks and keeping them on disk, or running them as Python where that cannot be."""

import functools
import linecache
import logging
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core import errors

from gridworld_sensors.compiling import functions, kernels
from gridworld_sensors.compiling.chains import Call
from gridworld_sensors.compiling.packs import WORD, Pack, PackType
from gridworld_sensors.compiling.snapshot import Snapshot, library, verbs_behind
from gridworld_sensors.compiling.values import Native, digest
from gridworld_sensors.compiling.verbs import VERBS, Host

Runner = Callable[[Any, Any, Any], None]  # of a hook, a host and a tuple of arrays

_ENTRIES: dict[str, kernels.Entries | None] = {}  # by key; None for what does not compile
_NOTICED: set[tuple[str, str]] = set()
_LOG = logging.getLogger("gridworld_sensors")
_LOCK = threading.RLock()


class NotCompiledWarning(UserWarning):
    """A hook runs as Python."""


def reads_only(*members: str) -> Callable[[Any], Any]:
    """Mark a hook that needs only these members of its host, so that the others' types are not in its key."""

    def mark(hook: Any) -> Any:
        hook.members = members
        return hook

    return mark


class Compiled(NamedTuple):
    """A runner, with its hook and its host. It raises at anything unusual, without saying why.

    The caller then undoes its work, and asks Python.
    """

    entries: kernels.Entries
    owner: Pack
    host: Pack

    def __call__(self, arrays: tuple) -> None:
        self.entries[False](self.owner.pointer, self.host.pointer, arrays)

    def link(self, arrays: Callable[[], tuple], otherwise: Callable[[], Any]) -> Call:
        pointers = self.owner.pointer, self.host.pointer
        return Call(self.entries, lambda: (*pointers, arrays()), otherwise, may_raise=True)


class Program:
    """Some `hooks`, which are functions or methods of `owner`, with all that they read as it is now.

    Each has a snapshot of its own, so an edit compiles only the hooks that can reach it.
    """

    def __init__(self, owner: Any, hooks: Mapping[str, Callable[..., Any]]) -> None:
        self.hooks, self.snapshots = hooks, {name: Snapshot(owner, {name: hooks[name]}) for name in hooks}
        # Any that they can pass as a name.
        self.strings = sorted({text for snapshot in self.snapshots.values() for text in snapshot.strings})

    def compile(self, name: str, runner: Runner, host: Host, arrays: tuple = ()) -> Compiled | None:
        """`runner(hook, host, arrays)` as a function of such arrays, or None after a notice."""
        if kernels.INTERPRETED:
            return None
        snapshot, members = self.snapshots[name], getattr(self.hooks[name], "members", None)
        seen = host.part(members) if members else host
        kinds = snapshot.pack._numba_type_, seen._numba_type_, numba.typeof(arrays)
        key = _key(snapshot.key, name, runner, kinds)
        with _LOCK:
            if key not in _ENTRIES:
                _ENTRIES[key] = self._build(key, name, runner, *kinds)
        if (entry := _ENTRIES[key]) is None:
            return None
        for verb in snapshot.verbs | verbs_behind(frozenset(snapshot.names | {"_after"})):
            verb.link(host.stage)  # type: ignore[attr-defined]
        return Compiled(entry, snapshot.pack, seen)

    def _build(self, key: str, name: str, runner: Any, owner: PackType, host: PackType, arrays: Any) -> Any:
        scope = {
            "RUN": library(runner),
            "HOOK": _FromPointer(owner, f"hook {name}"),
            "HOST": _FromPointer(host),
        }
        entry = FunctionType(_entry.__code__, {"__name__": __name__, **scope})
        entry.__qualname__ = f"hook_{key}"
        try:
            with warnings.catch_warnings(action="ignore", category=errors.NumbaWarning):
                entries = kernels.Entries(kernels.cached(entry, **functions.OPTIONS))
                entries[False] = entries.kernel.compile((types.int64, types.int64, arrays))
                return entries
        except Exception as error:  # Numba raises all kinds
            _LOG.debug("Numba's reason: %s", error)
            place = functions.failed_at(error)
        self.notice(name, "Numba cannot compile this line", place)
        return None

    def notice(self, name: str, cause: str, place: tuple[str, int] | None = None) -> None:
        """Say, once, that a hook runs as Python."""
        hook = self.hooks[name]
        code = getattr(hook.__func__ if isinstance(hook, MethodType) else hook, "__code__", None)
        if (self.snapshots[name].key, name) not in _NOTICED:
            _NOTICED.add((self.snapshots[name].key, name))
            file, line = place or ((code.co_filename, code.co_firstlineno) if code else ("?", 0))
            linecache.checkcache(file)
            message = (
                f"{cause}, so `{getattr(hook, '__qualname__', name)}` runs as Python, "
                '20 to 100 times slower. The manual\'s page "What compiles" says what to write instead.'
            )
            warnings.warn_explicit(message, NotCompiledWarning, file, line)


@functools.lru_cache(maxsize=1024)
def _key(snapshot: str, name: str, runner: Runner, kinds: tuple[Any, ...]) -> str:
    sources = kernels.source_key(runner.__module__), kernels.source_key(__name__), np.__version__
    return digest((snapshot, name, library(runner).name, kinds, sources, [verb.name for verb in VERBS]))  # type: ignore[arg-type]


def _entry(owner: int, host: int, arrays: tuple) -> None:
    RUN(HOOK(owner), HOST(host), arrays)  # type: ignore[name-defined]  # noqa: F821


class _FromPointer(Native):
    """A pack, or one of its members. An entry takes plain numbers, as Numba's cache pickles its types."""

    def __init__(self, pack: PackType, member: str | None = None) -> None:
        self.pack, self.member, self.name = pack, member, f"{member} at {pack}"

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return (self.pack.type_of(self.member) if self.member else self.pack)(types.int64)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        pointer = builder.inttoptr(values[0], WORD.as_pointer())
        return self.pack.load(context, builder, pointer, self.member) if self.member else pointer
