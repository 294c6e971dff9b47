"""Packs: named values that compiled code reads through one pointer, so that a call hands over one number.

A pack is a table of 64-bit words. An array takes its address, its shape and its strides, and a number takes
one word. What is fixed, such as a string or a function, takes none: it is part of the pack's type.
"""

import functools
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, imputils
from numba.core.typing import templates

from gridworld_sensors.compiling.values import (
    CLASSES,
    CallType,
    Native,
    array_type,
    assemble,
    digest,
    instance_type,
)

WORD = ir.IntType(64)
_NUMBERS = {bool: types.boolean, int: types.int64, float: types.float64}


class Item(NamedTuple):
    """The name of a member that is read with brackets, as a dict's are."""

    key: Any


class Method(NamedTuple):
    """A member that is called with the pack as its first argument."""

    function: Native


class Fixed(NamedTuple):
    """A member that is compiled in."""

    value: Any


class Pack:
    """It keeps its members alive. Nothing is worked out until compiled code needs it."""

    def __init__(self, members: Mapping[Any, Any], strided: bool = False) -> None:
        """If `strided`, no array is taken for contiguous, so that the type does not depend on the shapes."""
        self.members, self.strided = members, strided

    @functools.cached_property
    def packed(self) -> dict[Any, Any]:
        return {
            name: Pack({Item(key): item for key, item in value.items()}, self.strided)
            if isinstance(value, dict)
            else value
            for name, value in self.members.items()
        }

    @functools.cached_property
    def words(self) -> np.ndarray:
        return np.array([*_words(self.packed.values()), 0], np.int64)

    @functools.cached_property
    def pointer(self) -> int:
        return self.words.ctypes.data

    def __index__(self) -> int:
        """What a kernel takes it as."""
        return self.pointer

    @functools.cached_property
    def _numba_type_(self) -> "PackType":
        return _pack_type(
            tuple((name, _member_type(value, self.strided)) for name, value in self.packed.items())
        )

    def replace(self, name: str, value: Any) -> None:
        """Change a member to another of the same type, where compiled code will find it."""
        self.members = {**self.members, name: value}
        if "packed" in vars(self):
            if _member_type(value) != _member_type(self.packed[name]):
                raise TypeError(f"member {name!r} of a pack cannot change its type")
            self.packed[name] = value
            start, words = self._numba_type_.starts[name], list(_words([value]))
            self.words[start : start + len(words)] = words


def is_packable(value: Any) -> bool:
    """Whether a value can be read from a pack's words, and so need not be compiled in."""
    if isinstance(value, tuple):
        return all(map(is_packable, value))
    return type(value) in _NUMBERS or isinstance(value, np.ndarray)


def describe(value: Any) -> Any:
    """All about a value that compiled code depends on, in a form whose repr is the same in any process."""
    match value:
        case Pack():
            return [(name, describe(_member_type(each))) for name, each in value.packed.items()]
        case Native():
            return value.name
        case _FixedType():
            return describe(value.member)
        case np.ndarray():
            return value.dtype.descr, value.shape, digest(value.tobytes())
        case tuple():
            return type(value).__name__, getattr(value, "_fields", ()), [describe(each) for each in value]
        case PackType():
            return [(name, describe(kind)) for name, kind in value.kinds.items()]
    if hasattr(value, "__module__") and hasattr(value, "__qualname__"):  # a library's function or class
        return value.__module__, value.__qualname__
    return repr(value)


def _parts(value: Any) -> Sequence[Any]:
    return value if isinstance(value, tuple) else [getattr(value, name) for name in CLASSES[type(value)]]


def _words(values: Any) -> Iterator[int]:
    for value in values:
        if isinstance(value, np.ndarray):
            yield from (value.ctypes.data, *value.shape, *value.strides)
        elif isinstance(value, Pack):
            yield value.pointer
        elif isinstance(value, np.generic):
            yield from _words([value.item()])
        elif isinstance(value, float):
            yield from struct.unpack("q", struct.pack("d", value))
        elif isinstance(value, int):
            yield value
        elif not (value is None or isinstance(value, Fixed | Method)):
            yield from _words(_parts(value))


def words_of(kind: Any, value: Any) -> list[int]:
    """The words of a value that is no tuple, as a member of this `kind`."""
    if isinstance(kind, types.Number):
        return np.array([value], kind.name).view(np.int64).tolist()
    return list(_words([value]))


