"""What touching a body does, and what that makes of each body."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import kernel, record
from gridworld_sensors.physics.traits import DECOR, DYNAMIC, STATIC
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.world import World


class Touch(NamedTuple):
    reward: float = 0.0
    remove: bool = False
    respawn: bool = False
    end: bool | str = False  # or "last": once none is left


# A Touch as the kernel reads it. What stays pays `once` a step, so that a corner of two walls costs no more.
RULE = record(reward=float, once=bool, ends=bool)


class TouchTable:
    """A file's touches, numbered in order."""

    def __init__(self, scene: Scene, touches: Mapping[str, Touch]) -> None:
        groups, self.agents = scene.layout.groups, scene.layout.agents.stop
        self.rules = np.array(
            [(each.reward, not (each.remove or each.respawn), each.end is True) for each in touches.values()],
            RULE,
        )
        self.numbers = np.full(scene.layout.start.count, -1)  # of each slot's rule
        self.leaving = []  # the rules that take a body from its place
        for number, (tag, touch) in enumerate(touches.items()):
            self.numbers[groups[tag]] = number
            if touch.remove or touch.respawn:
                self.leaving.append((number, tag, groups[tag], touch))

    def apply(self, world: World) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """What agents earned in this step, by rule: (rules, worlds, agents). Then which bodies they touched,
        (worlds, bodies); which worlds a touch ends, (worlds,); and which rules applied anywhere, (rules,).
        """
        shape, rules = world.records.shape, len(self.rules)
        earned, touched = np.zeros((rules, shape[0], self.agents)), np.zeros(shape, bool)
        ended, busy = np.zeros(shape[0], bool), np.zeros(rules, bool)
        if len(world.contacts):
            _apply(world.contacts, self.numbers, self.rules, earned, touched, ended, busy)
        return earned, touched, ended, busy


@kernel
def _apply(
    contacts: np.ndarray,
    numbers: np.ndarray,
    rules: np.ndarray,
    earned: np.ndarray,
    touched: np.ndarray,
    ended: np.ndarray,
    busy: np.ndarray,
) -> None:
    for k in range(len(contacts)):
        world, first, second = contacts[k, 0], contacts[k, 1], contacts[k, 2]
        for agent, body in ((first, second), (second, first)):
            number = numbers[body]
            if agent < earned.shape[2] and number >= 0:
                earned[number, world, agent] = 1 if rules[number].once else earned[number, world, agent] + 1
                touched[world, body] = busy[number] = True
                ended[world] |= rules[number].ends
    for number in range(len(rules)):
        for world in range(earned.shape[1]):
            for agent in range(earned.shape[2]):
                earned[number, world, agent] *= rules[number].reward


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
