"""Reading a function's bytecode, and the edits that it needs for Numba. None moves an instruction."""

import dis
import inspect
import itertools
from collections.abc import Iterator
from types import CodeType

SUPER = "super()."  # starts the name of the global that stands for an inherited member
_LOADS = {"STORE_FAST": "LOAD_FAST", "STORE_FAST_LOAD_FAST": "LOAD_FAST_LOAD_FAST"}
_NOP = bytes([dis.opmap["NOP"], 0])


def nested(code: CodeType) -> Iterator[CodeType]:
    """Some code, and that of its comprehensions and inner functions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def catches(code: CodeType) -> bool:
    """Whether it has an `except`, a `finally` or a `with`, which would catch compiled code bailing out."""
    return any(each.opname == "PUSH_EXC_INFO" for part in nested(code) for each in dis.get_instructions(part))


def compared_with(code: CodeType, attribute: str) -> Iterator[tuple[str, int | None]]:
    """Each literal string of `x.attribute == "a"` or `x.attribute in ("a", "b")`, with its line."""
    for steps in (list(dis.get_instructions(part)) for part in nested(code)):
        for load, given, test in zip(steps, steps[1:], steps[2:], strict=False):
            if (load.opname, load.argval, given.opname) == ("LOAD_ATTR", attribute, "LOAD_CONST"):
                is_several = test.opname == "CONTAINS_OP" and isinstance(given.argval, tuple | frozenset)
                texts = given.argval if is_several else [given.argval] * (test.opname == "COMPARE_OP")
                line = load.positions.lineno if load.positions else None
                yield from ((text, line) for text in texts if isinstance(text, str))


def prepared(code: CodeType) -> CodeType:
    """With `super().name` as a global, generator expressions as lists, and no keyword-only parameter."""
    constants = tuple(prepared(each) if isinstance(each, CodeType) else each for each in code.co_consts)
    code = code.replace(
        co_consts=constants, co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0
    )
    if "super" in code.co_names:
        code = _without_super(code)
    code = _without_copies(_without_inlining(code))
    return _as_list(code) if code.co_name == "<genexpr>" else code


def _write(data: bytearray, start: int, stop: int, operation: str = "NOP", argument: int = 0) -> None:
    data[start:stop] = bytes([dis.opmap[operation], argument]) + _NOP * ((stop - start) // 2 - 1)


def _without_super(code: CodeType) -> CodeType:
    steps, data, names = list(dis.get_instructions(code)), bytearray(code.co_code), list(code.co_names)
    for k, step in enumerate(steps[:-4]):
        last = steps[k + 3]  # Python 3.11 calls `super` first, and later ones load the class and `self`
        plain = last.opname == "LOAD_SUPER_ATTR" or [steps[k + 2].opname, steps[k + 2].arg] == ["CALL", 0]
        if step.opname == "LOAD_GLOBAL" and step.argval == "super" and plain and len(names) < 128:
            is_called = last.opname == "LOAD_METHOD" or (
                last.opname == "LOAD_SUPER_ATTR" and (last.arg or 0) & 1
            )
            data[step.offset + 1] = len(names) << 1 | is_called
            names.append(SUPER + last.argval)
            _write(data, steps[k + 1].offset, steps[k + 4].offset)
    return code.replace(co_code=bytes(data), co_names=tuple(names))


def _without_inlining(code: CodeType) -> CodeType:
    """Python 3.14 puts a loop of its own before a call of `any`, `all` or `tuple` on a generator."""
    steps, data = list(dis.get_instructions(code)), bytearray(code.co_code)
    for k, step in enumerate(steps[:-2]):
        if step.opname == "LOAD_COMMON_CONSTANT" and steps[k + 1].opname == "IS_OP":
            jump = next(each for each in steps[k:] if each.opname == "POP_JUMP_IF_FALSE")
            _write(data, steps[k - 1].offset, jump.argval)
    return code.replace(co_code=bytes(data))


def _without_copies(code: CodeType) -> CodeType:
    """`x := y` stores and then loads, as Numba loses the copy that Python leaves on the stack."""
    data = bytearray(code.co_code)
    for copy, store in itertools.pairwise(dis.get_instructions(code)):
        if (copy.opname, copy.arg) == ("COPY", 1) and store.opname in _LOADS and not store.is_jump_target:
            both = data[store.offset + 1]
            _write(
                data,
                copy.offset,
                store.offset,
                "STORE_FAST",
                both if store.opname == "STORE_FAST" else both >> 4,
            )
            _write(data, store.offset, store.offset + 2, _LOADS[store.opname], both)
    return code.replace(co_code=bytes(data))


def _as_list(code: CodeType) -> CodeType:
    """A generator expression that appends what it would yield, and returns the list."""
    steps, data = list(dis.get_instructions(code)), bytearray(code.co_code)
    loops = sum(step.opname == "FOR_ITER" for step in steps)
    for k, step in enumerate(steps):
        if step.opname == "RETURN_GENERATOR":
            _write(data, step.offset, steps[k + 2].offset, "BUILD_LIST")
        elif step.opname == "YIELD_VALUE":
            _write(data, step.offset, steps[k + 3].offset, "LIST_APPEND", loops + 1)
        elif step.opname == "RETURN_VALUE":
            _write(data, steps[k - 1].offset, step.offset)
        elif step.opname == "RETURN_CONST":
            _write(data, step.offset, step.offset + 2, "RETURN_VALUE")
    flags = code.co_flags & ~inspect.CO_GENERATOR
    return code.replace(
        co_code=bytes(data), co_flags=flags, co_exceptiontable=b"", co_stacksize=code.co_stacksize + 1
    )
