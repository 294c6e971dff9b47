"""Reading a picture that someone else drew."""

from typing import Any

import numpy as np
import pygame
from PIL import Image


def resized(what: str, picture: Any, height: int, width: int) -> np.ndarray:
    """A Surface of any depth or an array, as RGB of a given size. A pixel is the mean of those it covers."""
    size = picture.get_size() if isinstance(picture, pygame.Surface) else getattr(picture, "shape", ())
    if 0 in size:
        raise ValueError(f"{what} has no pixels: its size is {size}")
    if isinstance(picture, pygame.Surface) and picture.get_bytesize() == 2:
        picture = pygame.surfarray.array3d(picture).swapaxes(0, 1)  # slower, but `tobytes` reads white as 248
    if isinstance(picture, pygame.Surface):
        image = Image.frombytes("RGB", picture.get_size(), pygame.image.tobytes(picture, "RGB"))
    elif not isinstance(picture, np.ndarray):
        raise TypeError(f"{what} must be a pygame Surface or an array, not a {type(picture).__name__}")
    elif picture.dtype == np.uint8 and picture.shape[2:] in ((3,), (4,)):
        image = Image.fromarray(picture[..., :3])
    else:
        raise ValueError(
            f"{what} must be uint8 of shape (height, width, 3), not {picture.dtype} {picture.shape}"
        )
    return np.asarray(image.resize((width, height), Image.Resampling.BOX))
