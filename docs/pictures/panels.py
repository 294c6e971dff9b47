"""What the scripts beside this share: panels of one height, and rows of them."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

IMAGES = Path(__file__).parents[1] / "images"
SIDE, MARGIN, CAPTION = 224, 8, 22  # pixels
FONT, FLOOR = ImageFont.load_default(13), (24, 24, 24)


def fitted(pixels, height=SIDE, resampling=Image.Resampling.NEAREST):
    width = round(pixels.shape[1] * height / pixels.shape[0])
    return Image.fromarray(pixels).resize((width, height), resampling)


def cells(grid, colors):
    """A square grid, with a colour for each channel."""
    palette = np.array([*colors, FLOOR], np.uint8)
    picture = fitted(palette[np.where(grid.any(axis=-1), grid.argmax(axis=-1), -1)])
    draw = ImageDraw.Draw(picture)
    for at in range(0, SIDE, SIDE // len(grid)):
        draw.line([(at, 0), (at, SIDE)], "#404040")
        draw.line([(0, at), (SIDE, at)], "#404040")
    return picture


def side_by_side(pictures, margin):
    width = sum(each.width + margin for each in pictures) - margin
    row, left = Image.new("RGB", (width, pictures[0].height), "white"), 0
    for picture in pictures:
        row.paste(picture, (left, 0))
        left += picture.width + margin
    return row


def save(name, panels):
    """Write a row of panels, each above the caption that is its key."""
    row = side_by_side(list(panels.values()), MARGIN)
    picture, left = Image.new("RGB", (row.width, SIDE + CAPTION), "white"), 0
    picture.paste(row)
    for caption, panel in panels.items():
        ImageDraw.Draw(picture).text((left + panel.width / 2, SIDE + 4), caption, "black", FONT, "ma")
        left += panel.width + MARGIN
    picture.save(IMAGES / name, optimize=True)
