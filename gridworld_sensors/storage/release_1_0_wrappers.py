"""The attributes of a wrapper and of a list of bodies as 1.0.0 pickled them, in today's form."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gridworld_sensors.geometry.arrays import NONE

_GONE = "_bodies", "_habits", "_given_arena", "_arena", "_rig", "_tags", "_latest"


def open_body_list(bodies: Any, set_state: Callable, state: dict[str, Any]) -> None:
    set_state(bodies, _upgraded_list(state) if "parts" in state else state)


def open_wrapper(wrapper: Any, set_state: Callable, state: dict[str, Any]) -> None:
    set_state(wrapper, _upgraded_wrapper(state) if "_rig" in state else state)


def _upgraded_list(old: dict[str, Any]) -> dict[str, Any]:
    records, parts = old["records"], old["parts"]
    columns = {name: records[name] for name in ("position", "velocity", "angle", "spin", "alive")}
    columns |= {name: parts[name] for name in ("parent", "origin", "pointed")}
    columns |= {"origin_velocity": parts["motion"], "kind": np.arange(len(records)), "team": NONE}
    columns["color"] = np.where(parts["painted"], records["color"] @ np.array([1 << 16, 1 << 8, 1]), NONE)
    return {"kinds": zip(old["tags"], old["outlines"], strict=True), "columns": columns, "fields": {}}


def _upgraded_wrapper(old: dict[str, Any]) -> dict[str, Any]:
    rig, (y_down, ahead, colors) = vars(old["_rig"]), old["_habits"]
    forward = {1: "+x", -1: "-x", 1j: "+y", -1j: "-y"}[ahead.conjugate() if y_down else ahead]
    sensors = list(rig["sensors"].values())
    view, listed = old["_latest"] or (None, None)
    observers = {
        "arguments": (sensors, old["_bodies"], None, forward, y_down, _corners(old, y_down), dict(colors)),
        "stacks": rig["stacks"],
        "memory": rig["memory"],
        # It is too late to tell which tags the first episode had.
        "census": {} if view is None else {"missing": {}, "reported": True},
        "started": view is not None,
        "stepped": False,
        "static": None,
        "listed": None if view is None else listed.__getstate__(),
        "arena": old["_arena"] and tuple(old["_arena"]),
        "slots": {} if view is None else {None: int(view.records["slot"][0])},
    }
    return {name: value for name, value in old.items() if name not in _GONE} | {"_observers": observers}


def _corners(old: dict[str, Any], y_down: bool) -> Any:
    if old["_given_arena"] is None:
        return None
    centre, size = old["_given_arena"]
    centre, half = centre.conjugate() if y_down else centre, complex(*size) / 2
    return [(corner.real, corner.imag) for corner in (centre - half, centre + half)]
