"""What sensors cost on wrapped games, in CPU time. Contenders take turns, and each keeps its best round."""

import itertools
import math
import time

import gymnasium as gym
import minigrid
import numpy as np
import pymunk
from mpe2 import simple_tag_v4
from timing import wanted

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import ParallelSensorObservation

gym.register_envs(minigrid)

TAGS = ["wall", "agent", "food", "poison"]  # in the order of their collision types
SIDE, ROUNDS, STEPS = 20, 15, 40
CELLS = [(r, c, c - (SIDE - 1) / 2, (SIDE - 1) / 2 - r) for r in range(SIDE) for c in range(SIDE)]
EVERYTHING = pymunk.ShapeFilter()


class Game(gym.Env):
    """Four walls, an agent that turns, and 40 balls that never come to rest."""

    action_space = observation_space = gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.space = pymunk.Space()
        for ends in itertools.pairwise([(-20, -20), (20, -20), (20, 20), (-20, 20), (-20, -20)]):
            wall = pymunk.Segment(self.space.static_body, *ends, 0.5)
            wall.elasticity = 1
            self.space.add(wall)
        self.agent = self._add_ball("agent")
        for tag in ["food"] * 25 + ["poison"] * 15:
            self._add_ball(tag)
        return 0, {}

    def _add_ball(self, tag):
        body = pymunk.Body(1, 1)
        body.position = tuple(self.np_random.uniform(-18, 18, 2))
        body.velocity, body.angular_velocity = tuple(self.np_random.normal(size=2)), 1
        ball = pymunk.Circle(body, 0.5)
        ball.collision_type, ball.elasticity = TAGS.index(tag), 1
        self.space.add(body, ball)
        return ball

    def step(self, action):
        self.space.step(0.1)
        return 0, 0.0, False, False, {}


def bodies(game):
    return gs.from_pymunk(game.space, tag=lambda shape: TAGS[shape.collision_type])


def with_sensor():
    sensor = gs.GridSensor(shape=(SIDE, SIDE), tags=TAGS, combine="max")
    return gs.SensorObservation(Game(), [sensor], bodies=bodies, observer="agent")


class Queries(gym.ObservationWrapper):
    """The grid as it is written by hand. `exact` asks for true overlaps, and otherwise for bounding boxes."""

    def __init__(self, exact):
        super().__init__(Game())
        self.query = self._shapes if exact else self._boxes
        self.probe = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        self.cell = pymunk.Poly.create_box(self.probe, (1, 1))

    def _shapes(self, x, y):
        self.probe.position = x, y
        return [hit.shape for hit in self.env.space.shape_query(self.cell)]

    def _boxes(self, x, y):
        return self.env.space.bb_query(pymunk.BB(x - 0.5, y - 0.5, x + 0.5, y + 0.5), EVERYTHING)

    def observation(self, observation):
        agent, grid = self.env.agent, np.zeros((SIDE, SIDE, len(TAGS)), np.float32)
        (x, y), self.probe.angle = agent.body.position, agent.body.angle
        cos, sin = math.cos(self.probe.angle), math.sin(self.probe.angle)
        for row, column, right, ahead in CELLS:
            for shape in self.query(x + right * cos - ahead * sin, y + right * sin + ahead * cos):
                if shape is not agent:
                    grid[row, column, shape.collision_type] = 1
        return {"grid": grid}


def sensors(tags, cell_size):
    grid = gs.GridSensor(shape=(7, 7), cell_size=cell_size, tags=tags)
    return [grid, gs.RaySensor(tags=tags, rays_per_side=5, length=7 * cell_size)]


def door_key():
    kinds = ["wall", "door", "key", "goal"]

    def bodies(game):
        tiles = np.reshape([cell and cell.type for cell in game.grid.grid], (game.height, game.width))
        agent = gs.Circle(tag="agent", position=game.agent_pos, radius=0.3, angle=game.agent_dir * np.pi / 2)
        return [agent] + gs.from_tiles(tiles, {kind: kind for kind in kinds})  # noqa: RUF005

    bare, inner = (gym.make("MiniGrid-DoorKey-16x16-v0") for _ in range(2))
    return bare, gs.SensorObservation(inner, sensors(kinds, 1), bodies=bodies, forward="+x", y_down=True)


