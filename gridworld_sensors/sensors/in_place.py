"""Catching `out = values` where `out[:] = values` was meant, which would silently leave zeros."""

import dis
import functools
import inspect
import itertools
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

import numpy as np


@functools.lru_cache(maxsize=256)
def _assigned(code: CodeType, position: int) -> str | None:
    """The name of a function's argument, if the function binds that name anew."""
    name = code.co_varnames[position] if position < code.co_argcount else None
    for before, instruction in itertools.pairwise(dis.get_instructions(code)):
        names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
        augmented = before.opname == "BINARY_OP" and before.argrepr.endswith("=")
        if instruction.opname.startswith(("STORE_FAST", "STORE_DEREF")) and name in names and not augmented:
            return name
    return None


def guarded(what: str, function: Callable[..., Any], position: int) -> Callable[..., Any]:
    """A function that should fill its argument at `position`, made to raise if it fills another array.

    One that never assigns to the name, but for `out += 1` and the like, is returned as it is. An assignment
    may be sound, as in `out = out.reshape(...)`, so any other is watched for what the name holds at its end.
    """
    code = getattr(inspect.unwrap(function), "__code__", None)
    name = code and _assigned(code, position + inspect.ismethod(function))
    return functools.partial(_watch, what, function, position, name) if name else function


def _watch(what: str, function: Callable[..., Any], position: int, name: str, *arguments: Any) -> Any:
    frames: list[FrameType] = []
    code = inspect.unwrap(function).__code__

    def keep(frame: FrameType, event: str, _: Any) -> None:
        if frame.f_code is code:
            frames.append(frame)
            sys.setprofile(None)

    if sys.getprofile() is not None:  # a profiler has the hook
        return function(*arguments)
    sys.setprofile(keep)
    try:
        result = function(*arguments)
    finally:
        sys.setprofile(None)
    if frames and result is None and _is_lost(frames.pop().f_locals.get(name), arguments[position]):
        raise TypeError(
            f"{what} bound the name `{name}` to new values, which nobody will see. Fill it in place: "
            f"`{name}[:] = ...`"
        )
    return result


def _is_lost(held: Any, given: np.ndarray) -> bool:
    if not isinstance(held, np.ndarray | np.number | list | tuple | float | int):
        return False
    if np.may_share_memory(held, given):
        return False
    if np.shape(held) == given.shape:
        return not np.array_equal(np.asarray(held).astype(given.dtype), given, equal_nan=True)
    return bool(np.any(held) and not given.any())
