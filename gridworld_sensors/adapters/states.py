"""Saving and restoring all that changes in an environment, for tree search or to keep."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.wrappers import TimeLimit

from gridworld_sensors.adapters.match import Match
from gridworld_sensors.simulation import Result

FORMAT = 1


def save_state(env: Any) -> dict[str, Any]:
    """A snapshot of a task's single, vector or PettingZoo environment, made of dicts, lists and arrays.

    It holds the worlds, their generators, the sensors' stacks and memory, and the time limit's counter.
    It holds nothing of other wrappers, or of the policies that play other behaviours.
    """
    match = _match_of(env)
    match.require_started()
    return {
        "format": FORMAT,
        "scene": _signature(match),
        "arrays": {name: array.copy() for name, array in _arrays(match).items()},
        "ended": [match.last.terminated.copy(), match.last.truncated.copy()],
        "generators": [generator.bit_generator.state for generator in match.generators],
        "elapsed": [limit._elapsed_steps for limit in _time_limits(env)],
    }


def restore_state(env: Any, state: dict[str, Any]) -> None:
    """Put an environment back as `save_state` found it, or another that was made in the same way."""
    match = _match_of(env)
    arrays = _arrays(match)
    _check(state, _signature(match), arrays)
    if not match.started:
        env.reset()
    for name, array in arrays.items():
        array[...] = state["arrays"][name]
    for generator, saved in zip(match.generators, state["generators"], strict=True):
        generator.bit_generator.state = saved
    match.resume(Result(np.zeros_like(match.last.reward), {}, *(ended.copy() for ended in state["ended"])))
    counters = iter(state["elapsed"])
    for limit in _time_limits(env):
        limit._elapsed_steps = next(counters, int(match.world.steps[0]))
    if hasattr(env.unwrapped, "resume"):
        env.unwrapped.resume()


def _time_limits(env: Any) -> Iterator[Any]:
    while env is not env.unwrapped:
        if isinstance(env, TimeLimit):
            yield env
        env = env.env


def _match_of(env: Any) -> Match:
    match = getattr(getattr(env, "unwrapped", None), "match", None)
    if not isinstance(match, Match):
        raise TypeError(
            f"{env} is not the environment of a task, so its state is unknown. Try copy.deepcopy."
        )
    return match


def _signature(match: Match) -> dict[str, Any]:
    scene = match.world.scene
    return {
        "number of worlds": len(match.world),
        "size": list(scene.size),
        "bodies": [[tag, slots.stop - slots.start] for tag, slots in scene.layout.groups.items()],
        "area of the bodies": float(f"{scene.layout.area:.9g}"),
        "tags": list(match.world.tags),
    }


def _arrays(match: Match) -> dict[str, np.ndarray]:
    world = match.world
    arrays = {"bodies": world.records, "episodes": world.episodes}
    arrays |= {f"field/{name}": values for name, values in world.fields.items()}
    for seat in (*match.seats, *match.others):
        arrays |= {f"stack/{seat.slots.start}/{name}": stack for name, stack in seat.rig.stacks.items()}
        for name, memory in seat.rig.memory.items():
            arrays |= {f"memory/{seat.slots.start}/{name}/{key}": values for key, values in memory.items()}
    return arrays


def _check(state: Any, signature: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    if not isinstance(state, dict) or "format" not in state:
        raise TypeError(f"a state is what save_state returned, not a {type(state).__name__} with no format")
    if state["format"] != FORMAT:
        raise ValueError(f"the state has format {state['format']!r}, and this release reads format {FORMAT}")
    if missing := {"scene", "arrays", "ended", "generators", "elapsed"} - state.keys():
        raise ValueError(f"the state is damaged: it lacks {sorted(missing)}")
    for name, ours in signature.items():
        if state["scene"][name] != ours:
            raise ValueError(
                f"the state is of another environment: {name} {state['scene'][name]}, not {ours}"
            )
    saved = state["arrays"]
    for name in arrays.keys() | saved.keys():
        theirs, own = (found[name].shape if name in found else "absent" for found in (saved, arrays))
        if theirs != own:
            raise ValueError(f"the state is of another environment: its {name!r} is {theirs}, not {own}")
    tags = saved["bodies"]["tag"]  # kernels index with these
    if tags.astype(np.uint32).max() >= len(signature["tags"]):
        raise ValueError("the state is damaged: a body has a tag that the scene lacks")
