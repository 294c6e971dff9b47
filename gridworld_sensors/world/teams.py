"""Which tags play on several teams, and the colours that tell their teams apart."""

import colorsys
import zlib
from collections.abc import Iterable

from gridworld_sensors.world.colors import Color

# Hue, saturation and value: a light blue, then a darker red, so that the first two differ in grey too.
_FAMILIES = ((0.58, 0.55, 1.0), (0.02, 0.9, 0.9), (0.14, 0.8, 1.0), (0.8, 0.6, 0.9), (0.4, 0.8, 0.8))


def sided_tags(tags: Iterable[str], members: Iterable[tuple[str, int | None]]) -> tuple[str, ...]:
    """The tags whose bodies take their look from their team. `members` is each body's tag and team.

    There are none unless some tag starts on several teams. Then they are all but those that start on exactly
    one, since a body that starts on none, such as a shot, may join any.
    """
    teams: dict[str, set[int]] = {tag: set() for tag in tags}
    for tag, team in members:
        if team is not None:
            teams[tag].add(team)
    if all(len(each) < 2 for each in teams.values()):
        return ()
    return tuple(tag for tag, each in teams.items() if len(each) != 1)


def team_color(tag: str, team: int) -> Color:
    """A team's colour, in a shade that depends on the tag alone."""
    turns, family = divmod(team, len(_FAMILIES))
    hue, saturation, value = _FAMILIES[family]
    a, b, c = (byte / 255 for byte in zlib.crc32(tag.encode()).to_bytes(4)[:3])
    hue += 0.1 * (a - 0.5) + 0.382 * turns
    shade = colorsys.hsv_to_rgb(hue % 1, saturation - 0.2 * b, value - 0.2 * c)
    return tuple(round(255 * part) for part in shade)
