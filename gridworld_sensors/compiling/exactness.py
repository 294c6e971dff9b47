"""Where Numba would silently differ from Python, compiled hooks bail out, or are made to agree.

A hook that bails out runs again as Python, so each check here need only notice that something is unusual.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from numba import types
from numba.core import analysis, cgutils, compiler_machinery, errors, imputils, ir, ir_utils, registry

from gridworld_sensors.compiling.packs import PackType
from gridworld_sensors.compiling.values import InstanceType, Native, bail_out, bare


class Inherited(NamedTuple):
    """Stands for `super().name`, which is this member of `self`."""

    member: str


def common_type(kinds: Sequence[Any]) -> Any:
    """One that can hold any of some types, or None."""
    return registry.cpu_target.typing_context.unify_types(*map(types.unliteral, kinds)) if kinds else None


class _Uniform(Native):
    """What is gone through in order: a tuple of mixed types as one of a single type, and never a set."""

    def __init__(self, looping: bool = False, named: bool = True) -> None:
        """Unless `named`, a named tuple stays as it is."""
        self.name, self.looping, self.named = f"uniform_{looping}_{named}", looping, named

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        [given] = arguments
        if isinstance(given, types.Set):
            raise errors.TypingError("a set would be in another order than Python's")
        kind = given.type_of("_keys") if self.looping and isinstance(given, PackType) else given
        wanted = types.BaseTuple if self.named else types.BaseAnonymousTuple
        if isinstance(kind, wanted) and (common := common_type(kind.types)):  # type: ignore[attr-defined]
            kind = types.UniTuple(common, len(kind))
        return kind(given)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        [kind], [value], wanted = signature.args, values, signature.return_type
        if isinstance(kind, PackType) and self.looping:
            kind, value = kind.type_of("_keys"), kind.load(context, builder, value, "_keys")
        return imputils.impl_ret_borrowed(
            context, builder, wanted, context.cast(builder, value, kind, wanted)
        )


class _Operation(Native):
    """One of Python's functions or operators, as Numba has it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, f"{type(self).__name__}_{function.__name__}"

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        typing = registry.cpu_target.typing_context
        return typing.resolve_value_type(self.function).get_call_type(typing, tuple(arguments), keywords)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        kind = context.typing_context.resolve_value_type(self.function)
        return context.get_function(kind, signature)(builder, list(values))


class Checked(_Operation):
    """Python raises where Numba gives NaN, infinity or a meaningless integer; and 2 ** -3 is not 0."""

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        def require_within(value: Any, kind: Any, low: float, high: float) -> None:
            number = context.cast(builder, value, kind, types.float64)
            bail_out(context, builder, builder.fcmp_unordered("<=", number, number.type(low)))
            bail_out(context, builder, builder.fcmp_unordered(">=", number, number.type(high)))

        result, kinds = super().emit(context, builder, signature, values), signature.args
        if isinstance(signature.return_type, types.Float):
            require_within(result, signature.return_type, -math.inf, math.inf)
        elif isinstance(signature.return_type, types.Integer):
            if isinstance(kinds[0], types.Float):
                require_within(values[0], kinds[0], -(2.0**63), 2.0**63)
            if self.function in (operator.pow, pow):
                require_within(values[1], kinds[1], -1, math.inf)
        return result


class _Widened(Checked):
    """`int` or `float`. Numba would leave a number narrow, or unsigned, so that a difference wraps round."""

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        wide = types.int64 if self.function is int else types.float64
        return wide(*super().signature(arguments, keywords).args)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        narrow = super().signature(signature.args, {})
        emit = super().emit if self.function is int else functools.partial(_Operation.emit, self)
        return context.cast(
            builder, emit(context, builder, narrow, values), narrow.return_type, signature.return_type
        )


class _Identity(_Operation):
    """`is`. Two bodies are the same if they are equal. Of other values, only None and flags can tell."""

    def _chosen(self, kinds: Sequence[Any]) -> _Operation:
        if all(
            isinstance(bare(kind), InstanceType) and not issubclass(bare(kind).cls, tuple) for kind in kinds
        ):
            return _Operation(operator.eq if self.function is operator.is_ else operator.ne)
        if types.none in kinds or all(isinstance(kind, types.Boolean) for kind in kinds):
            return _Operation(self.function)
        raise errors.TypingError("`is` compares bodies, flags and None")

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return self._chosen(arguments).signature(arguments, keywords)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return self._chosen(signature.args).emit(context, builder, signature, values)


class _Require(Native):
    name = "require"

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return types.none(types.boolean)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        bail_out(context, builder, builder.not_(values[0]))
        return context.get_dummy_value()


class _RequireWhole(Native):
    """Before a value goes into an array: Python must decide about a fraction for an array of integers."""

    name = "require_whole"

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return types.none(*arguments)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        target, given = signature.args
        if isinstance(target, types.Array) and isinstance(target.dtype, types.Integer | types.Boolean):
            if isinstance(given, types.Float):
                whole = context.cast(
                    builder, context.cast(builder, values[1], given, types.int64), types.int64, given
                )
                bail_out(context, builder, builder.fcmp_unordered("!=", whole, values[1]))
            elif isinstance(getattr(given, "dtype", None), types.Float):
                bail_out(context, builder, cgutils.true_bit)
        return context.get_dummy_value()


