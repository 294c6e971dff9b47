"""Starting episodes: placing the bodies of new worlds, and settling them once a task has reset them."""

import math
from typing import TYPE_CHECKING

import numpy as np

from gridworld_sensors.world import arranging
from gridworld_sensors.world.batch import Draft
from gridworld_sensors.world.placement import scatter

if TYPE_CHECKING:
    from gridworld_sensors.world.world import World


def fresh(like: "World", keys: np.ndarray) -> "World":
    """New worlds of the same scene, one for each episode key, with their bodies placed."""
    world = like.blank(len(keys))
    begin(world, keys)
    world.draft = Draft(
        world.records["position"] + world.scene.layout.undrawn, np.zeros(world.records.shape, bool)
    )
    return world


def begin(world: "World", keys: np.ndarray) -> None:
    """Draw the places and angles that the scene leaves open."""
    layout = world.scene.layout
    world.episodes["key"] = keys
    if len(layout.spun):
        world.angle[:, layout.spun] = (world.random("angles", len(layout.spun)) - 0.5) * math.tau
    wanted = np.ones((len(world), len(layout.scattered)), bool)
    for attempt in range(arranging.ATTEMPTS):
        slot = scatter(world, layout.scattered, wanted, f"placement {attempt}", give_up=True)
        if slot < 0:
            return
        wanted[:] = ~world.alive[:, layout.scattered].all(axis=1, keepdims=True)  # these worlds start over
    raise arranging.no_room(layout.tag_of(slot))


def place(
    world: "World", slots: np.ndarray, stream: str, region: tuple[complex, complex] | None = None
) -> None:
    """Start some slots afresh in every world, within `region` if given. One with no room stays out."""
    wanted = np.ones((len(world), len(slots)), bool)
    scatter(world, np.asarray(slots, np.int64), wanted, stream, region)


def ready(world: "World") -> None:
    """Once a task has reset each fresh world, follow its changes, and refuse what cannot be."""
    draft, layout = world.draft, world.scene.layout
    if draft and (world.tables.own or np.count_nonzero(draft.lost)):
        world.follow_properties()
        world.tables.drop_unchanged()
        arranging.arrange(world, draft, world.scale != 1 if "scale" in world.tables.own else None, "ready")
        if len(lost := (draft.lost & ~world.alive).nonzero()[1]):
            raise arranging.no_room(layout.tag_of(lost[0]), bool(layout.grid))
        if layout.grid:
            arranging.require_off_walls(world, layout.grid)
    world.draft = None
