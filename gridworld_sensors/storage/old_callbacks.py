"""The array functions that 1.0.0 and 1.1.0 pickled inside a `functools.partial`, in two games' sensors."""

import numpy as np

from gridworld_sensors.sensors.view import Seen, View


def grid_world_place(size: int, view: View) -> np.ndarray:
    return view.position / ((size - 1) / 2)


def sorter_row(highest: int, reach: float, seen: Seen) -> dict[str, np.ndarray]:
    places = seen.position / reach
    return {"number": seen["number"] / highest, "x": places[:, 0], "y": places[:, 1]}


def sorter_cell(highest: int, seen: Seen) -> dict[str, np.ndarray]:
    return {"wall": seen.has_tag("wall"), "tile": seen.has_tag("tile"), "number": seen["number"] / highest}
