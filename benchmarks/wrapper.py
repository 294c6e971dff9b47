"""A 20x20 grid on a Pymunk world of 45 bodies: the wrapper, against one Pymunk query for each cell.

    python benchmarks/wrapper.py

Each figure is the CPU time of a step less that of the bare game, so the wrapper's includes reading the bodies
out of Pymunk. The contenders take turns, and each keeps its best round.
"""

import itertools
import math
import time

import gymnasium as gym
import numpy as np
import pymunk

import gridworld_sensors as gs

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


def main():
    envs = {"game": Game(), "gs.SensorObservation": with_sensor()}
    envs |= {"shape_query per cell": Queries(exact=True), "bb_query per cell": Queries(exact=False)}
    best, grids = dict.fromkeys(envs, math.inf), {name: [] for name in envs}
    for env in envs.values():
        env.reset(seed=0)
    for _, (name, env) in itertools.product(range(ROUNDS), envs.items()):
        start = time.process_time()
        steps = [env.step(0) for _ in range(STEPS)]
        best[name] = min(best[name], (time.process_time() - start) / STEPS)
        grids[name].append(steps[-1][0])
    game = best.pop("game")
    ours = np.array([each["grid"] for each in grids["gs.SensorObservation"]])
    print(f"{'method':<22}{'µs a grid':>10}{'times ours':>12}{'cells that differ':>19}")
    for name, seconds in best.items():
        differing = (np.array([each["grid"] for each in grids[name]]) != ours).any(axis=-1).mean()
        ratio = (seconds - game) / (best["gs.SensorObservation"] - game)
        print(f"{name:<22}{1e6 * (seconds - game):>10.0f}{ratio:>12.1f}{differing:>19.2%}")


if __name__ == "__main__":
    main()
