"""What touching a body does, and what that makes of each body."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.traits import DECOR, DYNAMIC, STATIC


class Touch(NamedTuple):
    reward: float = 0.0
    remove: bool = False
    respawn: bool = False
    end: bool | str = False  # or "last": once none is left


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
        ignoring, rows = layout.ignores.all(axis=-1), layout.model.traits["ignores"]
        passed = ignoring[rows[layout.agents]].all(axis=0)[start["tag"]]
        passed |= ignoring[:, start["tag"][layout.agents]].all(axis=1)[rows]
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
