"""Pickles of a task's environments: the task, its arguments and a saved state, with nothing internal."""

import dataclasses
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from gridworld_sensors import catalogue
from gridworld_sensors.core.results import Result
from gridworld_sensors.core.roster import Assignment
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.policies.builtin import as_given, as_policy, each_of
from gridworld_sensors.rules.factory import SIMULATION_KEYWORDS, make_task
from gridworld_sensors.scene_files import SceneTask
from gridworld_sensors.storage import simulation_state

_DERIVED = {"task", "world", "frameskip", "sensor_specs", "step_result", "members"}
_DERIVED |= {"_agents", "_batched", "_playing", "_window"}
_SHIPPED = {path: id for id, path in catalogue.PATHS.items() if id not in catalogue.OLDER}


class Pickled:
    """A base for the environments of a task. What `_derive` makes is left out of a pickle, and made again."""

    simulation: Simulation

    def _derive(self) -> None:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if name not in _DERIVED}
        return kept | {"simulation": describe(self.simulation)}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, simulation=rebuild(attributes["simulation"]))
        self._derive()


def copyable(spec: EnvSpec | None) -> EnvSpec | None:
    """Gymnasium copies specs, which a model that is learning refuses. Its ModelPolicy can be copied."""
    if spec is None or not (policies := spec.kwargs.get("policies")):
        return spec
    wrapped = {
        name: each_of(given, lambda each: as_policy(each) if hasattr(each, "predict") else each)
        for name, given in policies.items()
    }
    return dataclasses.replace(spec, kwargs=spec.kwargs | {"policies": wrapped})


def shipped_id(task: Any) -> str | None:
    """The id of a shipped game. The task of a scene file is none."""
    path = f"{type(task).__module__}:{type(task).__qualname__}"
    if isinstance(task, SceneTask) or path not in _SHIPPED:
        return None
    return getattr(task, "older_id", _SHIPPED[path])


def describe(simulation: Simulation) -> dict[str, Any]:
    task = simulation.task
    id = shipped_id(task)
    return {
        # A shipped game is made again, as its attributes are internal. Any other task pickles itself.
        "task": (id, simulation.keywords) if id else task,
        "worlds": len(simulation.world),
        "frameskip": simulation.frameskip,
        "compiled": simulation.compiled,
        "arguments": {
            "sensors": simulation.sensors,
            "continuous": simulation.continuous,
            "max_episode_steps": simulation.max_episode_steps,
            "threads": simulation.threads.count,
        },
        "parameters": simulation_state.plain_settings(simulation),
        "players": [player.slots for player in simulation.players],
        "memories": [player.memory for player in simulation.players],
        "ends_with": simulation.ends_with,
        "policies": [_describe_assignment(each) for each in simulation.roster.assignments],
        "dismissed": simulation.roster.dismissed,
        "generators": simulation.generators,  # the objects, as an environment's `np_random` is one of them
        "last": tuple(simulation.last.parts().values()),
        "state": None if simulation.needs_reset else simulation_state.save(simulation),
    }


def _describe_assignment(assignment: Assignment) -> dict[str, Any]:
    return {
        "slots": assignment.agents.slots,
        "policy": as_given(assignment.policy),
        "memory": assignment.agents.memory,
        "sensors": assignment.agents.arrays(),
        "now": assignment.now,
        "next": assignment.next,
        "unheard": tuple(assignment.unheard.parts().values()),
        "commands": assignment.commands,
    }


def rebuild(described: dict[str, Any]) -> Simulation:
    task, keywords = described["task"] if isinstance(described["task"], tuple) else (described["task"], {})
    settings = {name: described[name] for name in SIMULATION_KEYWORDS if name in described}
    settings |= described["parameters"]
    task, _ = make_task(task, keywords)
    simulation = Simulation(task, described["worlds"], settings, **described["arguments"])
    simulation.keywords, simulation.ends_with = keywords, described["ends_with"]
    simulation.generators = described["generators"]
    for slots, memory in zip(described["players"], described["memories"], strict=True):
        simulation.add_player(slots).memory = memory
    assignments = [simulation.assignment(each["slots"], each["policy"]) for each in described["policies"]]
    for assignment, saved in zip(assignments, described["policies"], strict=True):
        assignment.next[:] = saved["next"]
    simulation.roster.assignments = [each for each in assignments if each.next.any()]
    if described["state"] is not None:
        simulation_state.restore(simulation, described["state"])
    for assignment, saved in zip(assignments, described["policies"], strict=True):
        assignment.now[:], assignment.agents.memory = saved["now"], saved["memory"]
        assignment.unheard = Result.of(*saved["unheard"])
        assignment.commands[:] = saved.get("commands", 0)
        for name, array in assignment.agents.arrays().items():
            np.copyto(array, saved["sensors"][name])
    simulation.roster.assignments, simulation.roster.dismissed = assignments, described["dismissed"]
    simulation.last = Result.of(*described["last"])
    return simulation
