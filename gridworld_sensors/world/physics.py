"""One step of every world, all substeps in one call."""

from typing import NamedTuple

import numpy as np

from gridworld_sensors.compiling import helper, kernel, record
from gridworld_sensors.geometry.arrays import NONE, Record, ShapeTables
from gridworld_sensors.geometry.contact import Manifold, manifold
from gridworld_sensors.geometry.distance import is_round
from gridworld_sensors.geometry.teams import relation
from gridworld_sensors.geometry.tiles import Tiles, file_bodies, search
from gridworld_sensors.geometry.vectors import length, rotation, scaled, within
from gridworld_sensors.world.solver import MOVER, POINT, SLOP, centre_of_mass, prepare, rebound, solve
from gridworld_sensors.world.traits import DYNAMIC, STATIC, TRIGGER, Model, model_of

# Two bodies that may touch in this step. `a` moves. `soonest` is the first substep in which they can.
PAIR = record(a=np.int32, b=np.int32, soonest=np.int32, solid=bool, touched=bool)


class Pace(NamedTuple):
    h: float  # the seconds in a substep
    substeps: int
    max_speed: float


class Scratch(NamedTuple):
    movers: np.ndarray
    pairs: np.ndarray
    points: np.ndarray


def scratch_for(bodies: int, pairs: int) -> Scratch:
    return Scratch(np.empty(bodies, MOVER), np.empty(pairs, PAIR), np.empty(2 * pairs, POINT))


@helper
def _moves(body: Record, traits: Record) -> bool:
    return traits.kind == DYNAMIC or (traits.kind == TRIGGER and (body.velocity != 0 or body.spin != 0))


@helper
def _stride(form: Record, pace: Pace) -> float:
    """The furthest that any point of a moving body goes in a substep."""
    return pace.max_speed * pace.h * (1 if is_round(form) else 2)


@helper
def _meet(pair: Record, bodies: np.ndarray, model: Model) -> Manifold:
    return manifold(bodies[pair.a], model.forms[pair.a], bodies[pair.b], model.forms[pair.b], model.corners)


@helper
def _expire(bodies: np.ndarray) -> None:
    """Remove the bodies whose last step is behind them."""
    for slot in range(len(bodies)):
        if bodies[slot].lifetime == 0:
            bodies[slot].alive, bodies[slot].lifetime = False, NONE


@helper
def _age(bodies: np.ndarray) -> None:
    for slot in range(len(bodies)):
        if bodies[slot].lifetime > 0:
            bodies[slot].lifetime -= 1


@helper
def _passes(a: int, b: int, bodies: np.ndarray, model: Model, ignores: np.ndarray) -> bool:
    """Whether body a passes through body b, with no touch."""
    row = model.traits[a].ignores
    if row and ignores[row, bodies[b].tag, relation(bodies[a], bodies[b])]:
        return True
    return bodies[a].owner == b or model.forms[b].decor


@helper
def _find_movers(bodies: np.ndarray, traits: np.ndarray, movers: np.ndarray) -> int:
    count = 0
    for slot in range(len(bodies)):
        if bodies[slot].alive and _moves(bodies[slot], traits[slot]):
            movers[count].slot = slot
            count += 1
    return count


@helper
def _find_pairs(
    bodies: np.ndarray,
    movers: np.ndarray,
    model: Model,
    ignores: np.ndarray,
    tiles: Tiles,
    pace: Pace,
    pairs: np.ndarray,
) -> int:
    """Returns how many there are, or -1 if `pairs` is too short."""
    count = 0
    file_bodies(tiles, bodies, model.forms)
    for m in range(len(movers)):
        a = movers[m].slot
        stride = _stride(model.forms[a], pace)
        reach = model.forms[a].reach + (stride + 2 * pace.max_speed * pace.h) * pace.substeps + SLOP
        for k in range(search(tiles, bodies, model.forms, bodies[a].position, reach)):
            b = tiles.found[k]
            both_move = _moves(bodies[b], model.traits[b])
            if both_move and b <= a:
                continue
            if _passes(a, b, bodies, model, ignores) or _passes(b, a, bodies, model, ignores):
                continue
            if count == len(pairs):
                return -1
            pair = pairs[count]
            pair.a, pair.b = a, b
            closing = stride + (_stride(model.forms[b], pace) if both_move else 0.0)
            soonest = max(_meet(pair, bodies, model).gap - SLOP, 0.0) / closing
            if soonest < pace.substeps:
                kind_a, kind_b = model.traits[a].kind, model.traits[b].kind
                pair.solid = kind_b == STATIC or (kind_a == DYNAMIC and kind_b == DYNAMIC)
                pair.soonest, pair.touched = int(soonest), False
                count += 1
    return count


@helper
def _find_points(
    pairs: np.ndarray,
    kind: int,
    substep: int,
    bodies: np.ndarray,
    model: Model,
    pace: Pace,
    points: np.ndarray,
) -> int:
    """The points at which bodies may hit others of one kind in this substep. Returns how many."""
    count = 0
    for p in range(len(pairs)):
        pair = pairs[p]
        if not pair.solid or pair.soonest > substep or model.traits[pair.b].kind != kind:
            continue
        found = _meet(pair, bodies, model)
        pair.touched |= found.gap < SLOP
        closing = _stride(model.forms[pair.a], pace) + (kind != STATIC) * _stride(model.forms[pair.b], pace)
        for k in range(found.size):
            if found.gaps[k] < closing:
                point = points[count]
                point.pair, point.a, point.b, point.normal = p, pair.a, pair.b, found.normal
                prepare(point, found.points[k], found.gaps[k], bodies, model.traits, pace.h)
                count += 1
    return count


