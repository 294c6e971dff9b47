"""Reading the walls of a map from a picture, from ROS's YAML, or from text."""

import math
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from gridworld_sensors import limits, validation
from gridworld_sensors.world import map_text
from gridworld_sensors.world.map_text import Refused, refusal

YAML = (".yaml", ".yml")
PICTURES = (".png", ".pgm", ".pbm", ".ppm", ".pnm", ".bmp", ".gif", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_FORMATS = ("PNG", "PPM", "BMP", "GIF", "JPEG", "TIFF", "WEBP")  # Pillow's names for those
_MODES = ("trinary", "scale", "raw")
_UNREADABLE = OSError, ValueError, SyntaxError, Image.DecompressionBombError


class Map(NamedTuple):
    """What `read_map` gives.

    Attributes:
        walls: Bools of shape (rows, columns), with row 0 at the top.
        tile_size: The side of a tile: a ROS map's resolution, and otherwise 1.
        origin: The (x, y) of the map's bottom left corner: a ROS map's origin, and otherwise (0, 0).
    """

    walls: np.ndarray
    tile_size: float = 1.0
    origin: tuple[float, float] = (0.0, 0.0)


def read_map(path: str | os.PathLike) -> Map:
    """The map in the file at `path`: a ROS map's YAML, a picture, a MovingAI map, or rows of text.

    A picture is a wall where it is darker than mid-grey, and text where it has "#". A ROS map is a wall
    wherever it is not known to be free.
    """
    suffix = Path(path).suffix.lower()
    if suffix in YAML:
        return read_ros_map(path, Path(path).parent.joinpath)
    if suffix in PICTURES:
        brightness, opacity = _read_picture(path)
        return Map((1 - brightness) * opacity > 0.5)
    text = map_text.read_map_text(path)
    found = map_text.levels_of(path, text) if map_text.is_collection(path, text) else []
    if len(found) > 1:
        raise ValueError(f"{path} is a collection of {len(found):,} levels. Read it with `read_levels`.")
    rows = found[0] if found else map_text.file_rows(path, text)
    walls = map_text.MOVING_AI_WALLS if rows.moving_ai else "#"
    known = walls + map_text.MOVING_AI_FLOOR if rows.moving_ai else map_text.SOKOBAN
    codes = rows.codes()
    if stray := rows.stray(known):
        row, column = stray
        problem = f"unknown character {rows.rows[row][column]!r} in column {column + 1}"
        raise refusal(path, rows.first_line + row, f"{problem}. Use one of {', '.join(map(repr, known))}.")
    return Map(np.isin(codes, list(map(ord, walls))))


def read_ros_map(path: str | os.PathLike, find: Callable[[str], Any]) -> Map:
    """`find` gives the path of the picture that the file names."""
    settings = _read_yaml(path)
    try:
        for key in ("image", "resolution", "origin"):
            if key not in settings:
                raise ValueError(f"a ROS map needs `{key}`")
        tile_size = validation.positive("resolution", _number("resolution", settings["resolution"]))
        if not isinstance(settings["origin"], list) or len(settings["origin"]) not in (2, 3):
            raise ValueError("origin must be [x, y, yaw]")
        x, y, yaw = [*(_number("each part of origin", part) for part in settings["origin"]), 0.0][:3]
        if yaw and not math.isnan(yaw):  # gmapping writes -nan for none
            raise ValueError(f"the origin's yaw is {yaw:g}, but a map cannot be turned. Set it to 0.")
        origin = validation.point("origin", (x, y))
        free, occupied = (
            validation.number(key, _number(key, settings.get(key, usual)), 0, 1)
            for key, usual in (("free_thresh", "0.196"), ("occupied_thresh", "0.65"))
        )
        negate = _word("negate", settings.get("negate", "0")).lower()
        negated = validation.one_of("value of negate", negate, ("0", "1", "false", "true")) in ("1", "true")
        mode = validation.one_of("mode", _word("mode", settings.get("mode", "trinary")).lower(), _MODES)
        picture = find(_word("image", settings["image"]))
    except (TypeError, ValueError) as error:
        raise Refused(f"{path}: {error}") from None
    brightness, opacity = _read_picture(picture)
    occupancy = brightness * 2.55 if mode == "raw" else brightness if negated else 1 - brightness
    return Map(~((occupancy < free) & (occupancy <= occupied) & (opacity == 1)), tile_size, origin)


def _read_yaml(path: str | os.PathLike) -> dict[str, Any]:
    import yaml  # only now, as it is slow to import

    text = map_text.read_text(path, 1 << 16, "a ROS map's YAML")
    try:  # this loader builds only text, lists and dicts
        settings = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Refused(f"{path} is not valid YAML: {error}") from None
    if not isinstance(settings, dict):
        raise Refused(f"{path} is no ROS map, which has lines such as `image: map.png`")
    return settings


def _word(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError(f"{key} must have one value")
    return value


def _number(key: str, value: Any) -> float:
    word = _word(key, value)
    try:
        return float(word)
    except ValueError:
        raise ValueError(f"{key} must be a number, not {word!r}") from None


def _read_picture(path: str | os.PathLike) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's mean colour, and its alpha, from 0 to 1."""
    with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):  # Pillow warns of large ones
        try:
            picture = Image.open(file, formats=_FORMATS)
            for name, side in zip(("width", "height"), picture.size, strict=True):
                validation.whole(f"the map's {name}", side, limits.MAP_SIDE)
            if picture.mode.startswith("I"):  # 16 bits, which `convert` would clip
                return np.asarray(picture) / 65535, np.ones(())
            pixels = np.asarray(picture.convert("RGBA"))
        except _UNREADABLE as error:
            cause = "it is of no known kind" if isinstance(error, Image.UnidentifiedImageError) else error
            raise Refused(f"the picture {path} cannot be read: {cause}") from None
    return pixels[..., :3].sum(axis=-1, dtype=np.uint16) / 765, pixels[..., 3] / 255
