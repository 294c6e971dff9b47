"""Sequential impulses: the velocities that keep bodies out of each other.

Contacts are speculative. A pair may close its gap within a substep and no more.
"""

import math

import numpy as np

from gridworld_sensors.compiling import helper, record
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.vectors import clamp, cross, dot, length, scaled
from gridworld_sensors.physics.movers import centre_of_mass, note_speed

RECOVERY = 0.2  # the share of an overlap that one substep undoes
RECOVERY_SPEED = 3.0
ITERATIONS = 24
TOLERANCE = 1e-4  # the change in speed at which iterating stops

# One point of contact between slots a and b, or bodies attached to them. Arms run from the centres of mass.
POINT = record(
    pair=np.uint32,
    a=np.uint32,
    b=np.uint32,
    i=np.uint32,  # their rows among the movers
    j=np.uint32,
    normal=complex,
    arm_a=complex,
    arm_b=complex,
    least_speed=float,  # the slowest that they may part; negative while there is a gap to close
    rebound=float,  # the speed at which they part if they do hit
    friction=float,
    push=float,  # the impulses so far, along the normal and across it
    rub=float,
)


@helper
def _speed_along(direction: complex, point: Record, a: Record, b: Record) -> float:
    turning = b.spin * cross(point.arm_b, direction) - a.spin * cross(point.arm_a, direction)
    return dot(b.velocity - a.velocity, direction) + turning


@helper
def prepare(
    point: Record,
    pair: Record,
    at: complex,
    gap: float,
    movers: np.ndarray,
    bodies: np.ndarray,
    traits: np.ndarray,
    h: float,
) -> None:
    """Complete a point whose normal is set. It bounces by the speeds with which the substep began."""
    point.a, point.b = movers[pair.i].slot, movers[pair.j].slot if pair.j else pair.b
    point.i, point.j, a, b = pair.i, pair.j, traits[pair.a], traits[pair.b]
    half = scaled(point.normal, gap / 2)  # `at` is midway between the two surfaces
    point.arm_a = at - half - centre_of_mass(bodies[pair.a], a.centre)
    point.arm_b = at + half - centre_of_mass(bodies[pair.b], b.centre)
    point.least_speed = -gap / h if gap > 0 else clamp(-RECOVERY * (gap + pair.play) / h, 0.0, RECOVERY_SPEED)
    if point.j:
        parting = _speed_along(point.normal, point, movers[point.i], movers[point.j])
    else:
        parting = _speed_along(point.normal, point, movers[point.i], bodies[point.b])
    point.rebound = -max(a.bounce, b.bounce) * parting
    point.friction = math.sqrt(a.friction * b.friction)
    point.push = point.rub = 0.0


@helper
def _aim(
    point: Record,
    direction: complex,
    speed: float,
    so_far: float,
    bounds: tuple[float, float],
    bodies: np.ndarray,
    traits: np.ndarray,
) -> tuple[float, float]:
    """Bring the parting speed along a direction to `speed`, as far as the bounds on the total impulse allow.

    Returns the new total, and the change in speed.
    """
    a, b = traits[point.a], traits[point.b]
    lever_a, lever_b = cross(point.arm_a, direction), cross(point.arm_b, direction)
    give = a.inverse_mass + b.inverse_mass + a.inverse_inertia * lever_a**2 + b.inverse_inertia * lever_b**2
    total = clamp(
        so_far + (speed - _speed_along(direction, point, bodies[point.a], bodies[point.b])) / give,
        bounds[0],
        bounds[1],
    )
    impulse = total - so_far
    bodies[point.a].velocity -= scaled(direction, impulse * a.inverse_mass)
    bodies[point.a].spin -= impulse * lever_a * a.inverse_inertia
    bodies[point.b].velocity += scaled(direction, impulse * b.inverse_mass)
    bodies[point.b].spin += impulse * lever_b * b.inverse_inertia
    return total, abs(impulse) * give


@helper
def _relax(
    points: np.ndarray, movers: np.ndarray, bodies: np.ndarray, traits: np.ndarray, rubbing: bool
) -> float:
    change = 0.0
    for k in range(len(points)):
        point = points[k]
        grip = point.friction * point.push
        if rubbing and (grip or point.rub):
            point.rub, rubbed = _aim(point, point.normal * 1j, 0.0, point.rub, (-grip, grip), bodies, traits)
            change = max(change, rubbed)
        point.push, pushed = _aim(
            point, point.normal, point.least_speed, point.push, (0.0, math.inf), bodies, traits
        )
        change = max(change, pushed)
        if pushed:
            note_speed(movers[point.i], bodies[point.a])
            note_speed(movers[point.j], bodies[point.b])
    return change


@helper
def _brake(mover: Record, body: Record, traits: Record, h: float) -> float:
    """The floor's dry friction: stop the body if a substep's worth of it can."""
    most = traits.floor_friction * h
    wanted = mover.braked + body.velocity
    braked = scaled(wanted, most / max(length(wanted), most))
    change = length(braked - mover.braked)
    body.velocity, mover.braked = wanted - braked, braked
    if traits.inverse_inertia:
        spin = mover.spin_braked + body.spin
        mover.spin_braked = clamp(spin, -most / traits.gyration, most / traits.gyration)
        body.spin = spin - mover.spin_braked
    return change


@helper
def solve(
    free: np.ndarray,
    fixed: np.ndarray,
    rows: np.ndarray,
    movers: np.ndarray,
    bodies: np.ndarray,
    traits: np.ndarray,
    h: float,
    tolerance: float,
) -> None:
    """Points on static bodies, `fixed`, have the last word, so no crowd pushes a body into a wall."""
    for iteration in range(2 * ITERATIONS):
        everything, change = iteration < ITERATIONS, 0.0  # if that does not converge, the walls alone must
        if everything:
            change = _relax(free, movers, bodies, traits, everything)
            for m in rows:
                if movers[m].floor_friction:
                    change = max(change, _brake(movers[m], bodies[movers[m].slot], traits[movers[m].slot], h))
        if max(change, _relax(fixed, movers, bodies, traits, everything)) < tolerance:
            break


@helper
def rebound(points: np.ndarray, bodies: np.ndarray, traits: np.ndarray, tolerance: float) -> None:
    """Once bodies have moved up to each other, part those that hit, as fast as their bounce asks."""
    for _ in range(ITERATIONS):
        change = 0.0
        for k in range(len(points)):
            point = points[k]
            if point.push > 0 and point.rebound > 0:
                point.push, pushed = _aim(
                    point, point.normal, point.rebound, point.push, (0.0, math.inf), bodies, traits
                )
                change = max(change, pushed)
        if change < tolerance:
            break
