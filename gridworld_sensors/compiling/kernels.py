"""How kernels are compiled and cached.

Kernels allocate nothing: Python hands them their outputs and their scratch space. That lets Numba drop its
reference counting, which would otherwise cost more than most of the geometry.

Numba takes a microsecond to recognise a named tuple. So the kernels that run in every step are handed plain
ones, as in `shapes[:]`, and name them again in their first lines.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import extending
from numba.core import codegen, compiler, config, serialize, types

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Numba's passes for closures, inlining and array expressions. Helpers have none, but each would walk them.
_NEEDLESS_PASSES = {"InlineClosureLikes", "InlineInlinables", "NopythonRewrites"}
_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"from (gridworld_sensors[\w.]*) import (\([^)]*|.*)")
_config: Any = config
_LOG = logging.getLogger(_PACKAGE.name)
INTERPRETED = bool(_config.DISABLE_JIT)  # NUMBA_DISABLE_JIT=1 runs everything as plain Python


@functools.cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A digest of the source of one of our modules, and what it imports from the package."""
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    source = path.read_text("utf-8") if path.is_file() else ""
    imports = [
        imported
        for parent, names in _IMPORT.findall(source)
        for imported in (parent, *(f"{parent}.{name}" for name in re.findall(r"\b[a-z]\w*", names)))
        if imported != _PACKAGE.name
    ]
    return hashlib.sha256(source.encode()).digest() if source else b"", imports


def sources_of(module: str) -> set[str]:
    """A module of ours, and all that it imports from the package, directly or not."""
    found, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in found and _read(name)[0]:
            found.add(name)
            waiting += _read(name)[1]
    return found


@functools.cache
def source_key(module: str) -> str:
    """A name for all that the kernels of a module can read. Numba's own check looks at one file alone."""
    digests = b"".join(_read(name)[0] for name in sorted(sources_of(module)))
    return hashlib.sha256(digests + f"{numba.__version__} {_config.BOUNDSCHECK}".encode()).hexdigest()[:16]


def _cache_folder() -> str:
    """Where compiled code is kept, or "" if that cannot be written."""
    home = _config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.path.join(home, "gridworld-sensors")
    with contextlib.suppress(OSError):
        os.makedirs(folder, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else ""


CACHE = _cache_folder()


class _CheckedFiles:
    """One kernel's files in Numba's cache. An entry that is not exactly what was saved counts as missing.

    Each entry carries a checksum, since damaged machine code would crash. It also carries its key: two
    processes that compile different signatures at once may give them the same file.
    """

    def __init__(self, files: Any) -> None:
        self.files = files

    def load(self, key: Any) -> Any:
        try:
            entry = self.files.load(key)
        except Exception:  # unpickling garbage can raise anything
            self.flush()
            return None
        match entry:
            case bytes(checksum), bytes(payload) if checksum == hashlib.sha256(payload).digest():
                saved_key, code = pickle.loads(payload)
                return code if saved_key == key else None
        return None

    def save(self, key: Any, code: Any) -> None:
        payload = serialize.dumps((key, code))
        try:
            self.files.save(key, (hashlib.sha256(payload).digest(), payload))
        except Exception as error:  # a full disk, or an index that could not be replaced
            _LOG.warning("A kernel could not be kept (%s). Free some space, or delete %s.", error, CACHE)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self.files.flush()


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    """A helper's code, which is optimised and made into machine code only as part of a kernel.

    Numba would do both for every helper, and again for all that it calls: half the time of compiling.
    """

    def _optimize_final_module(self) -> None:
        code = self._shared_module = self._final_module  # what callers link with
        for function in code.functions:
            if not function.is_declaration:
                function.linkage = "linkonce_odr"
        # All that is loaded is the variable in which Numba keeps each function's environment.
        variables = (str(each) for each in code.global_variables if each.linkage == llvm.Linkage.common)
        self._final_module = llvm.parse_assembly("\n".join(variables))
        self._final_module.triple, self._final_module.data_layout = code.triple, code.data_layout


class LinkOnlyCompiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _LinkOnlyLibrary(target.codegen(), "helper"), *rest)


