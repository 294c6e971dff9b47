"""What touching a body does, and what that makes of each body."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import record
from gridworld_sensors.physics.traits import DECOR, DYNAMIC, STATIC
from gridworld_sensors.scene_files.source import Source
from gridworld_sensors.scene_files.tables import known_table
from gridworld_sensors.world.scene import Scene

# A Touch as the rules read it, with the slots of its group.
RULE = record(start=np.int64, stop=np.int64, reward=float, leaves=bool, respawns=bool, ends=bool, last=bool)


class Touch(NamedTuple):
    reward: float = 0.0
    remove: bool = False
    respawn: bool = False
    end: bool | str = False  # or "last": once none is left


def load_touches(source: Source, scene: Scene) -> dict[str, Touch]:
    touches = {}
    tables = known_table(source, ("touch",), source.document.get("touch", {}), "tag", scene.layout.groups)
    for tag, table in tables.items():
        given = Touch(**known_table(source, ("touch", tag), table, "effect of a touch:", Touch._fields))
        with source.at("touch", tag):
            touches[tag] = touch = Touch(
                validation.number("reward", given.reward),
                validation.flag("remove", given.remove),
                validation.flag("respawn", given.respawn),
                given.end,
            )
            if not isinstance(touch.end, bool) and touch.end != "last":
                raise ValueError(f'end must be true, false or "last", not {touch.end!r}')
            if touch.end == "last" and not touch.remove:
                raise ValueError('end = "last" waits until none is left, so it needs `remove = true`')
            if touch.remove and touch.respawn:
                raise ValueError("`respawn` already takes the body from its place. Drop it, or `remove`.")
            if tag == "wall" and (touch.remove or touch.respawn):
                raise ValueError("walls stay where they are. Give the bodies that should go another tag.")
    return touches


def rules_of(scene: Scene, touches: Mapping[str, Touch]) -> np.ndarray:
    rules = []
    for tag, (reward, remove, respawn, end) in touches.items():
        slots = scene.layout.groups[tag]
        rules.append(
            (slots.start, slots.stop, reward, remove or respawn, respawn, end is True, end == "last")
        )
    return np.array(rules, RULE)


class Roles:
    """Masks with one element for each slot.

    If time costs, so that the agent is `hurried`, and no end pays, then an end that is free is an exit.
    """

    def __init__(self, scene: Scene, touches: Mapping[str, Touch], hurried: bool) -> None:
        layout = scene.layout
        start, kind = layout.start.records[0], layout.model.traits["kind"]
        reward = np.zeros(len(start))
        ends, leaves, self.walls = np.zeros((3, len(start)), bool)
        for tag, touch in touches.items():
            slots = layout.groups[tag]
            if tag != "wall" and slots.start >= layout.agents.stop:
                reward[slots], ends[slots] = touch.reward, touch.end is True
                leaves[slots] = touch.remove or touch.respawn
        # A body that an agent ignores, or that ignores an agent, neither stops it nor is touched by it.
        ignoring, rows = np.asarray(layout.ignores.all(axis=-1)), layout.model.traits["ignores"]
        passed = ignoring[rows[layout.agents]].min(axis=0)[start["tag"]]
        passed |= ignoring[:, start["tag"][layout.agents]].min(axis=1)[rows]
        self.decor = (kind == DECOR) | passed
        reward[self.decor], ends[self.decor] = 0, False
        self.walls[layout.groups.get("wall", slice(0))] = True
        self.prizes = (reward > 0) & ~ends
        self.exits = ends & (reward > 0)
        if hurried and not self.exits.any():
            self.exits = ends & (reward == 0)
        self.deadly = ends & ~self.exits
        self.hazards = (reward < 0) | ends
        self.static = (kind == STATIC) & ~self.decor
        self.still = (kind != DYNAMIC) & (start["velocity"] == 0) & (start["spin"] == 0) & ~self.decor
        self.barriers = (self.static & ~leaves) | (self.deadly & self.still)  # no agent gets past these
