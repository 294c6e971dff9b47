"""A balanced tree round the walls of a large map, built once, so that no step has to look at them all.

Node k has the children 2k and 2k + 1, and the second half of the nodes are leaves. Spare nodes hold NaN.
Row 0 is no node: its first two `slots` are the range of all those in the tree.
"""

import numpy as np

from gridworld_sensors.compiling import helper, record, routine
from gridworld_sensors.geometry.arrays import NONE, read_only
from gridworld_sensors.geometry.vectors import cross, dot, scaled

LEAF = 4  # bodies in each
BRANCH = record(low=complex, high=complex, slots=(np.int32, LEAF))
NO_TREE = read_only(np.zeros(1, BRANCH))


def fixed_tree(first: int, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The tree of some upright boxes, in the slots from `first` on. Both arrays are (boxes, 2)."""
    count, leaves = len(centres), 1 << (len(centres) // LEAF).bit_length()
    order, spare, tree = _z_order(centres), leaves * LEAF - count, np.zeros(2 * leaves, BRANCH)
    tree["slots"][0, :2] = first, first + count
    tree["slots"][leaves:] = np.pad(first + order, (0, spare), constant_values=NONE).reshape(-1, LEAF)
    for name, sign, outer in (("low", -1, np.fmin), ("high", 1, np.fmax)):
        level = np.pad((centres + sign * sizes / 2)[order], [(0, spare), (0, 0)], constant_values=np.nan)
        while len(level) > 1:
            level = outer(level[::2], level[1::2])
            if len(level) <= leaves:
                tree[name][len(level) : 2 * len(level)] = level.view(complex)[:, 0]
    return read_only(tree)


def _z_order(points: np.ndarray) -> np.ndarray:
    """An order in which neighbours tend to stay together."""
    cells = ((points - points.min(axis=0)) * (65535 / (np.ptp(points, axis=0).max() or 1))).astype(np.uint32)
    for shift, mask in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
        cells = (cells | cells << shift) & mask
    return (cells[:, 0] | cells[:, 1] << 1).argsort()


@helper
def fixed_slots(tree: np.ndarray, count: int) -> tuple[int, int]:
    """Where the tree's slots start and stop, among `count`. If it has none, that is at the end."""
    return (int(tree[0].slots[0]), int(tree[0].slots[1])) if len(tree) > 1 else (count, count)


@routine
def find_fixed(tree: np.ndarray, centre: complex, axes: complex, half: complex, found: np.ndarray) -> int:
    """List the slots that may meet a rectangle, whose width is along `axes`. Returns how many."""
    x, y, count, node = abs(axes.real), abs(axes.imag), 0, int(len(tree) > 1)
    half += complex(1e-9, 1e-9) * (abs(centre.real) + abs(centre.imag) + half.real + half.imag)
    while node:
        low, high = tree[node].low, tree[node].high
        offset, its = scaled(low + high, 0.5) - centre, scaled(high - low, 0.5)
        meets = (
            abs(offset.real) <= its.real + x * half.real + y * half.imag
            and abs(offset.imag) <= its.imag + y * half.real + x * half.imag
            and abs(dot(axes, offset)) <= half.real + x * its.real + y * its.imag
            and abs(cross(axes, offset)) <= half.imag + y * its.real + x * its.imag
        )
        if meets and 2 * node < len(tree):
            node *= 2
            continue
        for k in range(LEAF if meets else 0):
            if tree[node].slots[k] != NONE:
                found[count], count = tree[node].slots[k], count + 1
        while node & 1:  # climb from each second child, and past the root to 0
            node >>= 1
        node += node > 0
    return count