class _FixedType:
    """Stands in a pack's type for a member that takes no words."""

    def __init__(self, member: Fixed | Method) -> None:
        self.member = member

    def __hash__(self) -> int:
        return hash(repr(describe(self)))

    def __eq__(self, other: object) -> bool:
        return describe(self) == describe(other)


def _member_type(value: Any, strided: bool = False) -> Any:
    if isinstance(value, np.ndarray):
        return array_type(
            value.dtype, value.ndim, value.flags.c_contiguous and not strided, value.flags.writeable
        )
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Fixed | Method):
        return _FixedType(value)
    if isinstance(value, Pack):
        return value._numba_type_
    if type(value) in _NUMBERS or value is None:
        return _NUMBERS.get(type(value), types.none)
    kinds = [_member_type(part, strided) for part in _parts(value)]
    if type(value) in CLASSES:
        return instance_type(type(value), kinds)
    return types.BaseTuple.from_types(kinds, type(value))


def _size(kind: Any) -> int:
    if isinstance(kind, _FixedType | types.NoneType):
        return 0
    if isinstance(kind, types.Array):
        return 1 + 2 * kind.ndim
    return sum(map(_size, kind.types)) if hasattr(kind, "types") else 1 + (kind == types.complex128)


class PackType(types.Type):
    def __init__(self, members: tuple[tuple[Any, Any], ...]) -> None:
        self.kinds = dict(members)
        self.starts = dict(
            zip(self.kinds, np.cumsum([0, *map(_size, self.kinds.values())]).tolist(), strict=False)
        )
        self.keys = [name.key for name in self.kinds if isinstance(name, Item)]
        super().__init__(f"Pack_{digest(describe(self))}")

    def type_of(self, name: Any) -> Any:
        """That of a member as compiled code has it, or None if there is no such member."""
        kind = self.kinds.get(name)
        if not isinstance(kind, _FixedType):
            return kind
        if isinstance(kind.member, Method):
            return CallType(kind.member.function, self)
        return constant_type(kind.member.value)

    def load(self, context: Any, builder: Any, pointer: Any, name: Any) -> Any:
        kind, shown = self.kinds[name], self.type_of(name)
        if not isinstance(kind, _FixedType):
            words = (builder.load(builder.gep(pointer, [WORD(k)])) for k in range(self.starts[name], 1 << 30))
            return _load(context, builder, kind, words)
        if isinstance(kind.member, Method):
            return assemble(context, builder, shown, [pointer])
        return context.get_constant_generic(builder, shown, kind.member.value)


_pack_type = functools.lru_cache(maxsize=256)(PackType)


def constant_type(value: Any) -> Any:
    """A string keeps its value, so that it can name a field."""
    if isinstance(value, str):
        return types.literal(value)
    return numba.core.registry.cpu_target.typing_context.resolve_value_type(value)


def _load(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(next(words), array.data.type)
        shape, strides = ([next(words) for _ in range(kind.ndim)] for _ in range(2))
        size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
        context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return array._getvalue()
    if isinstance(kind, types.NoneType):
        return context.get_dummy_value()
    if isinstance(kind, PackType):
        return builder.inttoptr(next(words), WORD.as_pointer())
    if kind == types.float64:
        return builder.bitcast(next(words), ir.DoubleType())
    if kind == types.complex128:
        return assemble(context, builder, kind, [_load(context, builder, types.float64, words) for _ in "xy"])
    if kind in (types.boolean, types.int64, types.uint64):
        return context.cast(builder, next(words), types.int64, kind)
    return assemble(context, builder, kind, [_load(context, builder, each, words) for each in kind.types])


@extending.register_model(PackType)
class _PackModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: PackType) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


@extending.unbox(PackType)
def _from_pointer(kind: PackType, number: Any, c: Any) -> Any:
    """Python hands a kernel a pack's `pointer`."""
    return extending.NativeValue(c.builder.inttoptr(c.pyapi.long_as_longlong(number), WORD.as_pointer()))


@imputils.lower_constant(PackType)
def _constant_pack(context: Any, builder: Any, kind: PackType, pack: Pack) -> Any:
    """All of its members are fixed."""
    return cgutils.get_null_value(WORD.as_pointer())


@templates.infer_getattr
class _PackAttributes(templates.AttributeTemplate):
    key = PackType

    def generic_resolve(self, kind: PackType, name: str) -> Any:  # type: ignore[override]
        return kind.type_of(name)


@extending.lower_getattr_generic(PackType)
def _get_member(context: Any, builder: Any, kind: PackType, pointer: Any, name: str) -> Any:
    return kind.load(context, builder, pointer, name)
