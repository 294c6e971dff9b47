"""Chains: kernels that run one after another in a single call from Python.

Python takes longer to hand a kernel its arrays than most kernels take for one world. So a `Call` keeps its
arguments in a pack, and a `Chain` goes from one to the next by their addresses. It comes back to Python only
for a link that is a Python function, and for a kernel that asks for help by returning a negative number.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import extending, types
from numba.core import cgutils

from gridworld_sensors.compiling import kernels
from gridworld_sensors.compiling.kernels import Entries, kernel
from gridworld_sensors.compiling.packs import WORD, PackType, words_of
from gridworld_sensors.compiling.values import call_at

AGAIN = object()  # a link's Python returns it once it has replaced arrays, to bind all anew and run again
_RAISED = -(2**62)
_ALWAYS = np.ones(1, bool)
# The words of a link's header. All but `_WANTED` and the results are addresses, and 0 is none.
_CODE, _PACK, _FLAG, _WANTED, _COUNT, _LENGTH, _RESULTS = range(7)
_MOST_RESULTS = 2


class Prefix(NamedTuple):
    """An argument that is the first `rows[0]` of an `array`, as many as an earlier link has filled."""

    array: np.ndarray
    rows: np.ndarray


class Link:
    """A Python `function`. It is skipped unless `when[0]`, which an earlier link may set, is as `wanted`."""

    def __init__(self, function: Any, when: np.ndarray = _ALWAYS, wanted: bool = True) -> None:
        self.function, self.when = function, when
        self.header = np.zeros(_RESULTS + _MOST_RESULTS, np.int64)
        self.header[_FLAG], self.header[_WANTED] = when.ctypes.data, wanted

    def in_python(self) -> Any:
        """Do what is left, once a chain has stopped here."""
        return self.function()

    def unbind(self) -> None:
        self.header[_CODE] = 0


class Call(Link):
    """A kernel, which returns whole numbers or nothing, and its `arguments`, or a function that gives them.

    If its first result is negative, or if it `may_raise` and does, Python goes on with `otherwise`.
    Python makes the first two calls, so a chain that runs only once costs nothing to bind.
    """

    def __init__(
        self,
        entries: Entries,
        arguments: tuple | Callable[[], tuple],
        otherwise: Callable[[], Any] | None = None,
        *,
        variant: Any = False,
        may_raise: bool = False,
        when: np.ndarray = _ALWAYS,
        wanted: bool = True,
    ) -> None:
        super().__init__(otherwise, when, wanted)
        self.entries, self.arguments, self.variant, self.may_raise = entries, arguments, variant, may_raise
        self.results, self._has_run = self.header[_RESULTS:], False

    def in_python(self) -> Any:
        if not self.header[_CODE]:
            self._run(self.arguments() if callable(self.arguments) else self.arguments)
        if self.results[0] == _RAISED and not self.may_raise:
            raise RuntimeError(f"kernel {self.entries.kernel.__name__} raised an error")
        return self.function() if self.results[0] < 0 else None

    def _run(self, arguments: tuple) -> None:
        try:
            returned = self.entries[self.variant](*resolved(arguments))
        except Exception:
            if not self.may_raise:
                raise
            returned = _RAISED
        self.results[:] = returned or 0
        if self._has_run and not kernels.INTERPRETED:
            self._bind(arguments)
        self._has_run = True

    def _bind(self, arguments: tuple) -> None:
        compiled = self.entries.compiled(self.variant)
        words = [kernels.address_of(compiled), self.results.ctypes.data]
        lengths = []
        for kind, value in _leaves(compiled.signature.args, arguments):
            if isinstance(value, Prefix):
                lengths.append((value.rows.ctypes.data, len(words) + 1))
            words += words_of(kind, value.array if isinstance(value, Prefix) else value)
        self._kept = arguments, (pack := np.array(words, np.int64))
        if lengths:
            [(count, word)] = lengths
            self.header[_COUNT], self.header[_LENGTH] = count, pack[word:].ctypes.data
        self.header[_PACK] = pack.ctypes.data
        self.header[_CODE] = _caller_for(compiled.signature.args, compiled.signature.return_type)


def resolved(arguments: tuple) -> tuple:
    """The same, with each Prefix as the array that it stands for now."""
    if type(arguments) is Prefix:
        return arguments.array[: max(arguments.rows[0], 0)]  # type: ignore[return-value]
    return tuple(map(resolved, arguments)) if type(arguments) is tuple else arguments


def _leaves(kinds: Any, values: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    for kind, value in zip(kinds, values, strict=True):
        yield from _leaves(kind, value) if isinstance(kind, types.BaseTuple) else [(kind, value)]


class Chain:
    """Some `links`, which `run` in order. A plain function may stand for a Link."""

    def __init__(self, links: Iterable[Link | Callable[[], Any]]) -> None:
        self.links = [link if isinstance(link, Link) else Link(link) for link in links]
        self.count, self.headers = len(self.links), np.array([k.header.ctypes.data for k in self.links], int)
        self._follow = (
            functools.partial(_next_due, self.links)
            if kernels.INTERPRETED
            else _FOLLOW.bind((self.headers.ctypes.data, self.count), 0)
        )

    def run(self) -> None:
        at = self._follow(0)
        while at < self.count:
            if self.links[at].in_python() is AGAIN:
                for link in self.links:
                    link.unbind()
            else:
                at += 1
            at = self._follow(at)


def _next_due(links: list[Link], start: int) -> int:
    due = (at for at in range(start, len(links)) if links[at].when[0] == links[at].header[_WANTED])
    return next(due, len(links))


def _pointer_to(kind: Any) -> Any:
    def typed(typing: Any, address: Any) -> Any:
        pointer = types.CPointer(kind)
        return pointer(address), lambda context, builder, _, values: builder.inttoptr(
            values[0], context.get_value_type(pointer)
        )

    return extending.intrinsic(typed)


_words_at, _bytes_at = _pointer_to(types.int64), _pointer_to(types.uint8)


@extending.intrinsic
def _call_caller(typing: Any, code: Any, pack: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.inttoptr(values[1], WORD.as_pointer())
        call_at(context, builder, values[0], types.none, [types.CPointer(types.int64)], [pointer])
        return context.get_dummy_value()

    return types.none(code, pack), emit


@kernel
def _follow(headers: int, count: int, start: int) -> int:
    """Run links from `start` on. Returns the first that needs Python, or `count`."""
    for at in range(start, count):
        header = _words_at(_words_at(headers)[at])
        if _bytes_at(header[_FLAG])[0] != header[_WANTED]:
            continue
        if not header[_CODE]:
            return at
        if header[_COUNT]:
            _words_at(header[_LENGTH])[0] = max(_words_at(header[_COUNT])[0], 0)
        _call_caller(header[_CODE], header[_PACK])  # type: ignore[call-arg]
        if header[_RESULTS] < 0:
            return at
    return count


@extending.intrinsic
def _call_packed(typing: Any, pack: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code, results, packed = (pack.load(context, builder, values[0], name) for name in _PACKED[:-1])
        kinds, returns = pack.kinds["arguments"].types, pack.kinds["returns"]
        status, result = call_at(
            context, builder, code, returns, kinds, cgutils.unpack_tuple(builder, packed)
        )
        if isinstance(returns, types.BaseTuple):
            first, *rest = cgutils.unpack_tuple(builder, result)
        elif returns == types.none:
            first, rest = WORD(0), []
        else:
            first, rest = context.cast(builder, result, returns, types.int64), []
        cells = builder.inttoptr(results, WORD.as_pointer())
        for k, value in enumerate([builder.select(status.is_error, WORD(_RAISED), first), *rest]):
            builder.store(value, builder.gep(cells, [WORD(k)]))
        return context.get_dummy_value()

    return types.none(pack), emit


_PACKED = "code", "results", "arguments", "returns"  # the last is there for its type alone


@kernel
def _caller(pack: Any) -> None:
    _call_packed(pack)  # type: ignore[call-arg]


@functools.cache
def _caller_for(kinds: tuple[Any, ...], returns: Any) -> int:
    """The address of code that calls any kernel with this signature, from a pack."""
    members = types.int64, types.int64, types.Tuple(kinds), returns
    return kernels.address_of(
        kernels.compile_for(_caller, (PackType(tuple(zip(_PACKED, members, strict=True))),))
    )


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(np.uint64(len(source))):  # an index that cannot be negative lets LLVM copy in blocks
        target[k] = source[k]


@kernel
def _fill(target: np.ndarray, byte: int) -> None:
    for k in range(np.uint64(len(target))):
        target[k] = byte


_FOLLOW, _COPY, _FILL = Entries(_follow), Entries(_copy), Entries(_fill)


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return np.ndarray(array.nbytes, np.uint8, array)


def copying(source: np.ndarray, target: np.ndarray, when: np.ndarray = _ALWAYS) -> Call:
    """Both are contiguous and writable, and have one size."""
    return Call(_COPY, (_bytes_of(source), _bytes_of(target)), when=when)


def filling(target: np.ndarray, byte: int = 0) -> Call:
    return Call(_FILL, (_bytes_of(target), byte))