def walker():
    def bodies(game):
        return gs.from_box2d([game.hull, *game.legs], lambda body: "hull" if body is game.hull else "leg")

    def ground(game):
        return gs.from_box2d(game.terrain, lambda body: "ground")

    bare, inner = (gym.make("BipedalWalker-v3") for _ in range(2))
    chosen = sensors(["ground", "leg"], 1)
    return bare, gs.SensorObservation(inner, chosen, bodies=bodies, static=ground, forward="+x")


def simple_tag():
    def body(entity):
        tag = "obstacle" if not entity.movable else "chaser" if entity.adversary else "runner"
        return gs.Circle(
            tag=tag, position=entity.state.p_pos, velocity=entity.state.p_vel, radius=entity.size
        )

    return simple_tag_v4.parallel_env(), ParallelSensorObservation(
        simple_tag_v4.parallel_env(),
        sensors(["chaser", "runner", "obstacle"], 0.2),
        bodies=lambda game: map(body, game.world.entities),
        observer=lambda game, agent: game.possible_agents.index(agent),
    )


GAMES = {
    "MiniGrid DoorKey-16x16, by `from_tiles`": door_key,
    "BipedalWalker, with its ground in `static`": walker,
    "mpe2 `simple_tag`, all four agents": simple_tag,
}


def random_actions(env, count):
    single = isinstance(env, gym.Env)
    spaces = {None: env.action_space} if single else {a: env.action_space(a) for a in env.possible_agents}
    for seed, space in enumerate(spaces.values()):
        space.seed(seed)
    actions = [{agent: space.sample() for agent, space in spaces.items()} for _ in range(count)]
    return [action[None] for action in actions] if single else actions


def step_time(env, actions):
    """The mean over some actions, from one seed."""
    env.reset(seed=0)
    start = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if (terminated or truncated) if isinstance(env, gym.Env) else not env.agents:
            pause = time.process_time()
            env.reset()
            start += time.process_time() - pause
    return (time.process_time() - start) / len(actions)


def over_bare_games(options):
    yield "Game", "µs a bare step", "µs a wrapped step", "Wrapped over bare"
    for name in wanted(GAMES, options):
        envs = GAMES[name]()
        actions = random_actions(envs[0], 5 * STEPS)
        bare, wrapped = np.min([[step_time(env, actions) for env in envs] for _ in range(ROUNDS)], axis=0)
        yield name, f"{1e6 * bare:,.0f}", f"{1e6 * wrapped:,.0f}", f"{wrapped / bare:.2f}x"


def against_queries(options):
    ours = "`gs.SensorObservation`, with `from_pymunk`"
    envs = {
        "game": Game(),
        ours: with_sensor(),
        "Pymunk's `shape_query` for each cell": Queries(exact=True),
        "Pymunk's `bb_query` for each cell, which compares bounding boxes": Queries(exact=False),
    }
    best, grids = dict.fromkeys(envs, math.inf), {name: [] for name in envs}
    for env in envs.values():
        env.reset(seed=0)
    for _, (name, env) in itertools.product(range(ROUNDS), envs.items()):
        start = time.process_time()
        steps = [env.step(0) for _ in range(STEPS)]
        best[name] = min(best[name], (time.process_time() - start) / STEPS)
        grids[name].append(steps[-1][0])
    game = best.pop("game")
    cells = {name: np.array([each["grid"] for each in grids[name]]) for name in best}
    yield "Method", "µs a grid", "Times ours", "Cells that differ from ours"
    for name, seconds in best.items():
        differing = (cells[name] != cells[ours]).any(axis=-1).mean()
        ratio = (seconds - game) / (best[ours] - game)
        yield name, f"{1e6 * (seconds - game):,.0f}", f"{ratio:.1f}", f"{differing:.2%}"
