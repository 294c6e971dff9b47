"""What rules have changed of bodies within an episode, turned into the traits for one step.

Bodies that are attached make a compound. Each member gets the compound's mass, and its centre of mass for its
own. The first member leads: the solver works on its velocity, and the others take its path. A compound keeps
no shape of its own. It is rigid as its members stand when the step begins.
"""

import numpy as np

from gridworld_sensors.compiling import helper, kernel, record
from gridworld_sensors.geometry.arrays import NONE, Record, ShapeTables, row_of, shapes_of
from gridworld_sensors.geometry.vectors import cross, dot, length, rotation, scaled
from gridworld_sensors.physics.movers import centre_of_mass, push_of
from gridworld_sensors.physics.traits import DYNAMIC, STATIC, weigh

# For each body of each world. All zeros is a body as its episode began.
MECHANICS = record(
    mass=float,  # these three count only if `retuned`
    drag=float,
    thrust=float,
    link=np.int32,  # 1 + the slot of a body that it is attached to, or 0. Links make a forest
    suspended=np.int32,  # the steps of physics that it has yet to miss
    retuned=bool,
    bears=bool,  # whether another's link may lead to it
    frozen=bool,
)

# Sums over a compound's members, kept at the root of their links. Arms run from the leader's position.
COMPOUND = record(
    members=np.int64,
    leader=np.int64,
    frozen=bool,
    mass=float,
    moment=complex,
    inertia=float,
    momentum=complex,
    angular_momentum=float,
    force=complex,
    turning=float,  # these three are weighted by mass
    drag=float,
    floor_friction=float,
)
_EMPTY = np.zeros(1, COMPOUND)


@helper
def _root_of(states: np.ndarray, slot: int) -> int:
    while states[slot].link:
        slot = states[slot].link - 1
    return slot


@helper
def _takes_part(body: Record) -> bool:
    return body.alive and body.lifetime != 0


@helper
def _add(compound: Record, body: Record, traits: Record, origin: complex) -> None:
    mass, arm = traits.mass, centre_of_mass(body, traits.centre) - origin
    compound.mass += mass
    compound.moment += scaled(arm, mass)
    compound.inertia += mass * (traits.gyration**2 + dot(arm, arm))
    compound.momentum += scaled(body.velocity, mass)
    compound.angular_momentum += mass * (traits.gyration**2 * body.spin + cross(arm, body.velocity))
    compound.drag += mass * traits.drag
    compound.floor_friction += mass * traits.floor_friction


@helper
def _join(compound: Record, slot: int, bodies: np.ndarray, traits: np.ndarray, drive: np.ndarray) -> None:
    """Give a member its compound's traits and motion. If it leads, its drive becomes that of all agents."""
    body, own, mass = bodies[slot], traits[slot], compound.mass
    arm = scaled(compound.moment, 1 / mass)
    inertia = compound.inertia - mass * dot(arm, arm)
    centre = (bodies[compound.leader].position + arm - body.position) * rotation(-body.angle)
    own.leader, own.centre, own.shift = compound.leader, centre, centre - own.centre
    own.inverse_mass, own.inverse_inertia, own.gyration = 1 / mass, 1 / inertia, np.sqrt(inertia / mass)
    own.drag, own.floor_friction = compound.drag / mass, compound.floor_friction / mass
    body.velocity = scaled(compound.momentum, 1 / mass)
    body.spin = (compound.angular_momentum - cross(arm, compound.momentum)) / inertia
    if slot == compound.leader and slot < len(drive):
        force = length(compound.force)
        push = scaled(compound.force * rotation(-body.angle), 1 / force) if force else 0j
        drive[slot, 0], drive[slot, 1], drive[slot, 2] = push.imag, 1.0, -push.real
        own.acceleration, own.turn_speed = force / mass, compound.turning / mass
        body.spin = own.turn_speed


@helper
def _freeze(body: Record, traits: Record) -> None:
    body.velocity, body.spin = 0j, 0.0
    if traits.kind == DYNAMIC:
        traits.kind, traits.inverse_mass, traits.inverse_inertia = STATIC, 0.0, 0.0


