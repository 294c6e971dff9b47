"""Reading the sprites of a pygame game."""

import cmath
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pygame

from gridworld_sensors import validation
from gridworld_sensors.wrapping.body_list import BodyList
from gridworld_sensors.wrapping.colliders import (
    Collider,
    FieldsOf,
    TeamOf,
    annotate,
    assemble,
    require_functions,
)

_RECTS = pygame.Rect, pygame.FRect


def from_sprites(
    groups: Mapping[str, Any],
    *,
    angle: Callable[[Any], float] | None = None,
    velocity: Callable[[Any], Sequence[float]] | None = None,
    team: TeamOf = None,
    fields: FieldsOf = None,
) -> BodyList:
    """A body for each sprite. `groups` gives each tag a group, a sprite, a Rect, a list of those, or None.

    A body is its sprite's `rect`. A sprite with a `radius` is a circle, as in `pygame.sprite.collide_circle`.

    The other arguments are functions of a sprite. `angle` gives the way that it faces, in radians from +x
    toward +y; its rect stays upright. `velocity` gives an (x, y), `team` a number or None, and `fields` a
    dict or None.
    """
    if not isinstance(groups, Mapping):
        raise TypeError(f'from_sprites reads a dict by tag, such as {{"coin": group}}, not {groups!r}')
    require_functions("from_sprites", angle=angle, velocity=velocity, team=team, fields=fields)
    tags, colliders, sprites, states = [], [], [], list[float]()
    for tag, group in groups.items():
        validation.text("each tag of from_sprites", tag)
        for sprite in _members(tag, group):
            rect = sprite if isinstance(sprite, _RECTS) else getattr(sprite, "rect", None)
            if not isinstance(rect, _RECTS):
                raise TypeError(f"each sprite with tag {tag!r} needs a `rect`, and {sprite!r} has none")
            left, top, width, height = rect
            heading = validation.number(f"the angle of sprite {tag!r}", angle(sprite)) if angle else 0.0
            motion = (
                validation.point(f"the velocity of sprite {tag!r}", velocity(sprite)) if velocity else (0, 0)
            )
            radius = getattr(sprite, "radius", None)
            tags.append(tag)
            colliders.append(_upright_box(width, height, heading) if radius is None else (radius, (0, 0)))
            sprites.append(sprite)
            states += left + width / 2, top + height / 2, *motion, heading, 0.0  # Rect.center rounds down
    # A sprite that is in two groups is one parent, and so does not see itself.
    addresses = np.array([id(sprite) for sprite in sprites], np.uint64)
    listed, _ = assemble(tags, colliders, sprites, addresses, np.array(states, float).reshape(-1, 6))
    annotate(listed, sprites, team, fields)
    return listed


def _members(tag: str, group: Any) -> Iterable[Any]:
    if group is None:
        return ()
    if isinstance(group, _RECTS) or hasattr(group, "rect"):
        return (group,)
    if not isinstance(group, Iterable):
        raise TypeError(f"tag {tag!r} needs a group, a sprite or a Rect, not {group!r}")
    return group


def _upright_box(width: float, height: float, heading: float) -> Collider:
    """In the frame of a body with some heading."""
    x, y = width / 2, height / 2
    if not heading:
        return 0.0, (-x, -y), (x, -y), (x, y), (-x, y)
    back = cmath.rect(1, -heading)
    a, b = complex(x, y) * back, complex(x, -y) * back
    return 0.0, (-a.real, -a.imag), (b.real, b.imag), (a.real, a.imag), (-b.real, -b.imag)
