"""Two against two, with one behaviour on both teams."""

import math

import numpy as np

import gridworld_sensors as gs

LINE, SIDELINE, POST = 10.0, 6.0, 2.5  # from the centre spot to a goal line, a sideline, and a post's side
GRASS, CHALK = "#245c36", "#7fae8b"
KICK = 6.0  # the speed that a player who runs forward into the ball adds to it
SEEN = ["ball", "ally:player", "enemy:player", "ally:goal", "enemy:goal"]


def half(team: int, x: int) -> list:
    """A team and its half of the pitch, which lies to the left if `x` is -1."""
    corner = np.array([(LINE, POST), (LINE + 2, POST), (LINE + 2, SIDELINE), (LINE - 2, SIDELINE)])
    home = ((5 * x - 3, -4), (5 * x + 3, 4))
    return [
        gs.Agent(tag="player", team=team, count=2, region=home, angle=x * np.pi / 2, friction=0.3),
        gs.Box(tag="goal", team=team, position=(x * (LINE + 1.4), 0), size=(1.2, 2 * POST)),
        *(gs.Polygon(tag="wall", position=(0, 0), vertices=(corner * (x, y)).tolist()) for y in (1, -1)),
        gs.Box(tag="pitch", kind="decor", position=(x * (LINE - 1.5), 0), size=(3, 7), color=CHALK),
        gs.Box(tag="pitch", kind="decor", position=(x * (LINE - 1.5), 0), size=(2.8, 6.8), color=GRASS),
    ]


class Soccer(gs.Game):
    """A goal gives +1 to one team and -1 to the other, and ends the episode."""

    actions = {"forward": gs.Axis(), "side": gs.Axis(), "turn": gs.Axis()}
    parameters = {"ball_scale": 7.5}  # in Unity's units: at 7.5 the ball is as large as a player
    parameter_ranges = {"ball_scale": (3, 15)}
    player = "player/0"
    rewards = ("goal", "progress", "approach")
    team_terms = ("goal", "progress")
    shaping_terms = ("progress", "approach")
    info = {"is_success": False}
    scene = gs.Scene(
        size=(2 * LINE + 4, 2 * SIDELINE),
        bodies=[
            *half(0, -1),
            *half(1, 1),
            gs.Circle(tag="ball", region=((-1, -2), (1, 2)), mass=0.25, drag=0.7, bounce=0.7, color="white"),
            gs.Box(tag="pitch", kind="decor", position=(0, 0), size=(24, 12), color=GRASS),
            gs.Circle(tag="pitch", kind="decor", position=(0, 0), radius=2.0, color=CHALK),
            gs.Circle(tag="pitch", kind="decor", position=(0, 0), radius=1.9, color=GRASS),
            gs.Box(tag="pitch", kind="decor", position=(0, 0), size=(0.1, 12), color=CHALK),
        ],
        body_fields={"lead": 0.0, "gap": 0.0, "kick": 0.0},  # the first two are `standing`, before this step
        max_speed=16,
    )
    sensors = (
        gs.RenderSensor(shape=(48, 48), extent=24),
        gs.BufferSensor(capacity=6, tags=SEEN, range=24),
        gs.GridSensor(shape=(16, 16), cell_size=1.5, tags=["wall", *SEEN]),
        gs.VectorSensor(),
    )
    extra_sensors = (gs.RaySensor(tags=["wall", *SEEN], rays_per_side=8, half_angle=2.95, radius=0.4),)

    def reset(self, world: gs.OneWorld, rng: np.random.Generator) -> None:
        world.group("ball")[0].scale = world["ball_scale"] / 7.5

    def act(self, world: gs.OneWorld) -> None:
        for player in world.agents:
            player["lead"], player["gap"] = standing(player, world.group("ball")[0])
            player["kick"] = KICK * max(player.action["forward"], 0.0)

    def step(self, world: gs.OneWorld) -> None:
        ball = world.group("ball")[0]
        for player in world.agents:
            lead, gap = standing(player, ball)
            player.add_reward("progress", 0.03 * (lead - player["lead"]))
            player.add_reward("approach", 0.02 * (player["gap"] - gap))
            if player.touched("ball"):
                ball.velocity += (ball.position - player.position) * (player["kick"] / max(gap, 0.1))
        for goal in ball.touching("goal"):
            for player in world.agents:
                scored = player.team != goal.team
                player.add_reward("goal", 1 if scored else -1)
                player.info["is_success"] = scored
            world.end()

    def score_line(self, world: gs.OneWorld) -> str:
        red, blue = (goal.touched("ball") for goal in world.group("goal"))
        return f"blue {blue:d} : {red:d} red"

    def script(self, world: gs.OneWorld) -> None:
        """Of each team, the player who is better placed attacks, and the other guards the goal."""
        for player in world.agents:
            (ball, aim), partner = plan(world, player), player.nearest("ally:player")
            if partner is None or way_to_go(world, player) <= way_to_go(world, partner):
                wish = 6 * (run_up(player, ball, aim) - player.position).normalized()
            else:
                wish = 3 * (guard_post(player, ball) - player.position)
            push = (wish - 0.5 * player.velocity).rotated(-player.angle)
            right, ahead = push / max(push.length(), 2.0)
            player.action["forward"], player.action["side"] = ahead, -right
            player.action["turn"] = 2.5 * player.offset(ball).heading()


def attack(player: gs.Body) -> gs.Vector:
    """The way that a player's team plays."""
    return gs.Vector(1 if player.team == 0 else -1, 0)


def standing(player: gs.Body, ball: gs.Body) -> tuple[float, float]:
    """How much nearer the ball is to the other goal than to the player's own, and how far from the player."""
    goal = LINE * attack(player)
    lead = (ball.position + goal).length() - (ball.position - goal).length()
    return lead, (ball.position - player.position).length()


def plan(world: gs.OneWorld, player: gs.Body) -> tuple[gs.Vector, gs.Vector]:
    """Where a player would meet the ball, and which way to play it: at the goal, but past any rival."""
    ball = world.group("ball")[0]
    meeting = ball.position + ball.velocity * min((ball.position - player.position).length() / 10, 0.5)
    aim, blocked = ((LINE + 1) * attack(player) - meeting).normalized(), 0.0
    for other in world.agents:
        along, left = aim.dot(other.position - meeting), aim.cross(other.position - meeting)
        if other.team != player.team and 0 < along < 3 and abs(left) < 1:
            blocked += left
    return meeting, aim.rotated(-0.7 * np.sign(blocked))


def way_to_go(world: gs.OneWorld, player: gs.Body) -> float:
    """How far a player is from the place behind the ball."""
    ball, aim = plan(world, player)
    return (ball - 1.5 * aim - player.position).length()


def run_up(player: gs.Body, ball: gs.Vector, aim: gs.Vector) -> gs.Vector:
    """Where an attacker runs: into the ball if it is lined up, or else behind it, or first round it."""
    along, left = aim.dot(player.position - ball), aim.cross(player.position - ball)
    if abs(left) < -0.6 * along:
        return ball - 0.5 * aim
    if along <= -0.5:
        return ball - 1.5 * aim
    return ball - 1.5 * aim + math.copysign(1.4, left) * aim.rotated(math.pi / 2)


def guard_post(player: gs.Body, ball: gs.Vector) -> gs.Vector:
    """Where a defender stands: between its goal and the ball."""
    goal = -LINE * attack(player)
    return goal + (ball - goal).normalized() * min(0.4 * (ball - goal).length(), 5.0)
