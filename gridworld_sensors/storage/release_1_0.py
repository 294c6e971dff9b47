"""Opening what 1.0.0 stored: saved states of format 1, and pickles that hold its inner objects.

Those objects open as the stand-ins of `old_paths`, and are read here. `install` puts an opener before the
`__setstate__` of each class whose state has changed since, so the classes themselves know only today's.
"""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.policies.builtin import as_given
from gridworld_sensors.rules.parameters import Uniform
from gridworld_sensors.storage import pickles, simulation_state
from gridworld_sensors.storage.release_1_0_scenes import open_scene_task
from gridworld_sensors.storage.release_1_0_wrappers import open_body_list, open_wrapper
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.world import World

SetState = Callable[[Any, dict[str, Any]], None]


def install() -> None:
    openers = {
        "gridworld_sensors:BodyList": open_body_list,
        "gridworld_sensors:GridSensor": _open_sensor,
        "gridworld_sensors:RaySensor": _open_sensor,
        "gridworld_sensors:SceneTask": open_scene_task,
        "gridworld_sensors:SensorObservation": open_wrapper,
        "gridworld_sensors:World": _open_world,
        "gridworld_sensors.storage.pickles:Pickled": _open_environment,
    }
    for name, opener in openers.items():
        kind = pkgutil.resolve_name(name)
        kind.__setstate__ = functools.partialmethod(opener, kind.__setstate__)
    Bodies.__setstate__ = _open_bodies  # type: ignore[attr-defined]


def _open_bodies(bodies: Bodies, state: Any) -> None:
    """A scene's layout held some, in a form that nothing reads: the scene derives them again."""
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if "largest_first" not in slots:
        for name, value in ((attributes or {}) | slots).items():
            setattr(bodies, name, value)


def _open_sensor(sensor: Any, set_state: SetState, state: dict[str, Any]) -> None:
    set_state(sensor, {name: value for name, value in state.items() if name not in ("_fan", "_lattice")})


def _open_world(world: World, set_state: SetState, state: dict[str, Any]) -> None:
    if "records" in state:
        World.__init__(world, state["scene"], len(state["records"]))
        fields = {f"field/{name}": values for name, values in state["fields"].items()}
        state = _world_state(world, {"bodies": state["records"], "episodes": state["episodes"], **fields})
    set_state(world, state)


