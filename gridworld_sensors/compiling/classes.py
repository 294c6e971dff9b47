"""Our plain classes in compiled code: their members, properties, methods, operators and loops.

Each is written once, in Python, and runs as it stands when a game is not compiled.
"""

import numbers
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any, NoReturn, TypeVar

import numpy as np
from numba import extending, types
from numba.core import cgutils, errors, imputils
from numba.core.typing import templates

from gridworld_sensors.compiling import lookup
from gridworld_sensors.compiling.packs import WORD, PackType
from gridworld_sensors.compiling.snapshot import COMPILED_AS, library
from gridworld_sensors.compiling.values import (
    CLASSES,
    BodiesType,
    CallType,
    InstanceType,
    Native,
    PairType,
    assemble,
    bail_out,
    bare,
    instance_type,
)

Plain = TypeVar("Plain")


def compiles(*members: str) -> Callable[[type[Plain]], type[Plain]]:
    """Let hooks use a class. Its constructor takes its data `members`, which never change."""

    def register(cls: type[Plain]) -> type[Plain]:
        CLASSES[cls], COMPILED_AS[cls] = members, _Constructor(cls)
        if issubclass(cls, tuple):
            extending.typeof_impl.register(cls)(lambda value, context: instance_type(cls, ()))
        return cls

    return register


def compiled_as(other: Any) -> Callable[[Plain], Plain]:
    """Have compiled code call another function, or a class, in place of this function."""

    def register(function: Plain) -> Plain:
        COMPILED_AS[function] = other
        return function

    return register


class _Constructor(Native):
    def __init__(self, cls: type) -> None:
        self.cls, self.name = cls, cls.__name__

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        if keywords or len(arguments) != len(CLASSES[self.cls]):
            raise errors.TypingError(f"{self.name} takes {CLASSES[self.cls]}")
        kind = instance_type(self.cls, [bare(types.unliteral(each)) for each in arguments])
        if isinstance(kind, PairType) and not all(
            isinstance(bare(each), types.Number | types.Boolean) for each in arguments
        ):
            raise errors.TypingError(f"{self.name} takes numbers")
        return kind(*kind.types)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return assemble(context, builder, signature.return_type, values)


class _BailOut(Native):
    name = "bail_out"

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return types.none(*arguments)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        bail_out(context, builder, cgutils.true_bit)
        return context.get_dummy_value()


@compiled_as(_BailOut())
def refuse(error: type[Exception], message: str, *values: Any) -> NoReturn:
    """Raise an error, with some values in its message. Compiled code leaves the words to Python."""
    raise error(message.format(*values))


@compiled_as(np.int64)
def whole(element: Any) -> int:
    """An array's integer as Python has them. Numba's `int` leaves it narrow, or unsigned."""
    return int(element)


@compiled_as(np.float64)
def real(element: Any) -> float:
    """The same for a float, which Numba's `float` leaves at 32 bits."""
    return float(element)


class _ByType(Native):
    def __init__(self, usual: Callable[..., Any], special: Mapping[type, Callable[..., Any]]) -> None:
        self.usual, self.special, self.name = usual, special, f"{usual.__name__}_by_type"

    def __call__(self, first: Any, second: Any) -> Any:
        cls = tuple if isinstance(second, list | tuple) else type(second)
        return self.special.get(cls, self.usual)(first, second)

    def _chosen(self, kind: Any) -> Native:
        cls = tuple if isinstance(kind, types.BaseTuple | types.List) else getattr(bare(kind), "cls", None)
        cls = np.ndarray if isinstance(kind, types.Array) else cls
        return library(self.special.get(cls, self.usual))  # type: ignore[arg-type]

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return self._chosen(arguments[1]).signature(arguments, keywords)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return self._chosen(signature.args[1]).emit(context, builder, signature, values)


def by_type(usual: Callable[..., Any], special: Mapping[type, Callable[..., Any]]) -> Callable[..., Any]:
    """A function of two arguments, which is one of the `special` if the second is of its class."""
    return _ByType(usual, special)


