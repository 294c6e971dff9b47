"""Sorting in kernels, which may not allocate. A rank is a row of three numbers, compared in turn."""

import numpy as np

from gridworld_sensors.compiling import helper, routine

FEW = 32  # up to so many, insertion is the quickest
Rank = tuple[float, float, float]


@helper
def put(ranks: np.ndarray, row: int, rank: Rank) -> None:
    ranks[row, 0], ranks[row, 1], ranks[row, 2] = rank


@helper
def _get(ranks: np.ndarray, row: int) -> Rank:
    return ranks[row, 0], ranks[row, 1], ranks[row, 2]


@helper
def _before(a: Rank, b: Rank) -> bool:
    if a[0] != b[0]:
        return a[0] < b[0]
    return a[1] < b[1] if a[1] != b[1] else a[2] < b[2]


@helper
def _sink(ranks: np.ndarray, row: int, end: int, rank: Rank) -> None:
    """Put a rank in the heap `ranks[:end]`, whose greatest is first, at `row` or below."""
    while 2 * row + 1 < end:
        child = 2 * row + 1
        if child + 1 < end and _before(_get(ranks, child), _get(ranks, child + 1)):
            child += 1
        if not _before(rank, _get(ranks, child)):
            break
        put(ranks, row, _get(ranks, child))
        row = child
    put(ranks, row, rank)


@routine
def _heap_sort(ranks: np.ndarray, count: int) -> None:
    for row in range(count // 2 - 1, -1, -1):
        _sink(ranks, row, count, _get(ranks, row))
    for end in range(count - 1, 0, -1):
        last = _get(ranks, end)
        put(ranks, end, _get(ranks, 0))
        _sink(ranks, 0, end, last)


@helper
def sort_least(ranks: np.ndarray, count: int, wanted: int) -> None:
    """Put the `wanted` least of `ranks[:count]` first, in order. The other rows are spoilt."""
    if min(count, wanted) > FEW:
        _heap_sort(ranks, count)
        return
    for k in range(1, count):
        rank, row = _get(ranks, k), min(k, wanted)
        while row and _before(rank, _get(ranks, row - 1)):
            put(ranks, row, _get(ranks, row - 1))
            row -= 1
        put(ranks, row, rank)
