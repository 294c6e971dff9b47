"""All that changes in a simulation, as dicts, lists and arrays."""

import dataclasses
from typing import Any

import numpy as np

from gridworld_sensors.core.results import Arrays
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.rules.parameters import Uniform

FORMAT = 2
ENTRIES = ("scene", "world", "sensors", "ended", "finished", "parameters", "generators")


def save(simulation: Simulation) -> dict[str, Any]:
    simulation.require_started()
    last = simulation.last
    return {
        "format": FORMAT,
        "scene": outline(simulation),
        "world": simulation.world.state(),
        "sensors": {name: array.copy() for name, array in _sensor_arrays(simulation).items()},
        "ended": [last.terminated.copy(), last.truncated.copy()],
        "finished": last.finished.copy(),
        "parameters": plain_settings(simulation),
        "generators": [generator.bit_generator.state for generator in simulation.generators],
    }


def restore(simulation: Simulation, state: dict[str, Any]) -> None:
    """Everything is checked first, so a state that is refused changes nothing."""
    check(simulation, state)
    settings = simulation.parameters.checked(state["parameters"])
    simulation.world.restore(state["world"])
    simulation.parameters.settings |= settings
    simulation.roster.begin(np.arange(len(simulation.world)))
    simulation.roster.dismissed[:] = state["finished"]
    for name, array in _sensor_arrays(simulation).items():
        array[...] = state["sensors"][name]
    for world, saved in enumerate(state["generators"]):
        simulation.generators[world] = simulation.generators[world] or np.random.default_rng()
        simulation.generators[world].bit_generator.state = saved
    terminated, truncated = (np.array(flags, bool) for flags in state["ended"])
    simulation.last = simulation.last.unpaid().replace(
        terminated=terminated, truncated=truncated, finished=np.array(state["finished"], bool)
    )
    simulation.needs_reset = None


def plain_settings(simulation: Simulation) -> dict[str, Any]:
    """The parameters' settings, in the form that `set_parameters` takes back."""
    settings = simulation.parameters.checked(simulation.parameters.settings)
    return {name: dataclasses.asdict(s) if isinstance(s, Uniform) else s for name, s in settings.items()}


def outline(simulation: Simulation) -> dict[str, Any]:
    """What tells one environment's states from another's. The first that differs is named."""
    scene = simulation.world.scene
    return {
        "number of worlds": len(simulation.world),
        "size": list(scene.size),
        "bodies": [[tag, slots.stop - slots.start] for tag, slots in scene.layout.groups.items()],
        "area of the bodies": float(f"{scene.layout.area:.9g}"),
        "tags": list(simulation.world.tags),
        "shapes and fixed places": scene.layout.fingerprint,
    }


def check(simulation: Simulation, state: dict[str, Any]) -> None:
    if missing := [entry for entry in ENTRIES if entry not in state]:
        raise ValueError(f"the state is damaged: it lacks {missing}")
    check_outline(simulation, state["scene"])
    saved, ours = state["sensors"], _sensor_arrays(simulation)
    for name in ours.keys() | saved.keys():
        theirs, own = (found[name].shape if name in found else "absent" for found in (saved, ours))
        if theirs != own:
            raise ValueError(f"the state is of another environment: its {name!r} is {theirs}, not {own}")
    shape = simulation.last.finished.shape
    found = np.shape(state["finished"]), np.shape(state["ended"]), len(state["generators"])
    if found != (shape, (2, shape[0]), shape[0]):
        raise ValueError("the state is damaged: its ends or its generators are of another number of worlds")


def check_outline(simulation: Simulation, saved: dict[str, Any]) -> None:
    for name, ours in outline(simulation).items():
        if saved.get(name, ours) != ours:
            raise ValueError(f"the state is of another environment: {name} {saved[name]}, not {ours}")


def _sensor_arrays(simulation: Simulation) -> Arrays:
    staying = [each.agents for each in simulation.roster.assignments if each.next.any()]
    arrays: Arrays = {}
    for agents in (*simulation.players, *staying):
        for name, array in agents.arrays().items():
            while name in arrays:  # several policies may play one agent
                name += "+"
            arrays[name] = array
    return arrays
