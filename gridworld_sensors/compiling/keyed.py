"""`min` and `max` with a `key`. Numba cannot pass a lambda on, so their loop is written into the caller."""

from collections.abc import Iterator, Sequence
from typing import Any

from numba.core import compiler_machinery, imputils, inline_closurecall, ir, ir_utils

from gridworld_sensors.compiling.values import Native, bare


class _Present(Native):
    """A value that may be None, as one that is not. None bails out."""

    name = "present"

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return bare(arguments[0])(bare(arguments[0]))

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return imputils.impl_ret_borrowed(context, builder, signature.return_type, values[0])


_PRESENT: Any = _Present()


def _extreme(values: Any, key: Any, is_min: bool, default: Any) -> Any:
    best, record = default, None
    for value in values:
        score = key(value)
        if record is None or (score < _PRESENT(record) if is_min else score > _PRESENT(record)):
            best, record = value, score
    return best


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class InlineKeyed(compiler_machinery.FunctionPass):
    _name = "gridworld_sensors_inline_keyed"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        while found := next(_keyed_calls(code), None):
            _inline(code, *found)
            code._definitions = ir_utils.build_definitions(code.blocks)
        return True


def _keyed_calls(code: Any) -> Iterator[tuple[Any, int, bool]]:
    """The block and the index of each, and whether it is of `min`."""
    for block in code.blocks.values():
        for index, statement in enumerate(block.body):
            call: Any = statement.value if isinstance(statement, ir.Assign) else None
            if not (isinstance(call, ir.Expr) and call.op == "call" and len(call.args) == 1) or call.vararg:
                continue
            called = ir_utils.guard(ir_utils.get_definition, code, call.func)
            is_keyed = isinstance(called, ir.Global) and dict(call.kws).keys() - {"default"} == {"key"}
            if is_keyed and (called.value is min or called.value is max):
                yield block, index, called.value is min


def _inline(code: Any, block: Any, index: int, is_min: bool) -> None:
    statement, added = block.body[index], list[Any]()
    call, place, keywords = statement.value, statement.loc, dict(statement.value.kws)

    def keep(value: Any) -> Any:
        added.append(ir.Assign(value, block.scope.make_temp(place), place))
        return added[-1].target

    default = keywords.get("default") or keep(ir.Const(None, place))
    arguments = [*call.args, keywords["key"], keep(ir.Const(is_min, place)), default]
    statement.value, at = keep(ir.Expr.call(call.func, arguments, (), place)), index + len(added) - 1
    if "default" not in keywords:
        best = statement.value
        statement.value = ir.Expr.call(keep(ir.Global("present", _PRESENT, place)), [best], (), place)
    block.body[index:index] = added
    code._definitions = ir_utils.build_definitions(code.blocks)
    inline_closurecall.inline_closure_call(code, globals(), block, at, _extreme)
