"""Verbs: kernels of one pack, which a game's hooks call by address, and so need not compile again."""

import functools
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, get_args

import numba
import numpy as np
from numba import types
from numba.core import cgutils

from gridworld_sensors.compiling import kernels
from gridworld_sensors.compiling.packs import WORD, Pack
from gridworld_sensors.compiling.values import Native, bail_out, call_at

VERBS: list["Verb"] = []
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean, None: types.none}


class Verb(Native):
    """A function whose first argument is a Host, or is the pack that `operand` makes of one.

    Its annotations settle its types. Hooks can call it if it takes and gives numbers alone.
    """

    def __init__(self, function: Any, operand: Callable[[Any], Pack] | None = None) -> None:
        function = getattr(function, "py_func", function)  # of a helper
        self.kernel, self.operand = kernels.kernel(function), operand
        self.number, self.name = len(VERBS), f"verb_{len(VERBS)}_{function.__name__}"
        *self.parameters, self.result = list(function.__annotations__.values())[1:]
        self._compiled: dict[Any, Any] = {}
        VERBS.append(self)

    def __call__(self, host: "Host", *arguments: Any) -> Any:
        return (host.calls.get(self) or self.link(host, arguments))(*arguments)

    def link(self, host: "Host", examples: Sequence[Any] = ()) -> Callable[..., Any]:
        """Make it ready for a host. Its arrays must keep the types that they have in the first `examples`."""
        pack = self.operand(host) if self.operand else host
        if kernels.INTERPRETED:
            return host.calls.setdefault(
                self,
                functools.partial(self.kernel, SimpleNamespace(**pack.members) if self.operand else pack),
            )
        if pack._numba_type_ not in self._compiled:
            kinds = [
                _SCALARS.get(each) or numba.typeof(examples[k]) for k, each in enumerate(self.parameters)
            ]
            compiled = kernels.compile_for(self.kernel, (pack._numba_type_, *kinds))
            self._compiled[pack._numba_type_] = compiled.entry_point, kernels.address_of(compiled)
        entry, address = self._compiled[pack._numba_type_]
        host.addresses[self.number] = address, pack.pointer
        return host.calls.setdefault(self, functools.partial(entry, pack.pointer))

    def signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        results = [_SCALARS[each] for each in get_args(self.result)]
        result = types.Tuple(results) if results else _SCALARS[self.result]
        return result(arguments[0], *(_SCALARS[each] for each in self.parameters))

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        host = signature.args[0]
        table = context.make_array(host.type_of("addresses"))
        table = table(context, builder, host.load(context, builder, values[0], "addresses"))
        code, pack = (builder.load(builder.gep(table.data, [WORD(2 * self.number + k)])) for k in (0, 1))
        bail_out(context, builder, cgutils.is_null(builder, code))
        arguments = [builder.inttoptr(pack, WORD.as_pointer()), *values[1:]]
        status, result = call_at(context, builder, code, signature.return_type, signature.args, arguments)
        bail_out(context, builder, status.is_error)
        return result


class Host(Pack):
    """A pack whose members are its attributes in Python too, and which knows where its verbs are."""

    def __init__(self, members: Mapping[str, Any], strided: bool = False) -> None:
        self.addresses = np.zeros((len(VERBS), 2), np.int64)  # of each verb's code, and of its pack
        self.calls: dict[Verb, Callable[..., Any]] = {}
        vars(self).update(members)
        super().__init__({**members, "addresses": self.addresses}, strided)

    def part(self, names: tuple[str, ...]) -> Pack:
        """A pack of some members, which lasts as long as this one."""
        parts = vars(self).setdefault("parts", {})
        return parts.setdefault(names, Pack({name: self.members[name] for name in names}, self.strided))

    def replace(self, name: str, value: Any) -> None:
        super().replace(name, value)
        vars(self)[name] = value
