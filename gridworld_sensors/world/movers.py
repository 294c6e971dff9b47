"""The bodies that move in a step, and their motion when nothing is in the way."""

import numpy as np

from gridworld_sensors.compiling import helper, record
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.distance import is_round
from gridworld_sensors.geometry.vectors import length, rotation, scaled, within
from gridworld_sensors.world.traits import DYNAMIC, TRIGGER, Model, Settings

# A body that moves in this step. Row 0 stays all zeros, and stands for every body that does not.
MOVER = record(
    slot=np.int64,
    rim=float,  # from its centre of mass to its furthest point, or more; 0 if spin does not move its outline
    speed_limit=float,  # of any point of it
    expected=float,  # the speed of any point of it that its pairs were found for
    fastest=float,  # and the most that it has been
    start=(complex, 3),  # its position, velocity, and angle + i spin, as the step began
    velocity=complex,  # as the substep began
    spin=float,
    braked=complex,  # what the floor has taken from it in this substep
    spin_braked=float,
    travel=complex,  # how far its centre of mass goes in this substep
    turn=float,
    first_hit=float,  # the share of the substep after which it meets a body that the solver has left out
    moved=bool,  # whether its outline did, in the last substep
)


@helper
def centre_of_mass(body: Record, traits: Record) -> complex:
    return body.position + traits.centre * rotation(body.angle) if traits.centre != 0 else body.position


@helper
def _top_speed(mover: Record, body: Record) -> float:
    """No point of the body moves its outline faster than this."""
    return abs(body.velocity.real) + abs(body.velocity.imag) + abs(body.spin) * mover.rim


@helper
def note_speed(mover: Record, body: Record) -> None:
    mover.fastest = max(mover.fastest, _top_speed(mover, body))


@helper
def find_movers(
    bodies: np.ndarray, drive: np.ndarray, model: Model, settings: Settings, movers: np.ndarray
) -> int:
    """Fill `movers` from row 1, in order of slot. Returns the number of rows in use."""
    count, dt = 1, settings.h * settings.substeps
    for slot in range(settings.mobile):
        body, traits = bodies[slot], model.traits[slot]
        moves = traits.kind == DYNAMIC or (traits.kind == TRIGGER and (body.velocity != 0 or body.spin != 0))
        if not (moves and body.alive and body.lifetime != 0):
            continue
        mover, form = movers[count], model.forms[slot]
        mover.slot, mover.fastest = slot, 0.0
        mover.rim = 0.0 if is_round(form) else form.reach + length(traits.centre)
        mover.speed_limit = settings.max_speed * (1 if is_round(form) else 2)
        mover.start[0], mover.start[1] = body.position, body.velocity
        mover.start[2] = complex(body.angle, body.spin)
        speed = _top_speed(mover, body)
        if slot < len(drive) and (drive[slot, 0] or (drive.shape[1] > 2 and drive[slot, 2])):
            speed += 1.5 * traits.acceleration * dt
        # Looking a little further than needed costs less than starting again after every knock.
        mover.expected = min(1.25 * speed + 0.5 * form.reach / dt, mover.speed_limit)
        count += 1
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
        body.position, body.velocity = mover.start[0], mover.start[1]
        body.angle, body.spin = mover.start[2].real, mover.start[2].imag
    return True


@helper
def limit_speed(mover: Record, body: Record, limit: float) -> None:
    """Slow a body's travel and turning alike, which keeps it clear of what the solver kept it from."""
    rim_speed = abs(body.spin) * mover.rim
    if rim_speed > limit or not within(body.velocity, limit):
        factor = limit / max(rim_speed, length(body.velocity))
        body.velocity = scaled(body.velocity, factor)
        body.spin *= factor if rim_speed else 1.0


@helper
def accelerate(
    movers: np.ndarray, bodies: np.ndarray, drive: np.ndarray, model: Model, settings: Settings
) -> None:
    """Apply a substep's drag and thrust."""
    for m in range(1, len(movers)):
        mover, slot = movers[m], movers[m].slot
        body, traits = bodies[slot], model.traits[slot]
        mover.velocity, mover.spin, mover.braked, mover.spin_braked = body.velocity, body.spin, 0j, 0.0
        kept = 1 / (1 + traits.drag * settings.h)
        body.spin *= kept
        if slot < len(drive):  # agents have the first slots
            body.spin = drive[slot, 1] * traits.turn_speed
            if drive.shape[1] > 2 and drive[slot, 2]:
                push = complex(-drive[slot, 2], drive[slot, 0])  # x is right and y is ahead
                gain = traits.acceleration * settings.h / max(length(push), 1.0)
                body.velocity += scaled(rotation(body.angle) * push, gain)
            elif drive[slot, 0]:
                gain = drive[slot, 0] * traits.acceleration * settings.h
                body.velocity += scaled(rotation(body.angle) * 1j, gain)
        body.velocity = scaled(body.velocity, kept)
        limit_speed(mover, body, settings.max_speed)
        note_speed(mover, body)


@helper
def restore_velocities(movers: np.ndarray, bodies: np.ndarray) -> None:
    """Go back to before `accelerate`."""
    for m in range(1, len(movers)):
        body = bodies[movers[m].slot]
        body.velocity, body.spin = movers[m].velocity, movers[m].spin


@helper
def plan(movers: np.ndarray, bodies: np.ndarray, settings: Settings) -> None:
    """Turn velocities into this substep's paths."""
    for m in range(1, len(movers)):
        mover, body = movers[m], bodies[movers[m].slot]
        limit_speed(mover, body, settings.max_speed)
        note_speed(mover, body)
        mover.travel, mover.turn = scaled(body.velocity, settings.h), body.spin * settings.h


@helper
def move(movers: np.ndarray, bodies: np.ndarray, traits: np.ndarray) -> None:
    for m in range(1, len(movers)):
        mover, body, own = movers[m], bodies[movers[m].slot], traits[movers[m].slot]
        centre, angle = centre_of_mass(body, own) + mover.travel, body.angle + mover.turn
        if abs(angle) > np.pi:
            angle = (angle + np.pi) % (2 * np.pi) - np.pi
        position = centre - own.centre * rotation(angle) if own.centre != 0 else centre
        mover.moved = position != body.position or (mover.rim > 0 and angle != body.angle)
        body.position, body.angle = position, angle
