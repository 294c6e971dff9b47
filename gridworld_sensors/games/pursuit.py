"""Tag's script. It is compiled, as it plays most of the agents in every step."""

import math

import numpy as np

from gridworld_sensors.compiling import Entries, helper, kernel
from gridworld_sensors.games.groups import Span, span
from gridworld_sensors.geometry.arrays import Record
from gridworld_sensors.geometry.vectors import clamp, length, rotation, scaled
from gridworld_sensors.rules.steering import bend_for, cost_of, way_to
from gridworld_sensors.world.world import World

LEAD = 0.4  # seconds of the chasers' motion that a runner allows for
_BEARINGS = np.arange(16) * np.pi / 8
ESCAPES = 2.5 * (np.sin(_BEARINGS) + 1j * np.cos(_BEARINGS))  # places that a runner weighs


def chase_and_flee(world: World, berth: float) -> np.ndarray:
    """Each agent's way, which passes the centres of obstacles by `berth`: (worlds, agents, 2)."""
    chasers, runners = span(world, "chaser"), span(world, "runner")
    ways = np.empty((len(world.records), runners[1], 1), complex)
    _PLAY[False](world.records, chasers, runners, span(world, "obstacle"), world.size[0] / 2, berth, ways)
    return ways.view(float)


@helper
def _chase(chaser: Record, runners: np.ndarray, half: float) -> complex:
    """Head for where a runner is going to be, from where the chaser's drift is taking it."""
    best, least, edge, back = 0j, math.inf, half - 0.5, rotation(-chaser.angle)
    for k in range(len(runners)):
        runner = runners[k]
        lead = min(0.4 * length((runner.position - chaser.position) * back), 1.5)
        meeting = runner.position + scaled(runner.velocity, lead)
        meeting = complex(clamp(meeting.real, -edge, edge), clamp(meeting.imag, -edge, edge))
        way = (meeting - (chaser.position + scaled(chaser.velocity, 0.25))) * back
        cost = cost_of(way) if len(runners) > 1 else 0.0
        if runner.alive and cost < least:
            best, least = way, cost
    return best


@helper
def _flee(runner: Record, chasers: np.ndarray, half: float) -> complex:
    """Head for the place nearby that is clearest of chasers and walls, and needs the least turning."""
    best, least, turn, edge = 0j, math.inf, rotation(runner.angle), half - 2.5
    for escape in ESCAPES:
        place, danger = runner.position + escape * turn, 0.0
        for k in range(len(chasers)):
            danger += 1 / (0.5 + length(place - (chasers[k].position + scaled(chasers[k].velocity, LEAD))))
        cornered = max(abs(place.real) - edge, 0.0) ** 2 + max(abs(place.imag) - edge, 0.0) ** 2
        cost = danger + 0.03 * cornered - 0.03 * escape.imag
        if cost < least:
            best, least = escape, cost
    return best


@kernel
def _play(
    worlds: np.ndarray,
    chasers: Span,
    runners: Span,
    obstacles: Span,
    half: float,
    berth: float,
    ways: np.ndarray,
) -> None:
    """`half` is half of the arena's side."""
    for world in range(len(worlds)):
        bodies = worlds[world]
        for slot in range(runners[1]):
            agent = bodies[slot]
            if slot < chasers[1]:
                target = _chase(agent, bodies[runners[0] : runners[1]], half)
            else:
                target = _flee(agent, bodies[chasers[0] : chasers[1]], half)
            way, bend, back = way_to(target), 0.0, rotation(-agent.angle)
            for k in range(obstacles[0], obstacles[1]):
                if bodies[k].alive:
                    bend += bend_for(target, way, (bodies[k].position - agent.position) * back, berth)
            ways[world, slot, 0] = way + way * 1j * bend


_PLAY = Entries(_play)
