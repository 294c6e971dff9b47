"""Shares the side of the window among the panels."""

from collections.abc import Sequence

from pygame import Rect

from gridworld_sensors.viewer.panels.panel import Panel

COLUMN = 13  # lines of text: the width that earns a third column, and each further one


def rows_of(panels: Sequence[Panel], width: int, line: int) -> list[list[Panel]]:
    """Panels in order, as many to a row as fit. Tall ones do not share a row with short ones."""
    columns = max(width // (COLUMN * line), 2)
    rows: list[list[Panel]] = []
    for panel in panels:
        joined = [*rows[-1], panel] if rows else []
        alike = len({each.wide for each in joined}) == 1 or columns > 2
        if joined and alike and sum(1 + each.wide for each in joined) <= columns:
            rows[-1] = joined
        else:
            rows.append([panel])
    return rows


def height_of(row: Sequence[Panel], line: int, gap: int, most: bool = False) -> int:
    """With its heading, its margins and the gap below it."""
    return (max(panel.lines[most] for panel in row) + 1) * line + 3 * gap + 2


def arrange(rows: Sequence[Sequence[Panel]], area: Rect, line: int, gap: int) -> list[tuple[Panel, Rect]]:
    """Places for as many of the first rows as fit. Spare height goes round, a line at a time."""
    heights: list[int] = []
    for row in rows:
        if heights and sum(heights) + height_of(row, line, gap) > area.height + gap:
            break
        heights.append(height_of(row, line, gap))
    spare, growing = area.height + gap - sum(heights), True
    while growing:
        growing = False
        for index, row in enumerate(rows[: len(heights)]):
            square = area.width // len(row) + 3 * line
            if spare >= line and heights[index] + line <= min(height_of(row, line, gap, most=True), square):
                heights[index], spare, growing = heights[index] + line, spare - line, True
    placed, top = [], float(area.top)
    for row, height in zip(rows, heights, strict=False):
        bottom, left = top + height + spare / len(heights), float(area.left)
        for panel in row:
            right = left + (area.width + gap) * (1 + panel.wide) / sum(1 + each.wide for each in row)
            size = round(right) - round(left) - gap, round(bottom) - round(top) - gap
            placed.append((panel, Rect((round(left), round(top)), size)))
            left = right
        top = bottom
    return placed
