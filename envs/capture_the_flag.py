"""Bring the other team's flag home. Shows teams, shots, a carried body, knock-outs and a team reward."""

from typing import ClassVar

import numpy as np

import gridworld_sensors as gs

BASES = np.array([(-10.0, 0.0), (10.0, 0.0)])  # by team
RELOAD, REACH = 10, 6  # steps between shots; the distance from which the script fights
TAGS = ["ally:player", "enemy:player", "ally:flag", "enemy:flag", "ally:base", "enemy:shot"]


def side(team):
    x = BASES[team, 0]
    home = ((x - 1.5, -6), (x + 1.5, 6))
    pennant = [(-0.4, -0.5), (0.6, 0), (-0.4, 0.5)]
    return [
        gs.Agent(tag="player", team=team, count=2, region=home, ignore=["ally:flag", "ally:shot"]),
        gs.Polygon(
            tag="flag", team=team, vertices=pennant, position=(x, 0), angle=np.pi * team, kind="trigger"
        ),
        gs.Circle(tag="base", team=team, radius=1.5, position=(x, 0), color="#2f4538"),
        gs.Box(tag="wall", size=(1, 3), position=(x / 2, x / 3)),
    ]


def status(view):
    return np.stack([view["carrying"], view["reload"] / RELOAD, view["out"] > 0], axis=-1)


class CaptureTheFlag(gs.Task):
    """Two against two, and the first team to three captures wins. A carrier cannot shoot."""

    actions: ClassVar = {"forward": gs.Axis(), "turn": gs.Axis(), "fire": gs.Button()}
    parameters: ClassVar = {"knockout_steps": 30}
    parameter_ranges: ClassVar = {"knockout_steps": (1, 1000)}
    player = "player/0"
    team_terms = ("capture",)
    shaping_terms = ("pickup", "knocked_out")
    scene = gs.Scene(
        size=(26, 16),
        max_speed=15,
        body_fields={"carrying": False, "reload": 0, "out": 0},
        world_fields={"captures": (0, 0)},
        bodies=[
            *side(0),
            *side(1),
            gs.Segment(tag="line", start=(0, -8), end=(0, 8), radius=0.08, kind="decor", color="gray"),
            gs.Circle(tag="shot", radius=0.15, count=4, alive=False, ignore=["base", "flag", "shot"]),
        ],
    )
    sensors = (
        gs.GridSensor(shape=(16, 16), tags=["wall", *TAGS]),
        gs.BufferSensor(tags=TAGS, range=31),
        gs.RaySensor(tags=["wall", *TAGS[:4]], ignore=["base", "shot"]),
        gs.RenderSensor(),
        gs.VectorSensor(channels=["carrying", "reload", "out"], read=status, low=0, high=1),
    )

    def act(self, world, actions):
        players = world.agents
        ready = actions["fire"] & (players["reload"] == 0) & ~players["carrying"]
        fired = world.emit("shot", source="player", where=ready, speed=15, lifetime=4)
        players["reload"] = np.where(fired, RELOAD, np.maximum(players["reload"] - 1, 0))
        return actions

    def step(self, world):
        players, flags = world.agents, world.group("flag")
        thieves = players.team[:, :, None] != flags.team[:, None]  # (worlds, players, flags)

        hit = world.touched("player", "enemy:shot")
        world.remove("shot", world.touched("shot", ["enemy:player", "wall"]))
        world.remove("player", hit)
        players["out"] = np.where(hit, world["knockout_steps"][:, None], np.maximum(players["out"] - 1, 0))
        world.respawn("player", ~players.alive & (players["out"] == 0))

        free = ~(thieves & players["carrying"][..., None]).any(axis=1)  # (worlds, flags)
        grabs = world.touching("player", "flag") & thieves & free[:, None] & ~hit[..., None]
        took = (grabs & (grabs.cumsum(axis=1) == 1)).any(axis=2)  # one player for each flag
        scored = players["carrying"] & world.touched("player", "ally:base") & ~hit
        players["carrying"] = (players["carrying"] | took) & ~scored & ~hit

        held = thieves & players["carrying"][..., None]  # a flag trails its carrier, or else is at its base
        behind = players.position + gs.rotated(np.array([0, -0.9]), players.angle)
        behind = behind.clip((-12.5, -7.5), (12.5, 7.5))  # not through the arena's walls
        carried = (held[..., None] * behind[:, :, None]).sum(axis=1)
        flags.position = np.where(held.any(axis=1)[..., None], carried, BASES)

        captures = (scored[..., None] & ~thieves).sum(axis=1)  # (worlds, teams)
        world["captures"] += captures
        gain = np.take_along_axis(captures - captures[:, ::-1], players.team, axis=1)
        lead = np.take_along_axis(world["captures"] - world["captures"][:, ::-1], players.team, axis=1)
        return gs.Outcome(
            reward={"capture": gain, "pickup": 0.2 * took, "knocked_out": -0.2 * hit},
            terminated=world["captures"].max(axis=1) >= 3,
            info={"is_success": lead > 0},
        )

    def script(self, world):
        players = world.agents
        home = world.nearest("player", "ally:base").offset
        foe, flag = world.nearest("player", "enemy:player"), world.nearest("player", "enemy:flag")
        fight = (foe.distance < REACH) & (players["reload"] < 3) & ~players["carrying"]
        target = np.where(players["carrying"][..., None], home, flag.offset)
        walls = world.offsets("player", "wall")
        target = gs.swerve(target, walls, world.group("wall").alive, berth=2.5)
        forward, turn = np.moveaxis(gs.steer(np.where(fight[..., None], foe.offset, target)), -1, 0)
        ahead = world.raycast("player", length=REACH, ignore=["base", "flag", "shot", "ally:player"])
        return {"forward": forward, "turn": turn, "fire": ahead.has_tag("enemy:player")}

    def score_line(self, world):
        blue, red = world["captures"][0]
        return f"blue {blue} : {red} red"


gs.register("CaptureTheFlag-v0", CaptureTheFlag, max_episode_steps=500)
