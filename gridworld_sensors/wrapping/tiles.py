"""Reading a game whose world is an array of tiles."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gridworld_sensors import limits, validation
from gridworld_sensors.world.placement.walls import LONGEST_SIDE, rectangles
from gridworld_sensors.world.shapes import Box
from gridworld_sensors.wrapping.body_list import BodyList, Kinds, check_body_count
from gridworld_sensors.wrapping.body_records import GIVEN, lay_tiles

_ORIGIN = (0.0, 0.0)


def from_tiles(
    array: Any,
    tags: Mapping[Any, str],
    tile_size: float | Sequence[float] = 1,
    *,
    origin: Sequence[float] = _ORIGIN,
    fields: Mapping[str, Any] | None = None,
    merge: bool = False,
) -> BodyList:
    """A box for each tile whose value `tags` gives a tag, row by row. Other tiles are empty.

    `array` is (rows, columns): an array, a list of lists, or a list of strings. Tile [row, column] is centred
    on `origin` + (column, row) * `tile_size`, which is one number or a (width, height). `fields` gives each
    field an array of (rows, columns, ...).

    With `merge`, the tiles of each value become a few large boxes, which may overlap, and have no fields. If
    there are more tagged tiles than a world may have bodies, the commonest values are merged anyway, and
    their boxes come last.
    """
    if not isinstance(tags, (dict, Mapping)):
        raise TypeError(f'`tags` of from_tiles must be a dict by value, such as {{1: "wall"}}, not {tags!r}')
    width, height = validation.size("tile_size", tile_size)
    numbers = _numbered(array, tags)
    kinds = _kinds(numbers.shape, width, height, *[validation.text("each tag", tag) for tag in tags.values()])
    count, merged, more = int(np.count_nonzero(numbers)), [], 0
    if merge is not False and validation.flag("merge", merge) and fields is not None:
        raise ValueError("merged tiles cannot have `fields`, since a box stands for many tiles")
    while (merge or count + more > limits.BODIES) and fields is None and count:
        validation.whole("the longer side of tiles that are merged", max(numbers.shape), LONGEST_SIDE)
        tiles = numbers == (number := int(np.bincount(numbers.ravel())[1:].argmax()) + 1)
        merged.append((kinds.listed[number - 1][0], rectangles(tiles)))
        count, more, numbers[tiles] = count - int(np.count_nonzero(tiles)), more + len(merged[-1][1]), 0
    check_body_count(count + more)
    records = np.zeros(count, GIVEN)
    lay_tiles(numbers, width, height, records)
    listed = BodyList((kinds,), records, {} if fields is None else _columns(fields, numbers != 0))
    for tag, boxes in merged:
        listed += _boxes(tag, boxes, width, height)
    if origin is not _ORIGIN:
        listed.records["position"] += complex(*validation.point("the origin of from_tiles", origin))
    return listed


def _boxes(tag: str, boxes: np.ndarray, width: float, height: float) -> BodyList:
    """From `rectangles`."""
    top, bottom, left, right = boxes.T
    sizes, kinds = np.unique((right - left) * width + (bottom - top) * height * 1j, return_inverse=True)
    records = np.zeros(len(boxes), GIVEN)
    lay_tiles(kinds.astype(np.int32)[None] + 1, width, height, records)
    records["position"] = ((left + right - 1) * width + (top + bottom - 1) * height * 1j) / 2
    outlines = [(tag, Box(tag=tag, size=(size.real, size.imag)).outline) for size in sizes.tolist()]
    return BodyList((Kinds(outlines),), records, {})


@functools.lru_cache(maxsize=64)
def _kinds(shape: tuple[int, int], width: float, height: float, *tags: str) -> Kinds:
    validation.point("the size of the array of tiles", (shape[1] * width, shape[0] * height))
    outline = Box(tag="tile", size=(width, height)).outline
    return Kinds([(tag, outline) for tag in tags])


def _numbered(array: Any, tags: Mapping[Any, str]) -> np.ndarray:
    """Each tile's place among the values that have tags, from 1, and 0 for any other: (rows, columns)."""
    places = dict(zip(tags, itertools.count(1)))
    if not (isinstance(array, np.ndarray) and array.ndim == 2):
        rows = _rows(array)
        shape, tiles = (len(rows), len(rows[0])), list(itertools.chain.from_iterable(rows))
    elif array.dtype.kind not in "biuf":
        shape, tiles = array.shape, array.ravel().tolist()
        if array.dtype.kind == "S":  # as Gymnasium's FrozenLake keeps its letters
            places |= {value.encode(): number for value, number in places.items() if isinstance(value, str)}
    else:
        numbers = np.zeros(array.shape, np.int32)
        for value, number in places.items():
            numbers[array == value] = number
        return numbers
    try:
        return np.fromiter(map(places.get, tiles, itertools.repeat(0)), np.int32, len(tiles)).reshape(shape)
    except TypeError as error:
        raise TypeError(f"each tile must be one value, such as a number or a string: {error}") from None


def _rows(array: Any) -> list[Any]:
    if isinstance(array, str):
        raise TypeError("from_tiles reads a list of rows, not one string. Give it `text.splitlines()`.")
    if isinstance(array, np.ndarray):
        if array.ndim != 1 or array.dtype.kind != "U":
            raise ValueError(f"from_tiles reads an array of shape (rows, columns), not {array.shape}")
        array = array.tolist()
    try:
        rows = [row.rstrip("\r\n") if isinstance(row, str) else row for row in array] or [()]
        lengths = list(map(len, rows))
    except TypeError:
        raise TypeError(
            f"from_tiles reads an array, or a list of rows of tiles, not {array!r:.200}"
        ) from None
    for index, length in enumerate(lengths):
        if length != lengths[0]:
            raise ValueError(f"row {index} of the tiles has {length} columns, but row 0 has {lengths[0]}")
    return rows


def _columns(fields: Mapping[str, Any], tagged: np.ndarray) -> dict[str, np.ndarray]:
    """Each field's values on the tiles that have tags."""
    if not isinstance(fields, Mapping):
        raise TypeError(f"`fields` of from_tiles must be a dict of arrays by name, not {fields!r}")
    layers = {validation.text("each name in `fields`", name): np.asarray(fields[name]) for name in fields}
    for name, layer in layers.items():
        if layer.dtype.kind not in "biuf":
            raise TypeError(f"field {name!r} must be an array of numbers, not of {layer.dtype}")
        if layer.shape[:2] != tagged.shape:
            raise ValueError(f"field {name!r} has shape {layer.shape}, but the tiles have {tagged.shape}")
    return {name: layer[tagged] for name, layer in layers.items()}