class HelperCompiler(LinkOnlyCompiler):
    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0].__name__ not in _NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]


def _compile_helper(function: Any, inline: bool) -> Any:
    if INTERPRETED:
        return function
    options = {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler, "forceinline": inline}
    compiled = numba.njit(**options, **_OPTIONS)(function)  # type: ignore[call-overload]
    # Numba would compile another copy for each constant that the helper is passed, even a counter's first 0.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, keywords: template(tuple(map(types.unliteral, args)), keywords)
    return compiled


def helper(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return _compile_helper(function, inline=True)


def routine(function: Function) -> Function:
    """Compile a large helper, of which its callers share one copy, so that compiling is quicker."""
    return _compile_helper(function, inline=False)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls, and keep the result on disk."""
    if INTERPRETED:
        return np.errstate(over="ignore")(function)  # the hash wraps round on purpose
    return cached(function, **_OPTIONS)


def shared(function: Function) -> Function:
    """A function of numbers that Python runs as it stands, and that kernels and hooks compile."""
    return extending.register_jitable(**_OPTIONS, pipeline_class=HelperCompiler, forceinline=True)(function)


def cached(function: Callable[..., Any], **options: Any) -> Any:
    theirs, _config.CACHE_DIR = _config.CACHE_DIR, os.path.join(CACHE, source_key(function.__module__))
    try:
        compiled = numba.njit(cache=bool(CACHE), **options)(function)  # type: ignore[call-overload]
    finally:
        _config.CACHE_DIR = theirs
    if CACHE:
        compiled._cache._cache_file = _CheckedFiles(compiled._cache._cache_file)
    return compiled


def compile_for(dispatcher: Any, kinds: tuple[Any, ...]) -> Any:
    """Numba's result of compiling a function for some types."""
    dispatcher.compile(kinds)
    return dispatcher.overloads[kinds]


def address_of(compiled: Any) -> int:
    """Where compiled code can call a result of `compile_for`."""
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def unchecked(compiled: Any, *arguments: Any) -> Callable[..., Any]:
    """A kernel that starts a microsecond or two sooner, as it takes its arguments' types on trust.

    They must have the types, the numbers of axes and the layouts of these.
    """
    return compiled if INTERPRETED else compiled.compile(tuple(map(numba.typeof, arguments)))


class Entries(dict[Any, Callable[..., Any]]):
    """An `unchecked` kernel, as `entries[variant](*arguments)`. `variant` tells two sets of types apart.

    A variant's first call settles its types. So every array must be contiguous, and keep its dtype and axes:
    a `World`'s always are, `View` checks its own, and `BuiltInSensor` sees to `out`.
    """

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel

    def __missing__(self, variant: Any) -> Callable[..., Any]:
        def first(*arguments: Any) -> Any:
            self[variant] = unchecked(self.kernel, *arguments)
            return self[variant](*arguments)

        return first

    def compiled(self, variant: Any) -> Any:
        """Numba's result of compiling a variant that has been called."""
        return next(each for each in self.kernel.overloads.values() if each.entry_point is self[variant])

    def bind(self, fixed: tuple[Any, ...], *examples: Any, variant: bool = False) -> Callable[..., Any]:
        """The kernel with its first arguments `fixed`. The rest must have the types of the `examples`."""
        if variant not in self:
            self[variant] = unchecked(self.kernel, *fixed, *examples)
        return functools.partial(self[variant], *fixed)


def record(**fields: Any) -> np.dtype:
    """A structured dtype whose fields are attributes, in compiled code and in plain Python alike."""
    if hidden := [name for name in fields if hasattr(np.record, name)]:
        raise ValueError(f"in plain Python, NumPy's own attributes would hide the fields {hidden}")
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def is_ours(dispatcher: Any) -> bool:
    return str(dispatcher.__module__).partition(".")[0] == _PACKAGE.name