class _Flatten(Native):
    name = "flatten"

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        [kind] = arguments
        return (
            kind
            if isinstance(kind, types.Array | types.List)
            else types.UniTuple(types.float64, _count(kind))
        )(kind)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        def leaves(kind: Any, value: Any) -> list[Any]:
            if not hasattr(kind, "types"):
                return [context.cast(builder, value, kind, types.float64)]
            return [
                leaf
                for k, each in enumerate(kind.types)
                for leaf in leaves(each, builder.extract_value(value, k))
            ]

        [kind], [value], wanted = signature.args, values, signature.return_type
        if isinstance(kind, types.Array | types.List):
            return imputils.impl_ret_borrowed(context, builder, kind, value)
        return assemble(context, builder, wanted, leaves(kind, value))


def _count(kind: Any) -> int:
    return sum(map(_count, kind.types)) if hasattr(kind, "types") else 1


@compiled_as(_Flatten())
def flattened(values: Any) -> Any:
    """The numbers in a number, or in tuples of them, one after another."""
    if isinstance(values, numbers.Number | np.bool_):
        return [values]
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"numbers, flags or Vectors are needed, not {values!r}")
    return [number for each in values for number in flattened(each)]


class _TupleLike(Native):
    name = "tuple_like"

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return arguments[0](*arguments)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        wanted, array = signature.args
        element = context.get_function(operator.getitem, array.dtype(array, types.intp))
        numbers = [
            element(builder, (values[1], context.get_constant(types.intp, k))) for k in range(len(wanted))
        ]
        return assemble(
            context,
            builder,
            wanted,
            [context.cast(builder, each, array.dtype, wanted.dtype) for each in numbers],
        )


@compiled_as(_TupleLike())
def tuple_like(example: tuple, row: np.ndarray) -> tuple:
    """A row's numbers. Compiled code takes their count and their type from the `example`."""
    return tuple(row.tolist())


@compiled_as(lookup.CallOn())
def call_on(objects: Any, key: str, method: str, *arguments: Any) -> Any:
    """Call a method of one of a dict's objects, which may be of different classes."""
    return getattr(objects[key], method)(*arguments)


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = InstanceType

    def generic_resolve(self, kind: InstanceType, name: str) -> Any:  # type: ignore[override]
        member = getattr(kind.cls, name, None)
        if name in CLASSES[kind.cls]:
            return kind.types[CLASSES[kind.cls].index(name)]
        if isinstance(member, property):
            return library(member.fget).signature([kind], {}).return_type
        return CallType(library(member), kind) if isinstance(member, FunctionType) else None


@extending.lower_getattr_generic(InstanceType)
def _get(context: Any, builder: Any, kind: InstanceType, value: Any, name: str) -> Any:
    if name in CLASSES[kind.cls]:
        return builder.extract_value(value, CLASSES[kind.cls].index(name))
    member = getattr(kind.cls, name)
    if isinstance(member, property):
        return lookup.call(context, builder, member.fget, [kind], [value])
    return assemble(context, builder, CallType(library(member), kind), [value])


