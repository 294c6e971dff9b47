"""The bodies that move in a step, and their motion when nothing is in the way."""

import numpy as np

from gridworld_sensors.compiling import helper, record
from gridworld_sensors.geometry.arrays import NONE, Record
from gridworld_sensors.geometry.distance import is_round
from gridworld_sensors.geometry.vectors import length, rotation, scaled, within
from gridworld_sensors.physics.traits import DYNAMIC, TRIGGER, Model, Settings

# A body that moves in this step. Row 0 has no motion, and stands for every body that does not.
MOVER = record(
    slot=np.uint32,
    leader=np.uint32,  # the row whose path it takes, and that is its row in pairs: its own, unless attached
    rim=float,  # from its centre of mass to its furthest point, or more; 0 if spin does not move its outline
    kept=float,  # the share of its speed that drag leaves it after a substep
    floor_friction=float,  # these two are its traits', kept here so that a substep reads less memory
    centre=complex,
    speed_limit=float,  # of any point of it
    expected=float,  # the speed of any point of it that its pairs were found for
    fastest=float,  # and the most that it has been
    low=complex,  # the box that it stays in, at that speed
    high=complex,
    last_candidate=np.int64,
    start=(complex, 3),  # its position, velocity, and angle + i spin, as the step began
    velocity=complex,  # as the substep began
    spin=float,
    free_velocity=complex,  # after drag and thrust
    free_spin=float,
    braked=complex,  # what the floor has taken from it in this substep
    spin_braked=float,
    travel=complex,  # how far its centre of mass goes in this substep
    turn=float,
    first_velocity=complex,  # the solver's first answer, while that is in doubt
    first_spin=float,
    first_hit=float,  # the share of the substep after which it meets a body that the solver has left out
    neighbours=np.int32,  # how many solid bodies it may touch in this substep
    island=np.uint32,  # another mover that near pairs join it to, or itself
    suspect=bool,  # whether the island that it stands for may hold a ghost contact
    aloof=bool,  # whether it is of a swarm whose bodies all pass through each other, as shots may
    moved=bool,  # whether its outline did, in the last substep
)


@helper
def centre_of_mass(body: Record, offset: complex) -> complex:
    return body.position + offset * rotation(body.angle) if offset != 0 else body.position


@helper
def _top_speed(mover: Record, body: Record) -> float:
    """No point of the body moves its outline faster than this."""
    x, y = abs(body.velocity.real), abs(body.velocity.imag)
    return max(x, y) + 0.42 * min(x, y) + abs(body.spin) * mover.rim  # at most 9% over, with no root


@helper
def note_speed(mover: Record, body: Record) -> None:
    mover.fastest = max(mover.fastest, _top_speed(mover, body))


@helper
def _kept_by_drag(traits: Record, h: float) -> float:
    return 1 / (1 + traits.drag * h)


@helper
def push_of(drive: np.ndarray, agent: int) -> complex:
    return complex(-drive[agent, 2], drive[agent, 0])


@helper
def driven(
    velocity: complex, angle: float, push: complex, turn: float, traits: Record, h: float
) -> tuple[complex, float]:
    """An agent's velocity and spin after a substep's thrust and drag. `push` is right + ahead * 1j."""
    if push.real:
        velocity += scaled(rotation(angle) * push, traits.acceleration * h / max(length(push), 1.0))
    elif push.imag:
        velocity += scaled(rotation(angle) * 1j, push.imag * traits.acceleration * h)
    return scaled(velocity, _kept_by_drag(traits, h)), turn * traits.turn_speed


@helper
def limited(velocity: complex, spin: float, rim: float, limit: float) -> tuple[complex, float]:
    """Slow a body's travel and turning alike, which keeps it clear of what the solver kept it from."""
    rim_speed = abs(spin) * rim
    if rim_speed > limit or not within(velocity, limit):
        factor = limit / max(rim_speed, length(velocity))
        return scaled(velocity, factor), spin * factor if rim_speed else spin
    return velocity, spin