def _world_state(world: World, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """What format 1 lacks is as the scene declares it: teams, owners and shapes. No body touches."""
    state, old = World(world.scene, len(world), world.parameters).state(), arrays["bodies"]
    if old.shape != state["bodies"].shape or old["tag"].astype(np.uint32).max() >= len(world.tags):
        raise ValueError("the state is damaged: its bodies or their tags are not the scene's")
    for column in old.dtype.names or ():
        state["bodies"][column] = old[column]
    if lacking := [name for name in world.scene.layout.fields if f"field/{name}" not in arrays]:
        raise ValueError(f"the state is of another environment: it lacks the field {lacking[0]!r}")
    return state | {name: array for name, array in arrays.items() if name.startswith(("episodes", "field/"))}


def current_state(simulation: Simulation, state: Any) -> dict[str, Any]:
    """A saved state of any format, in today's."""
    if not isinstance(state, dict) or "format" not in state:
        raise TypeError(f"a state is what save_state returned, not a {type(state).__name__} with no format")
    if state["format"] == simulation_state.FORMAT:
        return state
    if state["format"] != 1:
        raise ValueError(
            f"the state has format {state['format']!r}, and this release reads 1 to {simulation_state.FORMAT}"
        )
    if missing := {"scene", "arrays", "ended", "generators", "elapsed"} - state.keys():
        raise ValueError(f"the state is damaged: it lacks {sorted(missing)}")
    simulation_state.check_outline(simulation, state["scene"])
    world = _world_state(simulation.world, state["arrays"])
    for name, setting in simulation.parameters.settings.items():
        world[f"field/{name}"][:] = setting.low if isinstance(setting, Uniform) else setting
    sensors = {
        name: array for name, array in state["arrays"].items() if name.startswith(("stack/", "memory/"))
    }
    finished = np.zeros_like(simulation.last.finished)
    return state | {
        "format": simulation_state.FORMAT,
        "world": world,
        "sensors": sensors,
        "finished": finished,
        "parameters": {},
    }


def _open_environment(env: Any, set_state: SetState, state: dict[str, Any]) -> None:
    set_state(env, _current_attributes(state) if "match" in state else state)


def _current_attributes(attributes: dict[str, Any]) -> dict[str, Any]:
    match = attributes["match"]
    simulation = _simulation(match)
    if match.started:
        reward, terms, terminated, truncated = match.last
        arrays = {
            name: array for seat in (*match.seats, *match.others) for name, array in _sensor_arrays(seat)
        }
        generators = [generator.bit_generator.state for generator in match.generators]
        old = {"scene": {}, "arrays": match.world.state() | arrays, "generators": generators, "elapsed": []}
        simulation.reset()  # to learn the keys of `info`
        simulation.generators = match.generators
        simulation_state.restore(
            simulation, current_state(simulation, old | {"format": 1, "ended": [terminated, truncated]})
        )
        simulation.last = simulation.last.replace(reward=reward, terms=simulation.last.terms | terms)
        simulation.roster.pay(simulation.last)
    kept = {
        name: value for name, value in attributes.items() if name not in ("match", "seat", "_seats", "agents")
    }
    if "num_envs" in kept:
        kept["_limit"] = simulation.max_episode_steps or -1
    return kept | {"simulation": pickles.describe(simulation)}


def _simulation(match: Any) -> Simulation:
    """The same task, players and policies, before any reset."""
    task, keywords = _task(match.task)
    own = [*match.task.sensors, *match.task.extra_sensors] if keywords else []  # rebuilt with the task
    sensors = {
        seat.behaviour: [
            name if any(s is each for each in own) else s for name, s in seat.rig.sensors.items()
        ]
        for seat in match.seats
    }
    simulation = Simulation(
        task,
        len(match.world),
        keywords,
        sensors=sensors,
        continuous=match.seats[0].controls.continuous,
        max_episode_steps=match.max_episode_steps,
        threads=match.simulation.threads.count,
    )
    for seat in match.seats:
        player = simulation.add_player(np.arange(seat.slots.start, seat.slots.stop))
        player.memory = _memory(simulation, seat)
    if sum(player.count for player in simulation.players) == 1:
        simulation.ends_with = simulation.players[0].first
    for seat in match.others:
        slots = np.arange(seat.slots.start, seat.slots.stop)
        assignment = simulation.assignment(slots, as_given(seat.policy))
        assignment.agents.memory = _memory(simulation, seat)
        simulation.roster.assign(slots, assignment)
    return simulation


def _memory(simulation: Simulation, seat: Any) -> dict[Any, Any]:
    """A model kept its LSTM's two states by row, and now keeps them in one array by agent id."""
    ids = np.arange(simulation.last.reward.size).reshape(len(simulation.world), -1)[:, seat.slots].ravel()
    memory = dict(seat.memory)
    for key, kept in seat.memory.items():
        if isinstance(kept, tuple):
            layers, _, size = kept[0].shape
            memory[key] = np.zeros((2, layers, ids.max() + 1, size), np.float32)
            memory[key][:, :, ids] = kept
    return memory


def _sensor_arrays(seat: Any) -> list[tuple[str, np.ndarray]]:
    first, suite = seat.slots.start, seat.rig
    stacks = [(f"stack/{first}/{name}", stack) for name, stack in suite.stacks.items()]
    return stacks + [
        (f"memory/{first}/{name}/{key}", each[key]) for name, each in suite.memory.items() for key in each
    ]


def _task(old: Any) -> tuple[Any, dict[str, Any]]:
    """One of our tasks is made again, from the keywords that its scene shows. Any other is used as it is."""
    size = old.scene.size[0]
    count = {tag: slots.stop - slots.start for tag, slots in old.scene.layout.groups.items()}
    match id := pickles.shipped_id(old):
        case "GridworldSensors/FoodCollector-v0":
            keywords = {
                "size": size,
                "food": count["food"],
                "poison": count["poison"],
                "agents": count["agent"],
            }
        case "GridworldSensors/GridWorld-v0":
            keywords = {"size": old.size, "walls": count["block"]}
        case "GridworldSensors/PushBlock-v0":
            keywords = {
                "size": size,
                "boxes": count["box"],
                "heavy": int(old.heavy.sum()),
                "agents": count["agent"],
            }
        case "GridworldSensors/Sorter-v0":
            keywords = {"tiles": count["tile"], "fewest": old.fewest, "highest": old.highest}
        case "GridworldSensors/Tag-v0":
            chaser, runner, _ = old.scene.bodies
            keywords = {"size": size, "chasers": chaser.count, "runners": runner.count}
            keywords |= {"obstacles": count["obstacle"], "runner_speed": runner.thrust / chaser.thrust}
        case _:
            return old, {}
    return id, keywords
