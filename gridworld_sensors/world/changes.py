"""What rules can do to one body: launch it from another, start it afresh, or give it another tag."""

from typing import Any

from gridworld_sensors.compiling import helper, routine
from gridworld_sensors.compiling.packs import Pack
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.geometry.vectors import rotation, scaled
from gridworld_sensors.world.mechanics import release
from gridworld_sensors.world.placement import respawn as placing
from gridworld_sensors.world.searches import note_change
from gridworld_sensors.world.stage import Stage
from gridworld_sensors.world.touches import void_touches

LONGEST_LIFE = 2**31 - 1


@helper
def first_absent(stage: Stage, world: int, start: int, stop: int) -> int:
    """The first of some slots whose body is absent, or NONE. It goes on from where it last looked."""
    notes = stage.notes[0]
    if notes.crowded != world or notes.first_spare != start:
        notes.crowded, notes.first_spare, notes.next_spare = world, start, start
    while notes.next_spare < stop and stage.records[world, notes.next_spare].alive:
        notes.next_spare += 1
    return notes.next_spare if notes.next_spare < stop else NONE


@helper
def _tint(stage: Stage, world: int, slot: int) -> None:
    body = stage.records[world, slot]
    for channel in range(3):
        body.color[channel] = stage.palette[body.tag, body.team, channel]


@helper
def retag(stage: Stage, world: int, slot: int, tag: int) -> None:
    stage.records[world, slot].tag = tag
    _tint(stage, world, slot)
    note_change(stage, world, slot)


@routine
def launch(stage: Stage, world: int, slot: int, source: int, speed: float, lifetime: int) -> None:
    """Send an absent body straight ahead from another, whose team it joins."""
    release(stage, world, slot)
    stage.records[world, slot] = stage.start[slot]
    body, parent = stage.records[world, slot], stage.records[world, source]
    body.alive, body.owner, body.position, body.angle = True, source, parent.position, parent.angle
    body.velocity, body.lifetime = scaled(rotation(parent.angle) * 1j, speed), lifetime
    if parent.team != NONE:
        body.team = parent.team
        if stage.tinted[slot]:
            _tint(stage, world, slot)
    void_touches(stage, world, slot)
    note_change(stage, world, slot)


@helper
def start_at(stage: Stage, world: int, slot: int, x: float, y: float) -> None:
    """Start a body afresh, at a given place."""
    release(stage, world, slot)
    stage.records[world, slot] = stage.start[slot]
    stage.records[world, slot].position, stage.records[world, slot].alive = complex(x, y), True
    note_change(stage, world, slot)


@helper
def start_anywhere(ground: Any, world: int, slot: int) -> None:
    """Start a body afresh, at a free place in reach. `ground_of` gives the first argument."""
    release(ground, world, slot)
    placing.respawn(ground.ground, ground.leash, world, slot, placing.NO_TREE)


def ground_of(stage: Any) -> Pack:
    ground, leash = stage.placer.arguments(stage)
    members = {"ground": ground, "leash": leash, "mechanics": stage.mechanics, "used": stage.used}
    stage.ground = Pack(members)  # so that it lasts as long as its address is known
    return stage.ground
