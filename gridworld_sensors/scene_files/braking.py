"""The script's last word: no command is given after which an agent could not keep off what is deadly.

It looks ahead with a model of one round agent among bodies that stand still, and steps in only at the last
moment, so that it leaves alone all play that is safe.
"""

import math
from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, routine
from gridworld_sensors.geometry.distance import from_body
from gridworld_sensors.geometry.vectors import dot, length, scaled, within
from gridworld_sensors.physics.movers import driven, limited

SOLID, DEADLY, FINAL = 1, 2, 3  # what a body is to an agent; to touch a FINAL one ends the episode well
MARGIN = 0.01  # the gap to keep, for what the model leaves out
HOLD = 5  # the most steps for which an escape holds one move, before it coasts
HORIZON = 30  # steps
_MOVES = ((0, 0), (-1, 0), (-1, 1), (-1, -1), (0, 1), (0, -1), (1, 1), (1, -1), (1, 0))  # (ahead, left)


class Course(NamedTuple):
    """All that the worlds of a scene share."""

    hulls: np.ndarray
    corners: np.ndarray
    traits: np.ndarray
    roles: np.ndarray  # (bodies,) of 0, SOLID, DEADLY and FINAL; empty if none is deadly
    h: float  # the seconds in a substep
    substeps: int
    max_speed: float


@helper
def _gap_kept(
    bodies: np.ndarray, agent: int, near: np.ndarray, course: Course, first: complex, then: complex, held: int
) -> float:
    """The least gap to anything deadly, up to MARGIN, over a command, a `held` one, and a coast.

    A command is ahead + left * 1j.
    """
    traits, radius, h = course.traits[agent], course.hulls[agent].radius, course.h
    position, velocity, angle = bodies[agent].position, bodies[agent].velocity, bodies[agent].angle
    least = MARGIN
    for step in range(HORIZON):
        command = first if step == 0 else then if step <= held else 0j
        gap, won = math.inf, False
        for _ in range(course.substeps):
            velocity, spin = driven(velocity, angle, complex(0, command.real), command.imag, traits, h)
            velocity, spin = limited(velocity, spin, 0.0, course.max_speed)
            angle += spin * h
            position += scaled(velocity, h)
            for slot in near:
                normal, distance = from_body(position, bodies[slot], course.hulls[slot], course.corners)
                if course.roles[slot] == DEADLY:
                    gap = min(gap, distance - radius)
                elif distance < radius and course.roles[slot] == FINAL:
                    won = True
                elif distance < radius:
                    position += scaled(normal, radius - distance)
                    velocity -= scaled(normal, min(dot(velocity, normal), 0.0))
        least = min(least, gap)
        if least < 0:
            return -length(velocity)  # with no way out, the slower the better
        if won or (step >= held and length(velocity) <= traits.drag * max(gap - MARGIN, MARGIN / 10)):
            break
    return least


@routine
def _safety(bodies: np.ndarray, agent: int, near: np.ndarray, course: Course, command: complex) -> float:
    """The gap that the best escape keeps, after a command."""
    best = -math.inf
    for escape in range(len(_MOVES) * HOLD):
        held, move = divmod(escape + len(_MOVES) - 1, len(_MOVES))  # a plain coast comes first
        if held and not move:
            continue
        then = complex(_MOVES[move][0], _MOVES[move][1])
        best = max(best, _gap_kept(bodies, agent, near, course, command, then, held))
        if best >= MARGIN:
            break
    return best


@helper
def _gather(bodies: np.ndarray, agent: int, course: Course, near: np.ndarray) -> int:
    """List the bodies that an agent might meet before it stops. Returns how many; 0 if none is deadly."""
    body, traits = bodies[agent], course.traits[agent]
    dt = course.h * course.substeps
    speed = min(length(body.velocity) + 2 * traits.acceleration * dt, course.max_speed)
    span = course.hulls[agent].radius + MARGIN + speed * (dt + 1 / max(traits.drag, 1 / (HORIZON * dt)))
    count, deadly = 0, False
    for slot in range(len(course.roles)):
        other, hull = bodies[slot], course.hulls[slot]
        if course.roles[slot] and other.alive and within(other.position - body.position, span + hull.reach):
            near[count], close = slot, from_body(body.position, other, hull, course.corners)[1] < span
            count += close
            deadly |= close and course.roles[slot] == DEADLY
    return count if deadly else 0


@routine
def keep_safe(bodies: np.ndarray, agent: int, course: Course, near: np.ndarray, wish: complex) -> complex:
    """The command `wish` if it is safe, and otherwise the safe move that is most like it.

    It must be safe both as it is and as the nearest move, since the action may be either.
    """
    near = near[: _gather(bodies, agent, course, near)]
    if not len(near):
        return wish
    rounded = complex(np.rint(wish.real), np.rint(wish.imag))
    own = min(_safety(bodies, agent, near, course, wish), _safety(bodies, agent, near, course, rounded))
    if own >= MARGIN:
        return wish
    command, best, likest = wish, -math.inf, math.inf
    for ahead, left in _MOVES:
        safety = _safety(bodies, agent, near, course, complex(ahead, left))
        unlike = abs(ahead - wish.real) + 0.9 * abs(left - wish.imag)
        unlike += not (ahead or left)  # an agent that idled would be here again in the next step
        if safety > own and (safety > best or (safety == best and unlike < likest)):
            command, best, likest = complex(ahead, left), safety, unlike
    return command
