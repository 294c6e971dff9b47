"""What one body touched in the last step. A body that has been removed since still counts."""

from gridworld_sensors.compiling import helper
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.world.selection import is_selected
from gridworld_sensors.world.stage import Stage


@helper
def count_touches(stage: Stage, world: int, slot: int, chosen: int) -> int:
    """With bodies that the first `chosen` of the stage's selectors pick."""
    row, count = stage.first_touch[world, slot], 0
    while row:
        touch, bodies = stage.touches[row], stage.records[world]
        count += not touch.void and is_selected(touch.other, bodies[slot], bodies, stage.chosen[:chosen])
        row = touch.following
    return count


@helper
def next_touching(stage: Stage, world: int, slot: int, chosen: int, after: int) -> int:
    """The first such body after a slot, or NONE."""
    row, first = stage.first_touch[world, slot], NONE
    while row:
        touch, bodies = stage.touches[row], stage.records[world]
        sooner = touch.other > after and (first < 0 or touch.other < first) and not touch.void
        if sooner and is_selected(touch.other, bodies[slot], bodies, stage.chosen[:chosen]):
            first = touch.other
        row = touch.following
    return first


@helper
def void_touches(stage: Stage, world: int, slot: int) -> None:
    """A new body in a slot has touched nothing."""
    row = stage.first_touch[world, slot]
    while row:
        reverse = row + 1 if row % 2 else row - 1
        stage.touches[row].void = stage.touches[reverse].void = stage.notes[0].voided = True
        row = stage.touches[row].following