@extending.lower_setattr_generic(InstanceType)
def _set(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    lookup.call(context, builder, getattr(signature.args[0].cls, name).fset, signature.args, values)


# Operators


def _equal(a: Any, b: Any) -> bool:
    if a is None or b is None:
        return a is None and b is None
    return a.slot == b.slot


def _unequal(a: Any, b: Any) -> bool:
    return not a == b  # noqa: SIM201


def _same_pair(a: Any, b: Any) -> bool:
    (x, y), (other_x, other_y) = a, b
    return x == other_x and y == other_y


def _is_something(value: Any) -> bool:
    return value is not None


def _is_nothing(value: Any) -> bool:
    return value is None


def _is_empty(bodies: Any) -> bool:
    return not bodies.__bool__()


def _of_pair(pair: Any, index: int) -> float:
    x, y = pair
    return (x, y)[index]


def _implementation(function: Any, kinds: Sequence[Any]) -> tuple[Native, list[Any], bool] | None:
    """What an operator does with some types, the types that it takes, and whether it takes them reversed."""
    plain, name = [bare(kind) for kind in kinds], function.__name__.strip("_")
    if isinstance(plain[0], PackType):
        return (lookup.OPERATORS[function], plain, False) if function in lookup.OPERATORS else None
    if not any(isinstance(kind, InstanceType) for kind in plain[:2]):
        return None
    paired = any(isinstance(kind, PairType) for kind in plain[:2])
    if function is operator.ne:
        return library(_unequal), list(kinds), False
    if function is operator.eq:
        return (library(_same_pair), plain, False) if paired else (library(_equal), list(kinds), False)
    if function in (bool, operator.not_) and isinstance(plain[0], BodiesType):
        return library(plain[0].cls.__bool__ if function is bool else _is_empty), plain, False  # type: ignore[attr-defined]
    if function in (bool, operator.not_):
        return library(_is_something if function is bool else _is_nothing), list(kinds), False
    if function is operator.getitem and isinstance(plain[0], PairType):
        return library(_of_pair), plain, False
    name = name.removeprefix("i") if function in _IN_PLACE else name
    for kind, method, flipped in zip(plain, (f"__{name}__", f"__r{name}__"), (False, True), strict=False):
        if isinstance(kind, InstanceType) and isinstance(getattr(kind.cls, method, None), FunctionType):
            return library(getattr(kind.cls, method)), plain, flipped
    return None


def _register(function: Any) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        native, kinds, flipped = _implementation(function, signature.args)  # type: ignore[misc]
        order = slice(None, None, -1 if flipped else 1)
        return native.emit(context, builder, signature.return_type(*kinds[order]), list(values)[order])

    class Template(templates.AbstractTemplate):
        key, prefer_literal = function, True

        def generic(self, arguments: Any, keywords: Any) -> Any:
            if not (arguments and (found := _implementation(function, arguments))):
                return None
            native, kinds, flipped = found
            order = slice(None, None, -1 if flipped else 1)
            signature = native.signature(kinds[order], {})
            return signature.return_type(*signature.args[order])

        def get_impl_key(self, signature: Any) -> Any:
            return emit

    templates.infer_global(function, types.Function(Template))
    extending.lower_builtin(emit, types.VarArg(types.Any))(emit)


_IN_PLACE = operator.iadd, operator.isub, operator.imul, operator.itruediv
for _name in "add sub mul truediv neg eq ne not_ getitem setitem contains".split():  # noqa: SIM905
    _register(getattr(operator, _name))
for _function in (*_IN_PLACE, abs, bool, len):
    _register(_function)


# Loops


class _LoopType(types.SimpleIteratorType):
    def __init__(self, bodies: BodiesType) -> None:
        self.bodies = bodies
        body = library(bodies.cls._at).signature([bodies, types.int64], {}).return_type  # type: ignore[attr-defined]
        super().__init__(f"loop over {bodies}", body)


BodiesType.iterator_type = property(_LoopType)
BodiesType.__abstractmethods__ = frozenset()


@extending.register_model(_LoopType)
class _LoopModel(extending.models.StructModel):
    def __init__(self, manager: Any, kind: _LoopType) -> None:
        super().__init__(
            manager, kind, [("bodies", kind.bodies), ("slot", types.EphemeralPointer(types.int64))]
        )


@extending.lower_builtin("getiter", BodiesType)
def _start_loop(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    slot = cgutils.alloca_once_value(builder, WORD(-1))
    return assemble(context, builder, signature.return_type, [values[0], slot])


@extending.lower_builtin("iternext", _LoopType)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _go_on(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    kind, (bodies, last) = signature.args[0].bodies, cgutils.unpack_tuple(builder, values[0], 2)
    slot = lookup.call(context, builder, kind.cls._after, [kind, types.int64], [bodies, builder.load(last)])
    builder.store(slot, last)
    result.set_valid(builder.icmp_signed(">=", slot, WORD(0)))
    result.yield_(lookup.call(context, builder, kind.cls._at, [kind, types.int64], [bodies, slot]))
