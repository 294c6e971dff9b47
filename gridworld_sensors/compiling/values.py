"""Numba's types for the values that a hook meets, beside numbers, strings, tuples and arrays.

A `Native` is something to call. An `InstanceType` is that of one of our plain classes, such as a Vector.
"""

import functools
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils, imputils
from numba.core.errors import TypingError
from numba.core.typeconv import Conversion

CLASSES: dict[type, tuple[str, ...]] = {}  # the plain classes that compile, each with its data members


def digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


def bare(kind: Any) -> Any:
    """The type of a value that may be None, when it is not."""
    return kind.type if isinstance(kind, types.Optional) else kind


def bail_out(context: Any, builder: Any, condition: Any) -> None:
    """Leave compiled code. The hook then runs again as Python, which gives the result or the error."""
    with builder.if_then(condition, likely=False):
        context.call_conv.return_user_exc(builder, ValueError, ("this needs Python",))


def call_at(context: Any, builder: Any, address: Any, returns: Any, kinds: Any, values: Any) -> Any:
    """Call compiled code by its address. Returns its status and its result."""
    form = context.call_conv.get_function_type(returns, kinds)
    code = builder.inttoptr(address, form.as_pointer())
    return context.call_conv.call_function(builder, code, returns, kinds, values)


class Native(ABC):
    """Something that compiled code can call. Its name reaches the linker, so it must tell its code."""

    name: str

    @abstractmethod
    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """That of a call with some types, with a type for each parameter."""

    @abstractmethod
    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        """Make the call, and give its result as a new reference."""

    @property
    def _numba_type_(self) -> Any:
        return CallType(self, None)


class CallType(types.Callable):
    """A Native, or a method, whose value is the object that it is bound to."""

    def __init__(self, native: Native, receiver: Any) -> None:
        self.native, self.receiver = native, receiver
        self.bound = () if receiver is None else (receiver,)
        super().__init__(f"{native.name} of {receiver}")

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        if any(isinstance(kind, types.Undefined | types.UndefVar) for kind in arguments):
            raise TypingError("an argument has no value yet")
        signature = self.native.signature((*self.bound, *arguments), dict(keywords))
        pysig, skipped = signature.pysig, len(self.bound)
        if pysig:
            pysig = type(pysig)(list(pysig.parameters.values())[skipped:], __validate_parameters__=False)
        return signature.replace(args=signature.args[skipped:], recvr=self, pysig=pysig)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return CallType


@extending.register_model(CallType)
class _CallModel(extending.models.StructModel):
    def __init__(self, manager: Any, kind: CallType) -> None:
        super().__init__(manager, kind, [("receiver", kind.receiver or types.none)])


@extending.lower_builtin(CallType, CallType, types.VarArg(types.Any))
def _call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, *kinds = signature.args
    receiver = [builder.extract_value(values[0], 0) for _ in kind.bound]
    return kind.native.emit(
        context, builder, signature.return_type(*kind.bound, *kinds), [*receiver, *values[1:]]
    )


@imputils.lower_constant(CallType)
def _unbound(context: Any, builder: Any, kind: CallType, native: Native) -> Any:
    return context.get_constant_null(kind)


class InstanceType(types.Type):
    """An object of one of the CLASSES. It is a value: its members never change."""

    def __init__(self, cls: type, kinds: Sequence[Any]) -> None:
        self.cls, self.types = cls, tuple(kinds)
        super().__init__(f"{cls.__name__}_{digest(self.types)}")


class BodiesType(InstanceType, types.IterableType):
    """One that a loop goes through by its methods `_after(slot)`, which gives -1 at the end, and `_at`."""

    iterator_type: Any  # classes.py gives it


class PairType(InstanceType, types.IterableType):
    """A tuple of two floats with methods of its own. Any pair of numbers is taken for one."""

    plain = types.UniTuple(types.float64, 2)

    @property
    def iterator_type(self) -> Any:
        return self.plain.iterator_type

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if _is_pair(other) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if _is_pair(other) else None


def _is_pair(kind: Any) -> bool:
    numbers = types.Integer | types.Float
    return isinstance(kind, types.BaseTuple) and [isinstance(t, numbers) for t in kind.types] == [True, True]  # type: ignore[attr-defined]


def instance_type(cls: type, kinds: Sequence[Any]) -> InstanceType:
    if issubclass(cls, tuple):
        return PairType(cls, PairType.plain.types)
    return (BodiesType if hasattr(cls, "_after") else InstanceType)(cls, kinds)


@extending.register_model(InstanceType)
@extending.register_model(BodiesType)
@extending.register_model(PairType)
class _InstanceModel(extending.models.StructModel):
    def __init__(self, manager: Any, kind: InstanceType) -> None:
        super().__init__(manager, kind, [(f"m{k}", member) for k, member in enumerate(kind.types)])


def assemble(context: Any, builder: Any, kind: Any, members: Sequence[Any]) -> Any:
    """A tuple, an instance or a method, from the values of its members."""
    whole = context.get_constant_undef(kind)
    for index, member in enumerate(members):
        whole = builder.insert_value(whole, member, index)
    return whole


@imputils.lower_constant(PairType)
def _constant_pair(context: Any, builder: Any, kind: PairType, pair: Any) -> Any:
    return assemble(context, builder, kind, [context.get_constant(types.float64, each) for each in pair])


@extending.lower_cast(types.BaseTuple, PairType)
def _as_pair(context: Any, builder: Any, given: Any, wanted: PairType, value: Any) -> Any:
    floats = context.cast(builder, value, given, wanted.plain)
    return assemble(context, builder, wanted, cgutils.unpack_tuple(builder, floats, 2))


@extending.lower_builtin("getiter", PairType)
def _unpack_pair(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    floats = assemble(context, builder, PairType.plain, cgutils.unpack_tuple(builder, values[0], 2))
    return context.get_function("getiter", signature.return_type(PairType.plain))(builder, [floats])


@functools.cache
def array_type(dtype: np.dtype, axes: int, contiguous: bool, writable: bool) -> Any:
    """Numba takes a tenth of a millisecond to recognise a structured dtype."""
    return types.Array(numba.from_dtype(dtype), axes, "C" if contiguous else "A", readonly=not writable)
