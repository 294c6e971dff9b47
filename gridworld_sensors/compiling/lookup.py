"""Finding a key in a dict of a pack: while compiling if it is a literal, and otherwise by comparing it."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, errors, imputils

from gridworld_sensors.compiling.exactness import common_type
from gridworld_sensors.compiling.packs import WORD, Item, PackType, constant_type
from gridworld_sensors.compiling.snapshot import library
from gridworld_sensors.compiling.values import Native, bail_out


def call(context: Any, builder: Any, function: Any, kinds: Sequence[Any], values: Sequence[Any]) -> Any:
    """Call one of our plain functions."""
    signature = library(function).signature(kinds, {})
    cast = [context.cast(builder, *each) for each in zip(values, kinds, signature.args, strict=True)]
    return library(function).emit(context, builder, signature, cast)


def _candidates(pack: PackType, key: Any) -> list[Any]:
    if isinstance(key, types.Literal):
        return [each for each in pack.keys if each == key.literal_value]
    return [each for each in pack.keys if isinstance(each, str) == isinstance(key, types.UnicodeType)]


def _same(a: Any, b: Any) -> bool:
    return a == b


def _is_key(context: Any, builder: Any, known: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Literal):
        return cgutils.true_bit
    its_kind = types.unliteral(constant_type(known))
    constant = context.get_constant_generic(builder, its_kind, known)
    if not isinstance(known, str):
        return call(context, builder, _same, [kind, its_kind], [value, constant])
    # Numba's own comparison of strings takes a third of a second to compile.
    ours, theirs = (context.make_helper(builder, kind, each) for each in (constant, value))
    alike = builder.and_(
        *(builder.icmp_signed("==", getattr(ours, n), getattr(theirs, n)) for n in ("length", "kind"))
    )
    size = builder.select(alike, builder.mul(ours.length, builder.sext(ours.kind, WORD)), WORD(0))
    form = ir.FunctionType(ir.IntType(32), [cgutils.voidptr_t, cgutils.voidptr_t, WORD])
    order = builder.call(
        cgutils.get_or_insert_function(builder.module, form, "memcmp"), [ours.data, theirs.data, size]
    )
    return builder.and_(alike, cgutils.is_null(builder, order))


def _branches(context: Any, builder: Any, keys: Sequence[Any], kind: Any, value: Any) -> Iterator[Any]:
    """Each of some keys, with the builder inside `if` the value is that key. If it is none, bail out."""
    found = cgutils.false_bit
    for key in keys:
        matches = _is_key(context, builder, key, kind, value)
        found = builder.or_(found, matches)
        with builder.if_then(matches):
            yield key
    bail_out(context, builder, builder.not_(found))


class CallOn(Native):
    """`objects[key].method(*arguments)`, or with no method, `objects[key]`."""

    name = "call_on"

    def _results(self, kinds: Sequence[Any]) -> dict[Any, Any]:
        pack, key, *rest = kinds
        results = {each: pack.type_of(Item(each)) for each in _candidates(pack, key)}
        if not rest:
            return results
        for each, kind in list(results.items()):
            try:
                method = library(getattr(kind.cls, rest[0].literal_value))
                results[each] = method.signature([kind, *rest[1:]], {}).return_type
            except errors.TypingError:
                if isinstance(key, types.Literal):
                    raise
                del results[each]
        numbers = {each: kind for each, kind in results.items() if not isinstance(kind, types.Array)}
        return numbers or results

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        results = list(self._results(arguments).values()) or [types.int64]  # a wrong key, which bails out
        if (result := results[0] if len(results) == 1 else common_type(results)) is None:
            raise errors.TypingError("the values of this dict have no common type")
        return result(*arguments)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        (pack, key, *rest), wanted, results = (
            signature.args,
            signature.return_type,
            self._results(signature.args),
        )
        out = cgutils.alloca_once(builder, context.get_value_type(wanted), zfill=True)
        for each in _branches(context, builder, list(results), key, values[1]):
            kind, value = pack.type_of(Item(each)), pack.load(context, builder, values[0], Item(each))
            if rest:
                method = getattr(kind.cls, rest[0].literal_value)
                value = call(context, builder, method, [kind, *rest[1:]], [value, *values[3:]])
            builder.store(context.cast(builder, value, results[each], wanted), out)
        return imputils.impl_ret_untracked(context, builder, wanted, builder.load(out))


class _Contains(Native):
    name = "contains"

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return types.boolean(*arguments)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        found = cgutils.false_bit
        for each in _candidates(*signature.args):
            found = builder.or_(found, _is_key(context, builder, each, signature.args[1], values[1]))
        return found


class _Length(Native):
    name = "length"

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return types.int64(*arguments)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return WORD(len(signature.args[0].type_of("_keys")))


OPERATORS = {operator.getitem: CallOn(), operator.contains: _Contains(), len: _Length()}
