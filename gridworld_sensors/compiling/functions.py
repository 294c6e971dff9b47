"""A plain function as compiled code calls it: compiled for each set of types, and linked into its caller."""

import inspect
import re
import warnings
from collections.abc import Sequence
from types import CellType, CodeType, FunctionType
from typing import Any

import numba
from numba import types
from numba.core import byteflow, errors, ir, ir_utils, untyped_passes

from gridworld_sensors.compiling import kernels
from gridworld_sensors.compiling.exactness import AgreeWithPython
from gridworld_sensors.compiling.keyed import InlineKeyed
from gridworld_sensors.compiling.packs import constant_type
from gridworld_sensors.compiling.values import Native

OPTIONS = {"nogil": True, "boundscheck": True, "error_model": "python", "no_cfunc_wrapper": True}
_PLACE = re.compile(r"<<([^<>]*(?:<[^<>]*>)?[^<>]*):(\d+)>>")


def failed_at(error: BaseException) -> tuple[str, int] | None:
    """The file and the line of a game's that an error of compiling came from."""
    found = _PLACE.search(str(error))
    return (found[1], int(found[2])) if found else None


def _keep_assignment(
    statement: Any, lives: Any, live: set[str], arguments: Any, aliases: Any, code: Any, kinds: Any
) -> Any:
    """Numba would drop `body["health"] = 0` as dead code, if it saw no later use of the variable `body`."""
    if code.func_id.modname == __name__:
        live.add(statement.target.name)
    return statement


ir_utils.remove_dead_extensions[ir.SetItem] = _keep_assignment


def _add_to_set(self: Any, state: Any, step: Any) -> None:
    """In a set comprehension, Numba would take the loop's iterator for the set."""
    value, (method, result) = state.pop(), (state.make_temp() for _ in range(2))
    state.append(step, value=value, target=state.peek(step.arg), addvar=method, res=result)


byteflow.TraceRunner.op_SET_ADD = _add_to_set  # type: ignore[attr-defined, method-assign]


class _GameCompiler(kernels.LinkOnlyCompiler):
    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.add_pass_after(InlineKeyed, untyped_passes.IRProcessing)
        pipeline.add_pass_after(AgreeWithPython, untyped_passes.InlineClosureLikes)
        pipeline.finalize()
        return [pipeline]


class Function(Native):
    """Some code, and the frozen values of all that it reads. `ours` is a method of a body, or the like."""

    def __init__(self, original: FunctionType, code: CodeType, name: str, ours: bool) -> None:
        self.original, self.code, self.name, self.ours = original, code, name, ours
        self.scope: dict[str, Any] = {}
        self.cells: list[Any] = []
        self.defaults: dict[str, Any] = {}
        self._results: dict[tuple[Any, ...], Any] = {}

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        kind, names = inspect.Parameter.POSITIONAL_OR_KEYWORD, self.code.co_varnames[: self.code.co_argcount]
        empty = inspect.Parameter.empty
        parameters = [inspect.Parameter(name, kind, default=self.defaults.get(name, empty)) for name in names]
        pysig = inspect.Signature(parameters, __validate_parameters__=False)
        try:
            given = pysig.bind(*arguments, **keywords).arguments
        except TypeError as error:
            raise errors.TypingError(str(error)) from None
        kinds = [given[name] if name in given else constant_type(self.defaults[name]) for name in names]
        plain = tuple(
            each if isinstance(each, types.StringLiteral) else types.unliteral(each) for each in kinds
        )
        return self._compiled(plain).signature.replace(pysig=pysig)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        compiled = self._compiled(tuple(signature.args))
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, compiled.signature, values)

    def _compiled(self, kinds: tuple[Any, ...]) -> Any:
        if kinds not in self._results:
            self._results[kinds] = "it calls itself"
            try:
                self._results[kinds] = self._compile(kinds)
            except (Exception, errors.UnsupportedBytecodeError) as error:  # Numba raises all kinds
                self._results[kinds] = str(error) if self.ours else self._place_of(error)
            except BaseException:
                del self._results[kinds]
                raise
        if isinstance(self._results[kinds], str):
            raise errors.TypingError(self._results[kinds])
        return self._results[kinds]

    def _compile(self, kinds: tuple[Any, ...]) -> Any:
        scope = {**self.scope, "__name__": __name__, "__builtins__": __builtins__}
        copy = FunctionType(self.code, scope, closure=tuple(map(CellType, self.cells)))
        copy.__qualname__ = self.name
        pipeline = kernels.HelperCompiler if self.ours else _GameCompiler
        options = {"no_cpython_wrapper": True, "forceinline": self.ours, "pipeline_class": pipeline}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", errors.NumbaWarning)
            return kernels.compile_for(numba.njit(**OPTIONS, **options)(copy), kinds)  # type: ignore[call-overload]

    def _place_of(self, error: BaseException) -> str:
        """The innermost line that would not compile, marked so that `failed_at` finds it in any message."""
        file = self.code.co_filename
        lines = re.findall(re.escape(file) + r"(?:\", line | \()(\d+)", str(error))
        file, line = failed_at(error) or (file, lines[0] if lines else self.code.co_firstlineno)
        return f"<<{file}:{line}>>\n{error}"
