"""The state of a batch of worlds, as named arrays: listing it, checking it and keeping it."""

from collections.abc import Mapping

import numpy as np

from gridworld_sensors.geometry.arrays import NONE, read_only
from gridworld_sensors.world.batch import Batch
from gridworld_sensors.world.tables import PROPERTIES, Tables


def save(world: Batch) -> dict[str, np.ndarray]:
    return {name: array.copy() for name, array in (_arrays_of(world) | _tables_of(world)).items()}


def restore(world: Batch, state: Mapping[str, np.ndarray]) -> None:
    _check(world, state)
    world.use(_tables_from(world, state), read_only(np.arange(len(world))))
    for name, array in _arrays_of(world).items():
        if name != "contacts":
            array[...] = state[name]
    world.contacts = np.array(state["contacts"], order="C")


def _arrays_of(world: Batch) -> dict[str, np.ndarray]:
    fields = {f"field/{name}": values for name, values in world.fields.items()}
    return {"bodies": world.records, "episodes": world.episodes, **fields, "contacts": world.contacts}


def _tables_of(world: Batch) -> dict[str, np.ndarray]:
    """What a batch's own tables follow from. They are made anew from this, so none can be damaged."""
    own, rows = world.tables.own, world.shapes.rows
    sources = {f"property/{name}": own[name][rows] for name in PROPERTIES if name in own}
    return sources | ({"map": tiled.walls(own["areas"][rows])} if (tiled := world.scene.layout.map) else {})


def _tables_from(world: Batch, state: Mapping[str, np.ndarray]) -> Tables:
    """The inverse of `_tables_of`, for a state that has passed `_check`."""
    layout = world.scene.layout
    tables, bodies = Tables(layout, len(world)), world.records[0].copy()
    try:
        if layout.map:
            for row, walls in enumerate(layout.map.checked(state["map"], len(world))):
                layout.map.build(
                    walls, bodies, *(tables.own[name][row] for name in ("hulls", "corners", "areas"))
                )
        for name in PROPERTIES:
            if f"property/{name}" in state:
                tables.writable(name)[...] = state[f"property/{name}"]
        tables.derive(slice(None))
    except ValueError as error:
        raise ValueError(f"the state is damaged: {error}") from None
    return tables


def _check(world: Batch, state: Mapping[str, np.ndarray]) -> None:
    """Refuse a state that does not fit these worlds, or that would send a kernel out of bounds."""
    own, rows = _arrays_of(world), world.shapes.rows
    own |= {
        f"property/{name}": world.tables.read(name, rows)
        for name in PROPERTIES
        if f"property/{name}" in state
    }
    if tiled := world.scene.layout.map:
        own["map"] = np.empty((len(rows), *tiled.grid[:2]), bool)
    for name in sorted(own.keys() | state.keys()):
        if name in state and not isinstance(state[name], np.ndarray):
            raise ValueError(f"the state is damaged: its {name!r} is no array")
        theirs, ours = (_form(name, arrays) for arrays in (state, own))
        if theirs != ours:
            raise ValueError(f"the state is of another environment: its {name!r} is {theirs}, not {ours}")
    bodies, contacts = state["bodies"], state["contacts"]
    motion = (bodies[name] for name in ("position", "velocity", "angle", "spin"))
    teams = world.scene.layout.start.team.max() + 1
    sound = {
        "a body has a tag that the scene lacks": _within(bodies["tag"], 0, len(world.tags)),
        "a body has a team that the scene lacks": _within(bodies["team"], NONE, teams),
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
