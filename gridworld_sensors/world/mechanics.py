"""What rules can do to how one body moves: attach it, freeze it, retune it, or suspend it."""

import math
from typing import Any

from gridworld_sensors.compiling import helper, routine, shared
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.physics.traits import DECOR, STATIC
from gridworld_sensors.world.stage import ANY, PHYSICS, Stage

LONGEST_SUSPENSION = 2**31 - 1

ITSELF, REMOVED, IMMOBILE = 1, 2, 3
OBJECTIONS = {
    ITSELF: "a body cannot be attached to itself",
    REMOVED: "one of them has been removed",
    IMMOBILE: "one of them is static or decor. To pin a body, freeze it",
}


@shared
def traits_of(stage: Stage, world: int, slot: int) -> Any:
    return stage.traits[stage.shapes[2][world] if len(stage.traits) > 1 else 0, slot]


@shared
def size_of(stage: Stage, world: int, slot: int) -> tuple[float, float]:
    """The width and height of a body in its own frame."""
    hulls, corners, rows = stage.shapes
    hull, row = hulls[rows[world] if len(hulls) > 1 else 0, slot], rows[world] if len(corners) > 1 else 0
    left, bottom, right, top = math.inf, math.inf, -math.inf, -math.inf
    for k in range(hull["first"], hull["last"]):
        point = corners[row, k]["point"]
        left, right = min(left, point.real), max(right, point.real)
        bottom, top = min(bottom, point.imag), max(top, point.imag)
    return float(right - left + 2 * hull["radius"]), float(top - bottom + 2 * hull["radius"])


@shared
def is_immobile(stage: Stage, slot: int) -> bool:
    return bool(stage.traits[0, slot]["kind"] == STATIC or stage.traits[0, slot]["kind"] == DECOR)


@helper
def _alter(stage: Stage, world: int, slot: int) -> Any:
    stage.used[ANY] = stage.used[PHYSICS] = True
    return stage.mechanics[world, slot]


@helper
def retune(stage: Stage, world: int, slot: int) -> None:
    """From now on, the body's mass, drag and thrust are those in its `mechanics`."""
    state, traits = _alter(stage, world, slot), traits_of(stage, world, slot)
    if not state.retuned:
        state.retuned, state.mass, state.drag, state.thrust = True, traits.mass, traits.drag, traits.thrust


@helper
def objection(stage: Stage, world: int, slot: int, other: int) -> int:
    """Why two bodies cannot be attached, or 0."""
    if slot == other:
        return ITSELF
    if not (stage.records[world, slot].alive and stage.records[world, other].alive):
        return REMOVED
    return IMMOBILE if is_immobile(stage, slot) or is_immobile(stage, other) else 0


@helper
def _root(stage: Stage, world: int, slot: int) -> int:
    """Physics cuts a link to a removed body. This does not wait for it."""
    states = stage.mechanics[world]
    while states[slot].link and stage.records[world, states[slot].link - 1].alive:
        slot = states[slot].link - 1
    states[slot].link = 0
    return slot


@helper
def attach(stage: Stage, world: int, slot: int, other: int) -> int:
    """Returns the `objection`. The links from `slot` to its root are turned round, which frees its own."""
    fault = objection(stage, world, slot, other)
    if not fault and _root(stage, world, slot) != _root(stage, world, other):
        while slot != NONE:
            state = stage.mechanics[world, slot]
            _alter(stage, world, other).bears = True
            following, state.link = state.link - 1, other + 1
            slot, other = following, slot
    return fault


@helper
def is_attached(stage: Stage, world: int, slot: int) -> bool:
    bodies, states = stage.records[world], stage.mechanics[world]
    found = states[slot].link > 0 and bodies[states[slot].link - 1].alive
    for other in range(len(states) if states[slot].bears else 0):
        found |= states[other].link == slot + 1 and bodies[other].alive
    return found and bodies[slot].alive


@helper
def detach(stage: Stage, world: int, slot: int) -> None:
    states = stage.mechanics[world]
    for other in range(len(states) if states[slot].bears else 0):
        if states[other].link == slot + 1:
            states[other].link = 0
    states[slot].link, states[slot].bears = 0, False


@helper
def set_frozen(stage: Stage, world: int, slot: int, frozen: bool) -> None:
    if frozen:
        stage.records[world, slot].velocity, stage.records[world, slot].spin = 0j, 0.0
    if frozen or stage.mechanics[world, slot].frozen:
        _alter(stage, world, slot).frozen = frozen


@helper
def suspend(stage: Stage, world: int, slot: int, steps: int) -> None:
    """Have an agent that was just removed come back."""
    stage.used[ANY], stage.mechanics[world, slot].suspended = True, steps


@routine
def release(stage: Stage, world: int, slot: int) -> None:
    """A body that starts afresh is attached to nothing, not frozen, and not suspended."""
    if stage.used[ANY]:
        detach(stage, world, slot)
        stage.mechanics[world, slot].frozen, stage.mechanics[world, slot].suspended = False, 0