@helper
def _sum_compounds(
    bodies: np.ndarray, states: np.ndarray, traits: np.ndarray, drive: np.ndarray, compounds: np.ndarray
) -> None:
    for slot in range(len(states)):
        body, state = bodies[slot], states[slot]
        if not (state.link or state.bears):
            continue
        compound = compounds[_root_of(states, slot)]
        if not compound.members:
            compound.leader = slot
        compound.members += 1
        compound.frozen |= state.frozen
        _add(compound, body, traits[slot], bodies[compound.leader].position)
        if slot < len(drive):
            push = push_of(drive, slot)
            compound.force += scaled(
                rotation(body.angle) * push, traits[slot].thrust / max(length(push), 1.0)
            )
            compound.turning += traits[slot].mass * drive[slot, 1] * traits[slot].turn_speed


@kernel
def prepare(
    worlds: np.ndarray,
    mechanics: np.ndarray,
    drive: np.ndarray,
    resting: np.ndarray,
    tables: ShapeTables,
    given: np.ndarray,
    declared: np.ndarray,
    working: np.ndarray,
    compounds: np.ndarray,
    stale: int,
) -> None:
    """Fill the first `stale` slots of the `working` traits, from those `given` for the episode.

    `drive` has three columns, and is changed. `compounds` has a row for each slot that may move.
    """
    for world in range(len(worlds)):
        if resting[world]:
            continue
        bodies, states, hulls = (
            worlds[world],
            mechanics[world, : len(compounds)],
            shapes_of(tables, world).hulls,
        )
        source, traits = given[row_of(given, tables[2], world)], working[row_of(working, tables[2], world)]
        for slot in range(stale):
            traits[slot] = source[slot]
        for slot in range(len(states)):
            state, own = states[slot], traits[slot]
            if state.retuned:
                own.mass, own.drag, own.thrust = state.mass, state.drag, state.thrust
                weigh(own, declared[slot])
            if state.link and not (_takes_part(bodies[slot]) and _takes_part(bodies[state.link - 1])):
                state.link = 0
            if state.bears:
                compounds[slot] = _EMPTY[0]
        _sum_compounds(bodies, states, traits, drive[world], compounds)
        for slot in range(len(states)):
            state, compound = states[slot], compounds[_root_of(states, slot)]
            attached = (state.link > 0 or state.bears) and compound.members > 1
            state.bears &= attached
            if state.frozen or (attached and compound.frozen):
                _freeze(bodies[slot], traits[slot])
            elif attached:
                _join(compound, slot, bodies, traits, drive[world])
                leader = traits[compound.leader]
                leader.span = max(leader.span, hulls[slot].reach + length(traits[slot].centre))


@helper
def _own_arm(body: Record, traits: Record) -> complex:
    """From a compound's centre of mass to a member's own."""
    return -traits.shift * rotation(body.angle)


@kernel
def share_motion(
    worlds: np.ndarray, resting: np.ndarray, rows: np.ndarray, working: np.ndarray, mobile: int, limit: float
) -> None:
    """After a step, give each member its own velocity. A compound is slowed until none passes the `limit`."""
    for world in range(len(worlds)):
        if resting[world]:
            continue
        bodies, traits = worlds[world], working[row_of(working, rows, world)]
        for slot in range(mobile):
            if traits[slot].leader != NONE:
                leader = bodies[traits[slot].leader]
                speed = length(
                    leader.velocity + scaled(_own_arm(bodies[slot], traits[slot]) * 1j, leader.spin)
                )
                if speed > limit:
                    leader.velocity, leader.spin = (
                        scaled(leader.velocity, limit / speed),
                        leader.spin * limit / speed,
                    )
        for slot in range(mobile - 1, -1, -1):  # a leader comes last, as it holds the compound's motion
            if traits[slot].leader != NONE:
                body, leader = bodies[slot], bodies[traits[slot].leader]
                body.velocity = leader.velocity + scaled(_own_arm(body, traits[slot]) * 1j, leader.spin)
                body.spin = leader.spin