_PARTIAL = "sqrt log log2 log10 log1p exp expm1 pow acos asin acosh atanh sinh cosh floor ceil trunc"
_CHECKED = {
    each: Checked(each) for each in (round, pow, *(getattr(math, name) for name in _PARTIAL.split()))
} | {each: _Widened(each) for each in (int, float)}
MATH = {function: native for function, native in _CHECKED.items() if function.__module__ == "math"}
_OPERATORS = {
    operator.pow: Checked(operator.pow),
    operator.is_: _Identity(operator.is_),
    operator.is_not: _Identity(operator.is_not),
}
_VARIES = object()
_FOR_LOOP, _FOR_INDEX, _FOR_METHOD, _REQUIRE = (
    _Uniform(looping=True),
    _Uniform(),
    _Uniform(named=False),
    _Require(),
)


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class AgreeWithPython(compiler_machinery.FunctionPass):
    """Rewrites a function's statements, before their types are known."""

    _name = "gridworld_sensors_agree_with_python"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        code._definitions = ir_utils.build_definitions(code.blocks)
        rewriter = _Rewriter(code)
        for block in code.blocks.values():
            block.body = [new for statement in block.body for new in rewriter.rewritten(statement)]
        first = code.blocks[min(code.blocks)]
        first.body[:0] = [
            ir.Assign(ir.Const(False, first.loc), flag, first.loc) for flag in rewriter.flags.values()
        ]
        code._definitions = ir_utils.build_definitions(code.blocks)
        return True


def _read_early(blocks: dict[int, Any]) -> list[str]:
    """The variables that some path reads before it assigns to them."""
    uses, live, changed = analysis.compute_use_defs(blocks), {label: set[str]() for label in blocks}, True
    while changed:
        changed = False
        for label in sorted(blocks, reverse=True):
            later = set[str]().union(*(live[each] for each in blocks[label].terminator.get_targets()))
            needed = uses.usemap[label] | (later - uses.defmap[label])
            changed, live[label] = changed or needed != live[label], needed
    return sorted(name for name in live[min(blocks)] if "$" not in name)


class _Rewriter:
    def __init__(self, code: Any) -> None:
        self.code, first = code, code.blocks[min(code.blocks)]
        self.scope, self.before = first.scope, list[Any]()
        # For each variable that may be read before it has a value, whether it has one.
        self.flags = {
            name: self.scope.redefine(f"{name}_is_set", first.loc) for name in _read_early(code.blocks)
        }

    def rewritten(self, statement: Any) -> Iterator[Any]:
        self.before, self.loc = [], statement.loc
        target = statement.target if isinstance(statement, ir.Assign) else None
        for used in statement.list_vars():
            if used is not target and used.name in self.flags:
                self._keep(self._call(_REQUIRE, self.flags[used.name]))
        if isinstance(statement, ir.SetItem):
            self._keep(self._call(_RequireWhole(), statement.target, statement.value))
        if target is not None:
            statement.value = self._value(statement.value)
        yield from (*self.before, statement)
        if target is not None and target.name in self.flags:
            yield ir.Assign(ir.Const(True, self.loc), self.flags[target.name], self.loc)

    def _value(self, value: Any) -> Any:
        if isinstance(value, ir.Global) and isinstance(value.value, Inherited):
            return ir.Expr.getattr(self.scope.get_exact(self.code.arg_names[0]), value.value.member, self.loc)
        match getattr(value, "op", None):
            case "getiter":
                value.value = self._keep(self._call(_FOR_LOOP, value.value))
            case "getitem" if self._constant(value.index) is _VARIES:
                value.value = self._keep(self._call(_FOR_INDEX, value.value))
            case "getattr" if value.attr in ("index", "count", "pop"):
                value.value = self._keep(self._call(_FOR_METHOD, value.value))
            case "binop" | "inplace_binop":
                function = value.immutable_fn if value.op == "inplace_binop" else value.fn
                if function in _OPERATORS and self._constant(value.rhs) is not None:
                    return self._call(_OPERATORS[function], value.lhs, value.rhs)
            case "call" if not value.vararg:
                called = self._constant(value.func)
                if not value.kws and any(called is each for each in (int, float, round, pow)):
                    return self._call(_CHECKED[called], *value.args)
                if any(called is each for each in (list, enumerate, zip, sum, iter)):
                    value.args = [self._keep(self._call(_FOR_METHOD, each)) for each in value.args]
        return value

    def _constant(self, variable: Any) -> Any:
        source = ir_utils.guard(ir_utils.get_definition, self.code, variable)
        return source.value if isinstance(source, ir.Const | ir.Global | ir.FreeVar) else _VARIES

    def _keep(self, value: Any) -> Any:
        variable = self.scope.make_temp(self.loc)
        self.before.append(ir.Assign(value, variable, self.loc))
        return variable

    def _call(self, native: Native, *arguments: Any) -> Any:
        return ir.Expr.call(
            self._keep(ir.Global(native.name, native, self.loc)), list(arguments), (), self.loc
        )
