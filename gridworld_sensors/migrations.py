"""Opening what earlier releases stored: saved states of format 1, and environments pickled by 1.0.0.

Those pickles name internal classes. `install_stand_ins` puts an inert stand-in wherever one has gone, which
holds the pickled contents just long enough for them to be read here.
"""

import importlib
import sys
import types
from typing import Any

import numpy as np

from gridworld_sensors.core import pickling, states
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.policies.simple import as_given
from gridworld_sensors.rules.parameters import Uniform
from gridworld_sensors.world.world import World
from gridworld_sensors.wrapping.body_list import BodyList

NAMED_BY_PICKLES = {
    "adapters.match": "Match Seat",
    "drawing.window": "Window",
    "geometry.arrays": "Shapes",
    "geometry.cells": "Lattice",
    "geometry.rays": "Fan",
    "sensors.buffer": "_tag_and_motion",
    "sensors.encoding": "_one_hot _tag_index",
    "sensors.rig": "Rig",
    "sensors.snapshot": "Arena Habits Snapshot",
    "simulation": "Result Simulation",
    "tasks.controls": "Controls",
    "tasks.scene_file.loader": "Draw Touch",
    "tasks.scene_file.player": "Player",
    "tasks.scene_file.tilemap": "TileMap",
    "world.listing": "BodyList",
    "world.physics": "Pace",
    "world.scene": "Layout",
    "world.traits": "Model",
}
MOVED_MODULES = {
    **{f"tasks.{name}": f"rules.{name}" for name in ("task", "controls", "parameters")},
    **{
        f"tasks.{name}": f"games.{name}"
        for name in ("food_collector", "grid_world", "key_door", "push_block", "sorter", "tag")
    },
    **{f"tasks.scene_file{name}": f"scene_files{name}" for name in ("", ".task", ".touches", ".rules")},
    **{f"outside.{name}": f"wrapping.{name}" for name in ("conventions", "observers")},
    "outside.listing": "wrapping.body_list",
    "adapters.wrapper": "wrapping.wrapper",
}
MOVED = {"BodyList": BodyList}  # a game may keep one, so this must open as the real thing


class StandIn:
    """An object's attributes, or a named tuple's `values`."""

    values: tuple[Any, ...]

    def __new__(cls, *values: Any) -> "StandIn":
        new = super().__new__(cls)
        new.values = values
        return new

    def __iter__(self) -> Any:
        return iter(self.values)

    def scripted_action(self) -> None:
        """A request that a communicator kept names this method of its match, and `_random`."""

    _random = scripted_action


def install_stand_ins() -> None:
    for old, new in MOVED_MODULES.items():
        sys.modules[f"{__package__}.{old}"] = importlib.import_module(f"{__package__}.{new}")
    parallel = sys.modules[f"{__package__}.adapters.parallel_wrapper"] = types.ModuleType("parallel_wrapper")
    parallel.__getattr__ = _parallel_wrapper  # type: ignore[method-assign]  # which needs PettingZoo
    for path, names in NAMED_BY_PICKLES.items():
        path = f"{__package__}.{path}"
        try:
            module = importlib.import_module(path)
        except ModuleNotFoundError:
            module = sys.modules[path] = types.ModuleType(path)
        for name in names.split():
            vars(module).setdefault(name, MOVED.get(name) or type(name, (StandIn,), {}))
    World.__setstate__ = _open_world  # type: ignore[method-assign, assignment]


def _parallel_wrapper(name: str) -> Any:
    if name != "ParallelSensorObservation":
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__package__}.wrapping.parallel_wrapper"), name)


def _open_world(world: World, state: dict[str, Any]) -> None:
    if "records" in state:
        World.__init__(world, state["scene"], len(state["records"]))
        fields = {f"field/{name}": values for name, values in state["fields"].items()}
        state = _world_state(world, {"bodies": state["records"], "episodes": state["episodes"], **fields})
    world.restore(state)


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
    if state["format"] == states.FORMAT:
        return state
    if state["format"] != 1:
        raise ValueError(
            f"the state has format {state['format']!r}, and this release reads 1 to {states.FORMAT}"
        )
    if missing := {"scene", "arrays", "ended", "generators", "elapsed"} - state.keys():
        raise ValueError(f"the state is damaged: it lacks {sorted(missing)}")
    states.check_outline(simulation, state["scene"])
    world = _world_state(simulation.world, state["arrays"])
    for name, setting in simulation.parameters.settings.items():
        world[f"field/{name}"][:] = setting.low if isinstance(setting, Uniform) else setting
    sensors = {
        name: array for name, array in state["arrays"].items() if name.startswith(("stack/", "memory/"))
    }
    finished = np.zeros_like(simulation.last.finished)
    return state | {
        "format": states.FORMAT,
        "world": world,
        "sensors": sensors,
        "finished": finished,
        "parameters": {},
    }


def current_attributes(attributes: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a pickled environment of any release, as today's are pickled."""
    if "match" not in attributes:
        return attributes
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
        states.restore(
            simulation, current_state(simulation, old | {"format": 1, "ended": [terminated, truncated]})
        )
        simulation.last = simulation.last._replace(reward=reward, terms=simulation.last.terms | terms)
        simulation.roster.pay(simulation.last)
    kept = {
        name: value for name, value in attributes.items() if name not in ("match", "seat", "_seats", "agents")
    }
    return kept | {"simulation": pickling.describe(simulation)}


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
        simulation.add_player(np.arange(seat.slots.start, seat.slots.stop)).memory = seat.memory
    if sum(player.count for player in simulation.players) == 1:
        simulation.ends_with = simulation.players[0].first
    for seat in match.others:
        slots = np.arange(seat.slots.start, seat.slots.stop)
        assignment = simulation.assignment(slots, as_given(seat.policy))
        assignment.agents.memory = seat.memory
        simulation.roster.assign(slots, assignment)
    return simulation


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
    match f"{type(old).__module__}:{type(old).__name__}".removeprefix(f"{__package__}.games."):
        case "food_collector:FoodCollector":
            keywords = {
                "size": size,
                "food": count["food"],
                "poison": count["poison"],
                "agents": count["agent"],
            }
        case "grid_world:GridWorld":
            keywords = {"size": old.size, "walls": count["block"]}
        case "push_block:PushBlock":
            keywords = {
                "size": size,
                "boxes": count["box"],
                "heavy": int(old.heavy.sum()),
                "agents": count["agent"],
            }
        case "sorter:Sorter":
            keywords = {"tiles": count["tile"], "fewest": old.fewest, "highest": old.highest}
        case "tag:Tag":
            chaser, runner, _ = old.scene.bodies
            keywords = {"size": size, "chasers": chaser.count, "runners": runner.count}
            keywords |= {"obstacles": count["obstacle"], "runner_speed": runner.thrust / chaser.thrust}
        case _:
            return old, {}
    return type(old), keywords
