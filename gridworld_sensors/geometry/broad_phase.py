"""The broad phase: a k-d tree of upright boxes, so that a search costs about as much as what it finds.

Nothing in it has a length of its own, so units, the arena's size and clusters do not matter. The tree is
never rebalanced. It stays shallow when boxes come in no particular order: see `scrambling_stride`.
"""

import math

import numpy as np

from gridworld_sensors.compiling import helper, record
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.distance import axes_of

Bounds = tuple[complex, complex]  # the lower left corner of a box, and the upper right

NODE = record(
    low=complex,  # the item's own box
    high=complex,
    branch_low=complex,  # the box round it and all below it
    branch_high=complex,
    entry=np.int32,  # the item that it was inserted for
    children=(np.uint32, 2),  # 0 for none, as the root is nobody's child
    waiting=np.uint32,  # this column is a search's stack,
    found=np.int32,  # and this one its result
)


@helper
def bounds(body: Record, hull: Record, corners: np.ndarray, margin: float) -> Bounds:
    """The box round a body that has grown by a margin."""
    axes = axes_of(body, hull)
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf
    for k in range(hull.first, hull.last):
        point = axes * corners[k].point
        left, right = min(left, point.real), max(right, point.real)
        bottom, top = min(bottom, point.imag), max(top, point.imag)
    grown = complex(hull.radius + margin, hull.radius + margin)
    return body.position + complex(left, bottom) - grown, body.position + complex(right, top) + grown


@helper
def overlap(low: complex, high: complex, other_low: complex, other_high: complex) -> bool:
    across = (low.real <= other_high.real) & (other_low.real <= high.real)
    return across & (low.imag <= other_high.imag) & (other_low.imag <= high.imag)


@helper
def union(low: complex, high: complex, other_low: complex, other_high: complex) -> Bounds:
    lowest = complex(min(low.real, other_low.real), min(low.imag, other_low.imag))
    return lowest, complex(max(high.real, other_high.real), max(high.imag, other_high.imag))


@helper
def scrambling_stride(count: int) -> int:
    """`k * stride % count` visits every index below `count`, in an order that spreads over the range."""
    if count < 16:
        return 1
    stride = int(0.618 * count)
    while math.gcd(stride, count) > 1:
        stride += 1
    return stride


@helper
def hang(tree: np.ndarray, root: int, size: int, item: int, low: complex, high: complex) -> None:
    """Make `tree[size]` a leaf below `root`, or with `root == size` the root of a tree of its own."""
    leaf = tree[size]
    leaf.low, leaf.high, leaf.branch_low, leaf.branch_high = low, high, low, high
    leaf.entry, leaf.children[0], leaf.children[1] = item, 0, 0
    index, by_x = root, True
    while index < size:
        node = tree[index]
        node.branch_low, node.branch_high = union(node.branch_low, node.branch_high, low, high)
        offset = (low + high) - (node.low + node.high)
        side = int((offset.real if by_x else offset.imag) > 0)
        if not node.children[side]:
            node.children[side] = size
        index, by_x = int(node.children[side]), not by_x


@helper
def gather(tree: np.ndarray, root: int, low: complex, high: complex, count: int) -> int:
    """Add to the `count` in the column `found` the items below a root whose boxes meet a box."""
    tree[0].waiting = root
    waiting = int(overlap(low, high, tree[root].branch_low, tree[root].branch_high))
    while waiting:
        waiting -= 1
        node = tree[tree[waiting].waiting]
        # Each entry is written first and counted only if it belongs: branches here could not be predicted.
        tree[count].found = node.entry
        count += int(overlap(low, high, node.low, node.high))
        for side in range(2):
            child = node.children[side]
            if child:
                tree[waiting].waiting = child
                waiting += int(overlap(low, high, tree[child].branch_low, tree[child].branch_high))
    return count


@helper
def insert(tree: np.ndarray, size: int, item: int, low: complex, high: complex) -> int:
    """Add a box to the `size` that `tree` holds, unless it holds NaN. Returns the new size."""
    if not overlap(low, high, low, high):
        return size
    hang(tree, 0, size, item, low, high)
    return size + 1


@helper
def search(tree: np.ndarray, size: int, low: complex, high: complex) -> int:
    """List in the column `found` the items whose boxes meet a box. Returns how many."""
    return gather(tree, 0, low, high, 0) if size else 0
