"""Rules that are written for one world, in plain Python."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NoReturn

import numpy as np

from gridworld_sensors.rules.declarations import Declarations, default_hook
from gridworld_sensors.rules.one_world import OneWorld

_FIXED = (
    "a game's settings are fixed once it is made, as one game serves every world. Keep what changes in the "
    "Scene's `world_fields` or `body_fields`."
)


class Game(Declarations, ABC):
    """A scene, the sensors that see it, and the rules of one world, in plain Python.

    A subclass needs `scene`, `sensors` and `step`. A step runs `act`, physics and `step`. Those two, `script`
    and `action_mask` are compiled, with all that they use. A game holds settings alone, which are fixed once
    an environment is made. Whatever changes belongs in the scene's fields.

    Attributes:
        rewards: The names of the reward's terms. `info["reward/NAME"]` reports each.
        info: More for each agent to report: a dict of keys, each with its value in a step that does not set
            it. For a success rate, give "is_success".
    """

    rewards: Sequence[str] = ()
    info: Mapping[str, Any] = MappingProxyType({})

    @abstractmethod
    def step(self, world: OneWorld) -> None:
        """Apply the rules to a `world`, after physics."""

    @default_hook
    def reset(self, world: OneWorld, rng: np.random.Generator) -> None:
        """Finish setting up an episode, once the scene's bodies are placed. `rng` is the `world`'s generator.

        It is ordinary Python, so any library can generate a level.
        """

    @default_hook
    def act(self, world: OneWorld) -> None:
        """Apply each agent's `action` to the `world`, or change it, before physics."""

    @default_hook
    def action_mask(self, world: OneWorld) -> None:
        """Call `forbid` on the agents of a `world` for what makes no sense now. The mask is only advice."""

    @default_hook
    def script(self, world: OneWorld) -> None:
        """Set the `action` of each agent of a `world` as the reference policy would. The rest idles.

        The script plays the agents that nobody controls, and is the 1 of `train`'s score.
        """

    @default_hook
    def score_line(self, world: OneWorld) -> str:
        """How the game stands in a `world`, for the viewer and `render`. It is ordinary Python."""
        return ""

    def __setattr__(self, name: str, value: Any) -> None:
        if "_own_settings" in vars(self):
            raise AttributeError(f"`self.{name}` cannot change: {_FIXED}")
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)
        super().__delattr__(name)

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in vars(self).get("_own_settings", vars(self))}


def fix_settings(game: Game) -> None:
    """From now on, nothing that a hook reads from `self` can change, even if its class does."""
    own = vars(game)
    if "_own_settings" not in own:
        names = tuple(own)
        for name in {*names, *dir(game)} - {*dir(Game), *Declarations.__annotations__}:
            value = inspect.getattr_static(game, name)
            if not (name.startswith("__") or hasattr(value, "__get__")):
                own[name] = _unchangeable(value)
        own["_own_settings"] = names


def _refuse_change(*arguments: Any, **keywords: Any) -> NoReturn:
    raise TypeError(_FIXED)


class _FixedList(list[Any]):
    append = extend = insert = remove = pop = clear = sort = reverse = _refuse_change
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class _FixedDict(dict[Any, Any]):
    pop = popitem = clear = update = setdefault = __setitem__ = __delitem__ = __ior__ = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _unchangeable(value: Any) -> Any:
    if type(value) in (list, tuple):
        return (tuple if type(value) is tuple else _FixedList)(map(_unchangeable, value))
    if type(value) is dict:
        return _FixedDict({key: _unchangeable(each) for key, each in value.items()})
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value = value.copy()
        value.setflags(write=False)
    return frozenset(value) if type(value) is set else value
