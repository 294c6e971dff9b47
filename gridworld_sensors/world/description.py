"""What shapes and scenes share: they never change, and they are stored as their arguments."""

import dataclasses
from typing import Any, Self


class Description:
    """A base for frozen dataclasses whose `__post_init__` derives all that is not an argument."""

    def __post_init__(self) -> None:
        pass

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in self._arguments()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for each in self._arguments():
            if each.name in state:
                vars(self)[each.name] = state[each.name]
            elif each.default_factory is not dataclasses.MISSING:  # a plain default is on the class
                vars(self)[each.name] = each.default_factory()
        self.__post_init__()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _arguments(self) -> list[dataclasses.Field]:
        return [each for each in dataclasses.fields(self) if each.init]  # type: ignore[arg-type]