@helper
def find_movers(
    bodies: np.ndarray,
    drive: np.ndarray,
    model: Model,
    settings: Settings,
    movers: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Fill `movers` from row 1, in order of slot. Returns the number of rows in use. `rows` is scratch."""
    count, dt = 1, settings.h * settings.substeps
    for slot in range(settings.mobile):
        body, traits = bodies[slot], model.traits[slot]
        motion = abs(body.velocity.real) + abs(body.velocity.imag) + abs(body.spin)
        if motion == 0 and slot >= settings.dynamic:
            continue  # with no look at its traits, which would triple the memory that is read
        moves = (
            (traits.kind == DYNAMIC) | ((traits.kind == TRIGGER) & (motion != 0)) | (traits.leader != NONE)
        )
        if not (moves and body.alive and body.lifetime != 0):
            continue
        mover, hull = movers[count], model.hulls[slot]
        mover.slot, mover.fastest, mover.neighbours = slot, 0.0, 0
        mover.floor_friction, mover.centre = traits.floor_friction, traits.centre
        mover.kept = _kept_by_drag(traits, settings.h)
        mover.rim = 0.0 if is_round(hull) else hull.reach + length(traits.centre)
        mover.leader = count
        if traits.leader != NONE:
            rows[slot] = count
            mover.leader, mover.rim = rows[traits.leader], traits.span
        mover.speed_limit = settings.max_speed * (2 if mover.rim else 1)
        mover.start[0], mover.start[1] = body.position, body.velocity
        mover.start[2] = complex(body.angle, body.spin)
        mover.expected = _top_speed(mover, body)
        if slot < len(drive) and (drive[slot, 0] or drive[slot, 2]):
            mover.expected += traits.acceleration * dt
        count += 1
    # Looking further than needed costs less than starting over, the more so the more bodies may be knocked.
    slack = min(count / 10, 2.0) / dt
    for m in range(1, count):
        mover, hull = movers[m], model.hulls[movers[m].slot]
        width = min(hull.reach, hull.area / hull.reach)
        mover.expected = min(1.1 * mover.expected + slack * width, mover.speed_limit)
        mover.expected = movers[mover.leader].expected
    return count


@helper
def start_over(movers: np.ndarray, bodies: np.ndarray) -> bool:
    """If a body went faster than expected, and so may have missed a pair, undo the step and expect more."""
    surprised = False
    for m in range(1, len(movers)):
        surprised |= movers[m].expected < min(movers[m].fastest, movers[m].speed_limit)
    if not surprised:
        return False
    for m in range(1, len(movers)):
        mover, body = movers[m], bodies[movers[m].slot]
        mover.expected = min(max(mover.expected, 2 * mover.fastest), mover.speed_limit)
        mover.expected = movers[mover.leader].expected
        body.position, body.velocity = mover.start[0], mover.start[1]
        body.angle, body.spin = mover.start[2].real, mover.start[2].imag
    return True


@helper
def limit_speed(mover: Record, body: Record, limit: float) -> None:
    body.velocity, body.spin = limited(body.velocity, body.spin, mover.rim, limit)


@helper
def plan(mover: Record, body: Record, settings: Settings) -> None:
    """Turn a body's velocity into this substep's path."""
    limit_speed(mover, body, settings.max_speed)
    note_speed(mover, body)
    mover.travel, mover.turn = scaled(body.velocity, settings.h), body.spin * settings.h


@helper
def accelerate(
    movers: np.ndarray,
    bodies: np.ndarray,
    drive: np.ndarray,
    model: Model,
    settings: Settings,
    rows: np.ndarray,
) -> int:
    """Apply a substep's drag and thrust, and plan the paths as if nothing hindered them.

    Lists in `rows` the movers that the floor or a neighbour may hinder, and returns how many they are.
    """
    hindered = 0
    for m in range(1, len(movers)):
        mover, slot = movers[m], movers[m].slot
        if mover.leader != m:
            continue
        body = bodies[slot]
        mover.velocity, mover.spin = body.velocity, body.spin
        if slot < len(drive):  # agents have the first slots
            body.velocity, body.spin = driven(
                body.velocity,
                body.angle,
                push_of(drive, slot),
                drive[slot, 1],
                model.traits[slot],
                settings.h,
            )
        else:
            body.velocity, body.spin = scaled(body.velocity, mover.kept), body.spin * mover.kept
        if mover.neighbours or mover.floor_friction:
            rows[hindered], hindered = m, hindered + 1
        plan(mover, body, settings)
        mover.free_velocity, mover.free_spin = body.velocity, body.spin
    return hindered


@helper
def unhinder(rows: np.ndarray, movers: np.ndarray, bodies: np.ndarray) -> None:
    """Undo the solver's work, back to what `accelerate` left."""
    for m in rows:
        mover, body = movers[m], bodies[movers[m].slot]
        body.velocity, body.spin = mover.free_velocity, mover.free_spin
        mover.braked, mover.spin_braked = 0j, 0.0


@helper
def move(movers: np.ndarray, bodies: np.ndarray) -> None:
    for m in range(1, len(movers)):
        mover, body, offset = movers[m], bodies[movers[m].slot], movers[m].centre
        path = movers[mover.leader]
        centre, angle = centre_of_mass(body, offset) + path.travel, body.angle + path.turn
        if abs(angle) > np.pi:
            angle = (angle + np.pi) % (2 * np.pi) - np.pi
        position = centre - offset * rotation(angle) if offset != 0 else centre
        mover.neighbours = 0
        mover.moved = position != body.position or (mover.rim > 0 and angle != body.angle)
        body.position, body.angle = position, angle
