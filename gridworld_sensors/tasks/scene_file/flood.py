"""Walking distances between tiles."""

import numpy as np

from gridworld_sensors.compiling import kernel

FAR = 2**30  # the distance of a tile that cannot be reached


def distances(sources: np.ndarray, blocked: np.ndarray) -> np.ndarray:
    """The steps from each tile to its nearest source, over open tiles. All are (maps, rows, columns)."""
    steps = np.where(sources, np.int32(0), np.int32(FAR))
    _flood(np.ascontiguousarray(blocked), steps, np.empty((steps[0].size, 2), np.int64))
    return steps


@kernel
def _flood(blocked: np.ndarray, steps: np.ndarray, queue: np.ndarray) -> None:
    """Breadth first, from the tiles whose `steps` are 0. `queue` is (rows * columns, 2)."""
    maps, rows, columns = steps.shape
    for m in range(maps):
        head = tail = 0
        for row in range(rows):
            for column in range(columns):
                if steps[m, row, column] == 0:
                    queue[tail, 0], queue[tail, 1] = row, column
                    tail += 1
        while head < tail:
            row, column = queue[head, 0], queue[head, 1]
            head += 1
            for r, c in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
                if 0 <= r < rows and 0 <= c < columns and steps[m, r, c] == FAR and not blocked[m, r, c]:
                    steps[m, r, c] = steps[m, row, column] + 1
                    queue[tail, 0], queue[tail, 1] = r, c
                    tail += 1
