"""Nested spaces and observations as stable-baselines3 reads them: flat, with choices counted from 0."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from gridworld_sensors.sensors.naming import is_layer_name


def parts_of(tree: Any, keys: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each part of a nested space or value, after the keys and indices that lead to it."""
    if isinstance(tree, Mapping | tuple | spaces.Tuple):
        for key, part in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            yield from parts_of(part, (*keys, key))
    else:
        yield keys, tree


def leaves(tree: Any) -> dict[str, Any]:
    """Those parts by paths, such as "inventory/wood", each in a form that torch takes as a layer's name."""
    found: dict[str, Any] = {}
    for keys, part in parts_of(tree):
        path = "/".join(map(str, keys))
        name = path if is_layer_name(path) else f"key/{path.replace('.', '/')}"
        if name in found:
            raise ValueError(f"two parts of an observation would be named {name!r}. Rename one.")
        found[name] = part
    return found


def from_zero(space: spaces.Space) -> spaces.Space:
    """The space with its choices flat and counted from 0, as stable-baselines3 counts them."""
    if isinstance(space, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(space.nvec.ravel())
    return spaces.Discrete(space.n) if isinstance(space, spaces.Discrete) else space


def branch_sizes(space: spaces.Space) -> list[int]:
    """How many values each discrete part of an action has. A button has two, as for MaskablePPO."""
    sizes: list[int] = []
    for _, part in parts_of(space):
        if isinstance(part, spaces.MultiBinary):
            sizes += [2] * int(np.prod(part.shape))
        elif isinstance(part, spaces.Discrete | spaces.MultiDiscrete):
            sizes += np.ravel(part.n if isinstance(part, spaces.Discrete) else part.nvec).tolist()
    return sizes


def readable(space: spaces.Space) -> tuple[spaces.Dict, dict[str, Any]]:
    """The parts of a space that are a fixed count of numbers, and the `start` of those that need one."""
    kept: dict[str, spaces.Space] = {}
    starts = {}
    for name, part in leaves(space).items():
        if isinstance(part, spaces.Box):
            kept[name] = part if part.shape else spaces.Box(part.low[None], part.high[None], dtype=part.dtype)  # type: ignore[arg-type]
        elif isinstance(part, spaces.MultiBinary):
            kept[name] = part
        elif isinstance(part, spaces.Discrete | spaces.MultiDiscrete):
            kept[name] = from_zero(part)
            if part.start.any():
                starts[name] = (part.start.ravel() if part.shape else part.start).tolist()
    return spaces.Dict(kept), starts


def flattened(observations: Any, space: Any, starts: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """A batch of observations in the `space` that `readable` gave. A key that it lacks is left out."""
    parts, flat = leaves(observations) | dict(observations), {}
    for name in space:
        if name in parts:
            values = parts[name]
            if isinstance(space[name], spaces.MultiDiscrete) or values.ndim == len(space[name].shape) == 1:
                values = values.reshape(len(values), -1)
            flat[name] = values - starts[name] if name in starts else values
    return flat
