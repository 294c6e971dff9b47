"""Bring the other team's flag home. Shows teams, shots, a carried body, knock-outs and a team reward."""

import math

import gridworld_sensors as gs

BASES = [gs.Vector(-10, 0), gs.Vector(10, 0)]  # by team
RELOAD, REACH = 10, 6  # steps between shots; the distance from which the script fights
TAGS = ["ally:player", "enemy:player", "ally:flag", "enemy:flag", "ally:base", "enemy:shot"]


def side(team):
    x = BASES[team].x
    home = ((x - 1.5, -6), (x + 1.5, 6))
    pennant = [(-0.4, -0.5), (0.6, 0), (-0.4, 0.5)]
    return [
        gs.Agent(tag="player", team=team, count=2, region=home, ignore=["ally:flag", "ally:shot"]),
        gs.Polygon(
            tag="flag", team=team, vertices=pennant, position=(x, 0), angle=math.pi * team, kind="trigger"
        ),
        gs.Circle(tag="base", team=team, radius=1.5, position=(x, 0), color="#2f4538"),
        gs.Box(tag="wall", size=(1, 3), position=(x / 2, x / 3)),
    ]


@gs.per_body
def status(player):
    return player["carrying"], player["reload"] / RELOAD, player["out"] > 0


class CaptureTheFlag(gs.Game):
    """Two against two, and the first team to three captures wins. A carrier cannot shoot."""

    actions = {"forward": gs.Axis(), "turn": gs.Axis(), "fire": gs.Button()}
    parameters = {"knockout_steps": 30}
    parameter_ranges = {"knockout_steps": (1, 1000)}
    player = "player/0"
    rewards = ("capture", "pickup", "knocked_out")
    team_terms = ("capture",)
    shaping_terms = ("pickup", "knocked_out")
    info = {"is_success": False}
    scene = gs.Scene(
        size=(26, 16),
        max_speed=15,
        body_fields={"carrying": False, "reload": 0, "out": 0},
        world_fields={"captures": [0, 0]},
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

    def act(self, world):
        for player in world.agents.all():
            ready = player.action["fire"] and player["reload"] == 0 and not player["carrying"]
            if ready and world.emit("shot", source=player, speed=15, lifetime=4):
                player["reload"] = RELOAD
            elif player["reload"] > 0:
                player["reload"] -= 1

    def step(self, world):
        for shot in world.group("shot"):
            if shot.touched(("enemy:player", "wall")):
                shot.remove()

        for flag in world.group("flag"):
            for player in flag.touching("enemy:player"):
                if carrier_of(world, flag) is None and not player.touched("enemy:shot"):
                    player["carrying"] = True
                    player.add_reward("pickup", 0.2)

        for player in world.agents:
            if player.touched("enemy:shot"):
                player["carrying"], player["out"] = False, world["knockout_steps"]
                player.add_reward("knocked_out", -0.2)
                player.remove()
            elif player["carrying"] and player.touched("ally:base"):
                player["carrying"] = False
                world["captures"][player.team] += 1
                for other in world.agents.all():
                    other.add_reward("capture", 1 if other.team == player.team else -1)

        for player in world.agents.all():
            if not player.alive and not player.touched("enemy:shot"):  # knocked out in an earlier step
                player["out"] = max(player["out"] - 1, 0)
                if player["out"] == 0:
                    player.respawn()
            ours, theirs = world["captures"][player.team], world["captures"][1 - player.team]
            player.info["is_success"] = ours > theirs
            if ours >= 3:
                world.end()

        for flag in world.group("flag"):  # it trails its carrier, or else is at its base
            carrier = carrier_of(world, flag)
            if carrier is None:
                flag.position = BASES[flag.team]
            else:
                x, y = carrier.position + gs.Vector(0, -0.9).rotated(carrier.angle)
                flag.position = min(max(x, -12.5), 12.5), min(max(y, -7.5), 7.5)  # not through a wall

    def script(self, world):
        for player in world.agents:
            foe = player.nearest("enemy:player")
            armed = player["reload"] < 3 and not player["carrying"]
            if armed and foe is not None and (foe.position - player.position).length() < REACH:
                player.steer(foe.position)
            else:
                goal = detour = player.nearest("ally:base" if player["carrying"] else "enemy:flag").position
                for wall in world.group("wall"):
                    detour += player.sidestep(goal, wall.position, 2.5)
                player.steer(detour)
            ahead, _ = player.raycast(length=REACH, ignore=("base", "flag", "shot", "ally:player"))
            player.action["fire"] = ahead is not None and ahead.has_tag("player")

    def score_line(self, world):
        blue, red = world["captures"]
        return f"blue {blue} : {red} red"


def carrier_of(world, flag):
    for player in world.agents:
        if player["carrying"] and player.team != flag.team:
            return player
    return None


gs.register("CaptureTheFlag-v0", CaptureTheFlag, max_episode_steps=500)
