"""The state of a batch of worlds, as named arrays: listing it, checking it and keeping it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from gridworld_sensors.geometry.arrays import NONE

if TYPE_CHECKING:
    from gridworld_sensors.world.world import World


def arrays_of(world: "World") -> dict[str, np.ndarray]:
    fields = {f"field/{name}": values for name, values in world.fields.items()}
    return {"bodies": world.records, "episodes": world.episodes, **fields, "contacts": world.contacts}


class Checkpoint:
    """Room for a copy of each array that a step writes to."""

    def __init__(self, world: "World") -> None:
        live = world.records.view(np.uint8), world.episodes.view(np.uint8), *world.fields.values()
        self.arrays = [(array, np.empty_like(array)) for array in live]
        self.contacts = world.contacts


def check(world: "World", state: Mapping[str, np.ndarray]) -> None:
    """Refuse a state that does not fit these worlds, or that would send a kernel out of bounds."""
    own = arrays_of(world)
    for name in sorted(own.keys() | state.keys()):
        if name in state and not isinstance(state[name], np.ndarray):
            raise ValueError(f"the state is damaged: its {name!r} is no array")
        theirs, ours = (_form(name, arrays) for arrays in (state, own))
        if theirs != ours:
            raise ValueError(f"the state is of another environment: its {name!r} is {theirs}, not {ours}")
    bodies, contacts = state["bodies"], state["contacts"]
    motion = (bodies[name] for name in ("position", "velocity", "angle", "spin"))
    sound = {
        "a body has a tag that the scene lacks": _within(bodies["tag"], 0, len(world.tags)),
        "a body has an owner that the scene lacks": _within(bodies["owner"], NONE, world.count),
        "a body's place or motion is NaN or infinite": all(np.isfinite(each).all() for each in motion),
        "a contact is in no world": _within(contacts[:, 0], 0, len(world)),
        "a contact is with no body": _within(contacts[:, 1:], 0, world.count),
        "its contacts are out of order": (np.diff(contacts[:, 0]) >= 0).all(),
    }
    for fault, absent in sound.items():
        if not absent:
            raise ValueError(f"the state is damaged: {fault}")


def _form(name: str, arrays: Mapping[str, np.ndarray]) -> str:
    if name not in arrays:
        return "absent"
    array = arrays[name]
    shape = ("any", *array.shape[1:]) if name == "contacts" else array.shape
    return f"{shape} of {array.dtype.descr if array.dtype.names else array.dtype}"


def _within(values: np.ndarray, low: int, stop: int) -> bool:
    return bool(((low <= values) & (values < stop)).all())