@helper
def _limit_speed(body: Record, form: Record, traits: Record, limit: float) -> None:
    """Slow a body's travel and turning alike, which keeps it clear of what the solver kept it from."""
    rim_speed = 0.0 if is_round(form) else abs(body.spin) * (form.reach + length(traits.centre))
    if rim_speed > limit or not within(body.velocity, limit):
        factor = limit / max(rim_speed, length(body.velocity))
        body.velocity = scaled(body.velocity, factor)
        body.spin *= factor if rim_speed else 1.0


@helper
def _accelerate(movers: np.ndarray, bodies: np.ndarray, drive: np.ndarray, model: Model, pace: Pace) -> None:
    for m in range(len(movers)):
        slot = movers[m].slot
        body, traits = bodies[slot], model.traits[slot]
        movers[m].braked, movers[m].spin_braked = 0j, 0.0
        kept = 1 / (1 + traits.drag * pace.h)
        body.spin *= kept
        if slot < len(drive):  # agents have the first slots
            body.spin = drive[slot, 1] * traits.turn_speed
            if drive.shape[1] > 2 and drive[slot, 2]:
                push = complex(-drive[slot, 2], drive[slot, 0])  # x is right and y is ahead
                gain = traits.acceleration * pace.h / max(length(push), 1.0)
                body.velocity += scaled(rotation(body.angle) * push, gain)
            elif drive[slot, 0]:
                body.velocity += scaled(
                    rotation(body.angle) * 1j, drive[slot, 0] * traits.acceleration * pace.h
                )
        body.velocity = scaled(body.velocity, kept)
        _limit_speed(body, model.forms[slot], traits, pace.max_speed)


@helper
def _move(movers: np.ndarray, bodies: np.ndarray, model: Model, pace: Pace) -> None:
    for m in range(len(movers)):
        slot = movers[m].slot
        body, traits = bodies[slot], model.traits[slot]
        _limit_speed(body, model.forms[slot], traits, pace.max_speed)
        centre = centre_of_mass(body, traits) + scaled(body.velocity, pace.h)
        body.angle += body.spin * pace.h
        if abs(body.angle) > np.pi:
            body.angle = (body.angle + np.pi) % (2 * np.pi) - np.pi
        body.position = centre - traits.centre * rotation(body.angle) if traits.centre != 0 else centre


@helper
def _step(
    bodies: np.ndarray,
    drive: np.ndarray,
    model: Model,
    pace: Pace,
    movers: np.ndarray,
    pairs: np.ndarray,
    points: np.ndarray,
) -> None:
    for substep in range(pace.substeps):
        free = _find_points(pairs, DYNAMIC, substep, bodies, model, pace, points)
        count = free + _find_points(pairs, STATIC, substep, bodies, model, pace, points[free:])
        _accelerate(movers, bodies, drive, model, pace)
        solve(points[:free], points[free:count], movers, bodies, model.traits, pace.h)
        _move(movers, bodies, model, pace)
        for k in range(count):
            pairs[points[k].pair].touched |= points[k].push > 0
        rebound(points[:count], bodies, model.traits)
        for k in range(len(pairs)):
            pair = pairs[k]
            if not (pair.solid or pair.touched) and pair.soonest <= substep:
                pair.touched = _meet(pair, bodies, model).gap < 0
    for m in range(len(movers)):  # a light body can rebound from a heavy one faster than the limit
        slot = movers[m].slot
        _limit_speed(bodies[slot], model.forms[slot], model.traits[slot], pace.max_speed)


@kernel
def advance(
    worlds: np.ndarray,
    episodes: np.ndarray,
    drive: np.ndarray,
    tables: ShapeTables,
    traits: np.ndarray,
    ignores: np.ndarray,
    pace: Pace,
    tiles: Tiles,
    scratch: Scratch,
    contacts: np.ndarray,
    first: int,
    touches: int,
) -> tuple[int, int]:
    """Step `worlds[first:]` under `drive`, which is (worlds, agents, 2 or 3): forward, turn left, go left.

    The pairs that touched join the `touches` rows that `contacts` starts with. If it fills up, this stops
    before the world that did not fit. Returns the new `first` and `touches`.
    """
    pace, tiles, scratch = Pace(*pace), Tiles(*tiles), Scratch(*scratch)
    for world in range(first, len(worlds)):
        bodies, pairs, model = worlds[world], scratch.pairs[touches:], model_of(tables, traits, world)
        _expire(bodies)
        movers = scratch.movers[: _find_movers(bodies, model.traits, scratch.movers)]
        count = _find_pairs(bodies, movers, model, ignores, tiles, pace, pairs)
        if count < 0:
            return world, touches
        _step(bodies, drive[world], model, pace, movers, pairs[:count], scratch.points)
        _age(bodies)
        episodes[world].steps += 1
        for k in range(count):
            if pairs[k].touched:
                contacts[touches, 0], contacts[touches, 1], contacts[touches, 2] = (
                    world,
                    pairs[k].a,
                    pairs[k].b,
                )
                touches += 1
    return len(worlds), touches


@kernel
def tabulate_contacts(contacts: np.ndarray, first_row: int, first_column: int, table: np.ndarray) -> None:
    """Mark contacts in `table`, which is (worlds, rows, columns) over two ranges of slots."""
    for k in range(len(contacts)):
        world, one, other = contacts[k, 0], contacts[k, 1], contacts[k, 2]
        for a, b in ((one, other), (other, one)):
            if 0 <= a - first_row < table.shape[1] and 0 <= b - first_column < table.shape[2]:
                table[world, a - first_row, b - first_column] = True
