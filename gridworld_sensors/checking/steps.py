"""What one step of a task shows, as arrays to compare, and the mistakes that show in a single step."""

import functools
import io
import pickle
import types
from collections.abc import Mapping
from typing import Any

import numpy as np

from gridworld_sensors.checking.declarations import Mistake
from gridworld_sensors.core.results import Result
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.rules.declarations import Declarations
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.tables import TUNABLE
from gridworld_sensors.world.world import World

Arrays = dict[str, np.ndarray]  # by description, with worlds on the first axis


def difference(ours: Arrays, theirs: Arrays) -> str | None:
    """The first array that differs by more than rounding."""
    for name in ours | theirs:
        a, b = ours.get(name), theirs.get(name)
        if a is None or b is None:
            return name
        if a.tobytes() != b.tobytes() and not np.allclose(a, b, rtol=1e-6, atol=1e-9, equal_nan=True):
            return name
    return None


def look(simulation: Simulation, careful: bool) -> Arrays:
    """All that only reads the world: its state as a step starts, the script, the masks and the sensors."""
    worlds, before = len(simulation.world), world_arrays(simulation.world)
    arrays = {f"{name}, as the step starts,": values for name, values in before.items()}

    def unchanged(reader: str) -> None:
        if careful and (what := difference(before, world_arrays(simulation.world))):
            raise Mistake(
                f"{reader} changed {what}, but may only read the world. Move the change into `step`. "
                "Note that `a -= b` changes an array of the world, while `a = a - b` does not."
            )

    arrays["the script's command"] = simulation.rules.script()
    unchanged("`script`")
    for player in simulation.players:
        mask = player.action_mask()
        unchanged("`action_mask`")
        for name, branch in player.codec.branches.items():
            if not mask[:, branch].any(axis=-1).all():
                raise Mistake(
                    f"`action_mask` forbids every value of {name!r} for an agent. Always allow one, such as "
                    "idling."
                )
        arrays[f"the action mask of {player.behaviour!r}"] = mask.reshape(worlds, -1)
        for name, values in player.observe().observations.items():
            if careful and not np.isfinite(values).all():
                raise Mistake(f"sensor {name!r} gave infinity or NaN. Give it finite values and bounds.")
            arrays[f"sensor {name!r} of {player.behaviour!r}"] = values.reshape(worlds, -1)
        unchanged("a sensor")
    return arrays


def world_arrays(world: World) -> Arrays:
    columns = {f"the bodies' {name}": world.records[name] for name in world.records.dtype.names or ()}
    fields = {f"field {name!r}": values for name, values in world.fields.items()}
    columns |= {f"the bodies' {name}": world.mechanics[name] for name in ("link", "frozen", "suspended")}
    columns |= {f"the bodies' {name}": world.tables.read(name, world.shapes.rows) for name in TUNABLE}
    columns |= {f"the bodies' {name}": values for name, values in world.tuning().items()}
    return {name: values.copy() for name, values in (columns | fields).items()}


def result_arrays(result: Result) -> Arrays:
    terms = {f"reward term {name!r}": term for name, term in result.terms.items()}
    info = {f"info {key!r}": values for key, values in result.info.items()}
    outcome = {
        "`finished`": result.finished,
        "the reward": result.reward,
        "`terminated`": result.terminated,
        "`truncated`": result.truncated,
    }
    return terms | info | outcome


def check_reports(task: Declarations, result: Result, first: Result) -> None:
    if stray := result.terms.keys() ^ first.terms.keys():
        raise Mistake(
            f"reward term {min(stray)!r} comes and goes. Return every term at every step, with 0 where "
            "nothing was earned."
        )
    for key in result.info | first.info:
        if key not in result.info or key not in first.info:
            raise Mistake(f"info {key!r} comes and goes. Return every key at every step.")
        if (result.info[key].dtype, result.info[key].shape) != (first.info[key].dtype, first.info[key].shape):
            raise Mistake(
                f"info {key!r} changes its type or shape. Where it holds fractions, write 0.0 for 0."
            )
    for declared in ("team_terms", "shaping_terms"):
        if unknown := set(getattr(task, declared)) - result.terms.keys():
            raise Mistake(
                f"`{declared}` names {min(unknown)!r}, but the reward's terms are {sorted(result.terms)}"
            )


def check_bodies(world: World) -> None:
    agents = world.agents
    outside = (np.abs(agents.position) > np.divide(world.size, 2)).any(axis=-1) & agents.alive
    if world.scene.walls and outside.any():
        x, y = agents.position[outside][0]
        raise Mistake(
            f"an agent is at ({x:g}, {y:g}), outside the {world.size[0]:g} x {world.size[1]:g} arena, whose "
            "centre is (0, 0). Keep the positions that the task sets within half the size each way."
        )


def check_unchanged(task: Declarations, before: Mapping[str, Any]) -> None:
    now = fingerprints(task)
    for name in {**before, **now}:
        if before.get(name) != now.get(name):
            raise Mistake(
                f"`self.{name}` changes during play, but one task serves every world, and is not saved with "
                "them. Keep state in the Scene's `world_fields` or `body_fields`, and take randomness from "
                "`world.random`."
            )


def fingerprints(task: Declarations) -> dict[str, Any]:
    """The contents of each attribute, of the task or of its classes. A cached property may be filled in."""
    attributes: dict[str, Any] = {}
    for owner in (*reversed(type(task).__mro__[:-1]), task):
        attributes |= vars(owner)
    return {
        name: _Fingerprint.of(value)
        for name, value in attributes.items()
        if not name.startswith(("__", "_abc_"))
        and not isinstance(getattr(type(task), name, None), functools.cached_property)
    }


class _Fingerprint(pickle.Pickler):
    """Data counts by its contents. Code, and what is frozen or cannot be pickled, count by identity."""

    held: list[Any]  # what counts by identity, kept alive so that nothing new takes its address

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, Scene | Sensor | types.FunctionType | type):
            return None
        self.held.append(value)
        return id(value)

    @classmethod
    def of(cls, value: Any) -> tuple[bytes | int, list[Any]]:
        pickler = cls(data := io.BytesIO())
        pickler.held = []
        try:
            pickler.dump(value)
        except (TypeError, AttributeError, pickle.PicklingError):
            return id(value), [value]
        return data.getvalue(), pickler.held
