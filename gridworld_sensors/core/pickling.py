"""A simulation as its task, its arguments and a saved state, so that a pickle names nothing internal."""

from typing import Any

import numpy as np

from gridworld_sensors.catalogue import TASKS
from gridworld_sensors.core import states
from gridworld_sensors.core.results import Result
from gridworld_sensors.core.roster import Assignment
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.policies.simple import as_given
from gridworld_sensors.rules.factory import make_task

_SHIPPED = {path for path, _ in TASKS.values()}


def describe(simulation: Simulation) -> dict[str, Any]:
    task = simulation.task
    path = f"{type(task).__module__}:{type(task).__qualname__}"
    return {
        # One of ours is made again, as its attributes are internal. A file's, or a user's, pickles itself.
        "task": (path, simulation.keywords)
        if path in _SHIPPED and "path" not in simulation.keywords
        else task,
        "worlds": len(simulation.world),
        "frameskip": simulation.frameskip,
        "arguments": {
            "sensors": simulation.sensors,
            "continuous": simulation.continuous,
            "max_episode_steps": simulation.max_episode_steps,
            "threads": simulation.threads.count,
        },
        "parameters": states.plain_settings(simulation),
        "players": [player.slots for player in simulation.players],
        "memories": [player.memory for player in simulation.players],
        "ends_with": simulation.ends_with,
        "policies": [_describe_assignment(each) for each in simulation.roster.assignments],
        "dismissed": simulation.roster.dismissed,
        "generators": simulation.generators,  # the objects, as an environment's `np_random` is one of them
        "last": tuple(simulation.last),
        "state": None if simulation.needs_reset else states.save(simulation),
    }


def _describe_assignment(assignment: Assignment) -> dict[str, Any]:
    return {
        "slots": assignment.agents.slots,
        "policy": as_given(assignment.policy),
        "memory": assignment.agents.memory,
        "sensors": assignment.agents.arrays(),
        "now": assignment.now,
        "next": assignment.next,
        "unheard": tuple(assignment.unheard),
        "commands": assignment.commands,
    }


def rebuild(described: dict[str, Any]) -> Simulation:
    task, keywords = described["task"] if isinstance(described["task"], tuple) else (described["task"], {})
    settings = {"frameskip": described["frameskip"], **described["parameters"]}
    simulation = Simulation(
        make_task(task, keywords)[0], described["worlds"], settings, **described["arguments"]
    )
    simulation.keywords, simulation.ends_with = keywords, described["ends_with"]
    simulation.generators = described["generators"]
    for slots, memory in zip(described["players"], described["memories"], strict=True):
        simulation.add_player(slots).memory = memory
    assignments = [simulation.assignment(each["slots"], each["policy"]) for each in described["policies"]]
    for assignment, saved in zip(assignments, described["policies"], strict=True):
        assignment.next[:] = saved["next"]
    simulation.roster.assignments = [each for each in assignments if each.next.any()]
    if described["state"] is not None:
        states.restore(simulation, described["state"])
    for assignment, saved in zip(assignments, described["policies"], strict=True):
        assignment.now[:], assignment.agents.memory = saved["now"], saved["memory"]
        assignment.unheard = Result(*saved["unheard"])
        assignment.commands[:] = saved.get("commands", 0)
        for name, array in assignment.agents.arrays().items():
            np.copyto(array, saved["sensors"][name])
    simulation.roster.assignments, simulation.roster.dismissed = assignments, described["dismissed"]
    simulation.last = Result(*described["last"])
    return simulation
