"""What the viewer says about bodies: the colours of their tags, and the facts of one."""

import math

import numpy as np

from gridworld_sensors.drawing.theme import Color
from gridworld_sensors.drawing.viewport import colors_of
from gridworld_sensors.geometry.arrays import NONE
from gridworld_sensors.viewer.canvas import Focus, listing
from gridworld_sensors.world.bodies import Bodies
from gridworld_sensors.world.sides import Side
from gridworld_sensors.world.world import World

Legend = dict[tuple[str, int], Color]  # by tag and team, which is NONE unless the tag's teams are told apart


def legend_of(world: Bodies) -> Legend:
    """The colours that bodies have, or in a scene start with or may come to have."""
    legend: Legend = {}
    if isinstance(world, World):
        layout = world.scene.layout
        legend = {(tag, NONE): tuple(map(int, color)) for tag, color in layout.colors.items()}
        bodies = layout.start.records[0] if world.sided else layout.start.records[0, :0]
    else:
        bodies = world.records[0, world.alive[0]]
    sided = np.array([tag in world.sided for tag in world.tags], bool)
    teams = np.where(sided[bodies["tag"]], bodies["team"], NONE)
    for slot in np.unique(bodies["tag"].astype(int) << 16 | teams + 1, return_index=True)[1]:
        tag, team = world.tags[bodies["tag"][slot]], int(teams[slot])
        if team != NONE and isinstance(world, World):
            legend.pop((tag, NONE), None)
        legend.setdefault((tag, team), tuple(colors_of(world, bodies[slot : slot + 1])[0]))
    return dict(sorted(legend.items(), key=lambda entry: world.tags.index(entry[0][0])))


def entry_name(tag: str, team: int) -> str:
    return str(Side(tag, None if team == NONE else team))


def channel_colors(legend: Legend, team: int) -> dict[str, Color]:
    """By the names that sensors give tags, for an observer of some team."""
    colors: dict[str, Color] = {}
    for (tag, theirs), color in legend.items():
        colors.setdefault(tag, color)
        if theirs != NONE:
            colors.setdefault(f"{'ally' if theirs == team else 'enemy'}:{tag}", color)
    return {f"{side}:{tag}": colors[tag] for tag, _ in legend for side in ("ally", "enemy")} | colors


def describe_body(world: Bodies, slot: int) -> Focus:
    body = world.records[0, slot]
    rows = [] if body["team"] == NONE else [("team", str(body["team"]))]
    rows += [(name, f"{body[name].real:.2f}, {body[name].imag:.2f}") for name in ("position", "velocity")]
    rows.append(("angle", f"{math.remainder(body['angle'], math.tau):.2f}"))
    names = world.scene.body_fields if isinstance(world, World) else world.fields
    fields = [name for name in names if world[name].ndim == 2 and slot < world[name].shape[1]]
    rows += listing(fields, np.array([world[name][0, slot] for name in fields], float))
    return Focus(world.tags[body["tag"]], rows, [slot])
