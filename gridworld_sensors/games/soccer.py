"""Two against two, with one behaviour on both teams."""

import numpy as np

import gridworld_sensors as gs

LINE, SIDELINE, POST = 10.0, 6.0, 2.5  # from the centre spot to a goal line, a sideline, and a post's side
ATTACK = np.array([1, 1, -1, -1])  # the way along x that each player attacks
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


class Soccer(gs.Task):
    """A goal gives +1 to one team and -1 to the other, and ends the episode."""

    actions = {"forward": gs.Axis(), "side": gs.Axis(), "turn": gs.Axis()}
    parameters = {"ball_scale": 7.5}  # in Unity's units: at 7.5 the ball is as large as a player
    parameter_ranges = {"ball_scale": (3, 15)}
    player = "player/0"
    team_terms = ("goal", "progress")
    shaping_terms = ("progress", "approach")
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
        body_fields={"lead": 0.0, "gap": 0.0, "kick": 0.0},  # what `standing` gave before this step
        max_speed=16,
    )
    sensors = (
        gs.RenderSensor(shape=(48, 48), extent=24),
        gs.BufferSensor(capacity=6, tags=SEEN, range=24),
        gs.GridSensor(shape=(16, 16), cell_size=1.5, tags=["wall", *SEEN]),
        gs.VectorSensor(),
    )
    extra_sensors = (gs.RaySensor(tags=["wall", *SEEN], rays_per_side=8, half_angle=2.95, radius=0.4),)

    def reset(self, world: gs.World, rng: np.random.Generator) -> None:
        world.group("ball").scale = world["ball_scale"] / 7.5

    def act(self, world: gs.World, actions: dict) -> dict:
        players = world.agents
        players["lead"], players["gap"] = standing(world)
        players["kick"] = KICK * actions["forward"].clip(0, 1)
        return actions

    def step(self, world: gs.World) -> gs.Outcome:
        players, ball, (lead, gap) = world.agents, world.group("ball"), standing(world)
        kicks = players["kick"] * world.touched(players, "ball")
        away = ball.position - players.position
        ball.velocity += (away * (kicks / np.maximum(gap, 0.1))[..., None]).sum(axis=1, keepdims=True)
        conceded = world.touched("goal", "ball")  # (worlds, teams)
        goal = (1.0 * conceded[:, 1:] - conceded[:, :1]) * ATTACK
        reward = {
            "goal": goal,
            "progress": 0.03 * (lead - players["lead"]),
            "approach": 0.02 * (players["gap"] - gap),
        }
        return gs.Outcome(reward=reward, terminated=conceded.any(axis=1), info={"is_success": goal > 0})

    def score_line(self, world: gs.World) -> str:
        red, blue = world.touched("goal", "ball")[0]
        return f"blue {blue:d} : {red:d} red"

    def script(self, world: gs.World) -> dict:
        """Of each team, the player who is better placed attacks, and the other guards the goal."""
        players, balls = world.agents, world.group("ball")
        # Points are complex numbers here, on a pitch turned so that every player attacks towards +x.
        me, motion, ball, roll = (
            each.view(complex)[..., 0] * ATTACK
            for each in (players.position, players.velocity, balls.position, balls.velocity)
        )
        ball = ball + roll * np.minimum(abs(ball - me) / 10, 0.5)  # where it will be met
        aim = unit(LINE + 1 - ball)
        rivals = (-me[:, [[2, 3], [2, 3], [0, 1], [0, 1]]] - ball[..., None]) / aim[..., None]
        blocking = (rivals.real > 0) & (rivals.real < 3) & (abs(rivals.imag) < 1)
        aim *= np.exp(-0.7j * np.sign((rivals.imag * blocking).sum(axis=-1)))  # play it past them
        place = (me - ball) / aim  # from the ball, with the goal towards +x
        lined_up = abs(place.imag) < -0.6 * place.real
        beside = np.where(place.real > -0.5, np.copysign(1.4, place.imag), 0)  # the way round the ball
        attack = 6 * unit(ball + aim * np.where(lined_up, -0.5, -1.5 + 1j * beside) - me)
        guard = 3 * (-LINE + unit(ball + LINE) * np.minimum(0.4 * abs(ball + LINE), 5) - me)
        cost = abs(place + 1.5)
        attacks = cost <= cost[:, [1, 0, 3, 2]]
        ahead = 1j * np.exp(1j * players.angle) * ATTACK
        push = (np.where(attacks, attack, guard) - 0.5 * motion) / ahead
        push /= np.maximum(abs(push), 2)
        return {"forward": push.real, "side": push.imag, "turn": 2.5 * np.angle((ball - me) / ahead)}


def standing(world: gs.World) -> tuple[np.ndarray, np.ndarray]:
    """For each player: how much nearer the ball is to the other goal than to its own, and how far away."""
    ball, players = (world.group(tag).position.view(complex)[..., 0] for tag in ("ball", "player"))
    return (abs(ball + LINE) - abs(ball - LINE)) * ATTACK, abs(ball - players)


def unit(points: np.ndarray) -> np.ndarray:
    return points / np.maximum(abs(points), 1e-9)
