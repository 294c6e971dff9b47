"""Catching `out = values` where `out[:] = values` was meant, which would silently leave zeros."""

import dis
import functools
import inspect
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

import numpy as np


@functools.lru_cache(maxsize=256)
def _assigned(code: CodeType, position: int) -> str | None:
    """The name of a function's argument, if the function assigns to that name."""
    name = code.co_varnames[position] if position < code.co_argcount else None
    for instruction in dis.get_instructions(code):
        names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
        if instruction.opname.startswith(("STORE_FAST", "STORE_DEREF")) and name in names:
            return name
    return None


def guarded(what: str, function: Callable[..., Any], position: int) -> Callable[..., Any]:
    """A function that should fill its argument at `position`, made to raise if it fills another array.

    Assigning to the name is often sound, as in `out += 1` or `out = out.reshape(...)`. So a function that
    does is watched, to see what the name holds when it returns.
    """
    code = getattr(inspect.unwrap(function), "__code__", None)
    name = code and _assigned(code, position + inspect.ismethod(function))
    if not name:
        return function

    def watched(*arguments: Any) -> Any:
        frames: list[FrameType] = []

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

    return watched


def _is_lost(held: Any, given: np.ndarray) -> bool:
    if not isinstance(held, np.ndarray | np.number | list | tuple | float | int):
        return False
    if np.may_share_memory(held, given):
        return False
    if np.shape(held) == given.shape:
        return not np.array_equal(np.asarray(held).astype(given.dtype), given, equal_nan=True)
    return bool(np.any(held) and not given.any())
