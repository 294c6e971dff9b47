"""The state of a batch of worlds, as named arrays: listing it, checking it and keeping it."""

from collections.abc import Mapping

import numpy as np

from gridworld_sensors.geometry.arrays import NONE, read_only
from gridworld_sensors.world.batch import Batch
from gridworld_sensors.world.stage import ANY, PHYSICS
from gridworld_sensors.world.tables import PROPERTIES, Tables

_MECHANICS = ("link", "frozen", "suspended")  # a state has each only if it is not all zeros


def save(world: Batch) -> dict[str, np.ndarray]:
    arrays = _arrays_of(world) | _tables_of(world) | _mechanics_of(world)
    return {name: array.copy() for name, array in arrays.items()}


def restore(world: Batch, state: Mapping[str, np.ndarray]) -> None:
    _check(world, state)
    world.use(_tables_from(world, state), read_only(np.arange(len(world))))
    for name, array in _arrays_of(world).items():
        if name != "contacts":
            array[...] = state[name]
    _restore_mechanics(world, state)
    world.contacts = np.array(state["contacts"], order="C")


def _arrays_of(world: Batch) -> dict[str, np.ndarray]:
    fields = {f"field/{name}": values for name, values in world.fields.items()}
    return {"bodies": world.records, "episodes": world.episodes, **fields, "contacts": world.contacts}


def _tables_of(world: Batch) -> dict[str, np.ndarray]:
    """What a batch's own tables follow from. They are made anew from this, so none can be damaged."""
    own, rows = world.tables.own, world.shapes.rows
    sources = {f"property/{name}": own[name][rows] for name in PROPERTIES if name in own}
    sources |= {f"property/{name}": values for name, values in world.tuning().items()}
    return sources | ({"map": tiled.walls(own["areas"][rows])} if (tiled := world.scene.layout.map) else {})


def _mechanics_of(world: Batch) -> dict[str, np.ndarray]:
    columns = {f"mechanics/{name}": world.mechanics[name] for name in _MECHANICS if world.used[ANY]}
    return {name: column for name, column in columns.items() if column.any()}


def _restore_mechanics(world: Batch, state: Mapping[str, np.ndarray]) -> None:
    """A mass, drag or thrust that had changed is in the tables now, as if a reset had set it."""
    if world.used[ANY]:
        world.mechanics.view(np.uint8)[...] = 0
    for name in _MECHANICS:
        if f"mechanics/{name}" in state:
            world.mechanics[name], world.used[ANY] = state[f"mechanics/{name}"], True
            world.used[PHYSICS] |= name != "suspended"
    if "mechanics/link" in state:
        worlds, slots = world.mechanics["link"].nonzero()
        world.mechanics["bears"][worlds, world.mechanics["link"][worlds, slots] - 1] = True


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
    own |= {f"mechanics/{name}": world.mechanics[name] for name in _MECHANICS if f"mechanics/{name}" in state}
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
        "its attachments cannot be": "mechanics/link" not in state
        or _is_forest(world, state["mechanics/link"]),
    }
    for fault, absent in sound.items():
        if not absent:
            raise ValueError(f"the state is damaged: {fault}")


def _is_forest(world: Batch, links: np.ndarray) -> bool:
    """Whether links join only bodies that can move, and make no loop."""
    if not _within(links, 0, world.count + 1):
        return False
    ends = np.concatenate([links.nonzero()[1], links[links > 0] - 1])
    onward = np.pad(links, [(0, 0), (1, 0)])
    for _ in range(world.count.bit_length()):  # each round doubles the way that is gone
        onward = np.take_along_axis(onward, onward, axis=1)
    return not (onward.any() or (world.scene.layout.model.traits["inverse_mass"][ends] == 0).any())


def _form(name: str, arrays: Mapping[str, np.ndarray]) -> str:
    if name not in arrays:
        return "absent"
    array = arrays[name]
    shape = ("any", *array.shape[1:]) if name == "contacts" else array.shape
    return f"{shape} of {array.dtype.descr if array.dtype.names else array.dtype}"


def _within(values: np.ndarray, low: int, stop: int) -> bool:
    return bool(((low <= values) & (values < stop)).all())
