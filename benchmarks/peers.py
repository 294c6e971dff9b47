"""The peers that share our virtual environment, each as a `Contender`. jax_peers.py has the others."""

import itertools
import math

import gymnasium as gym
import numpy as np
from timing import Contender, batch, drawn, single

DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"


def minigrid(rgb: bool = False, size: int = 8) -> Contender:
    from minigrid.wrappers import RGBImgPartialObsWrapper

    env = gym.make(DOOR_KEY, size=size)
    limit = env.unwrapped.max_steps
    return single(RGBImgPartialObsWrapper(env), limit) if rgb else single(env, 3 * limit)


def envpool(worlds: int) -> Contender:
    import envpool

    envs = envpool.make_gymnasium(DOOR_KEY, num_envs=worlds, num_threads=1, seed=0)
    return batch(envs, envs.reset()[0], drawn(7, 641, worlds).astype(np.int32))


def vmas(worlds: int) -> Contender:
    import torch
    import vmas

    torch.set_num_threads(1)
    env = vmas.make_env("simple_tag", num_envs=worlds, device="cpu", continuous_actions=False, seed=0)
    actions = [list(row) for row in torch.from_numpy(drawn(9, 100, 4, worlds, 1))]

    def play(rows: list) -> None:
        for row in rows:
            env.step(row)
        env.reset()

    return Contender(play, actions, worlds * 4, env.reset()[0][0].numel() * 4)


class UsualFoodCollector(gym.Env):
    """FoodCollector and its four sensors the usual way: Pymunk, one query for each cell, pygame.draw."""

    action_space = gym.spaces.Discrete(9)
    WALL, AGENT, FOOD, POISON = range(4)
    COLORS = ((128, 132, 140), (86, 180, 233), (0, 158, 115), (213, 94, 0))
    CELLS = tuple(
        (row, column, column - 9.5, 9.5 - row) for row, column in itertools.product(range(20), repeat=2)
    )

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        import pymunk

        super().reset(seed=seed)
        self.space, self.steps, self.filter = pymunk.Space(), 0, pymunk.ShapeFilter(group=1)
        self.space.damping = math.exp(-4)
        corners = [(-20.5, -20.5), (20.5, -20.5), (20.5, 20.5), (-20.5, 20.5), (-20.5, -20.5)]
        self.walls = [
            pymunk.Segment(self.space.static_body, *ends, 0.5) for ends in itertools.pairwise(corners)
        ]
        self.space.add(*self.walls)
        self.circles = []
        for kind in [self.AGENT] + [self.FOOD] * 25 + [self.POISON] * 15:
            body = (
                pymunk.Body(1, math.inf) if kind == self.AGENT else pymunk.Body(body_type=pymunk.Body.STATIC)
            )
            body.position = tuple(self.np_random.uniform(-19.5, 19.5, 2))
            circle = pymunk.Circle(body, 0.5)
            circle.collision_type, circle.sensor = kind, kind != self.AGENT
            self.space.add(body, circle)
            self.circles.append(circle)
        self.circles[0].filter, self.agent = self.filter, self.circles[0].body
        return self.observe(), {}

    def step(self, action: int) -> tuple[dict, float, bool, bool, dict]:
        self.steps += 1
        for _ in range(4):
            self.agent.angular_velocity = (0, 4, -4)[action // 3]
            self.agent.apply_force_at_local_point((0, (0, 24, -24)[action % 3]))
            self.space.step(0.025)
        reward = 0.0
        for hit in self.space.point_query(self.agent.position, 0.5, self.filter):
            if hit.shape.sensor:
                reward += 1 if hit.shape.collision_type == self.FOOD else -1
                hit.shape.body.position = tuple(self.np_random.uniform(-19.5, 19.5, 2))
                self.space.reindex_shape(hit.shape)
        return self.observe(), reward, False, self.steps >= 300, {}

    def observe(self) -> dict:
        import pygame

        (x, y), cos, sin = self.agent.position, math.cos(self.agent.angle), math.sin(self.agent.angle)
        grid = np.zeros((20, 20, 4), np.float32)
        for row, column, right, ahead in self.CELLS:  # the cheapest query that Pymunk has for a cell
            centre = x + cos * right - sin * ahead, y + sin * right + cos * ahead
            if hit := self.space.point_query_nearest(centre, 0.5, self.filter):
                grid[row, column, hit.shape.collision_type] = 1

        def local(point: tuple[float, float]) -> tuple[float, float]:
            return cos * (point[0] - x) + sin * (point[1] - y), cos * (point[1] - y) - sin * (point[0] - x)

        def pixel(point: tuple[float, float]) -> tuple[float, float]:
            return 32 + 3.2 * point[0], 32 - 3.2 * point[1]

        seen = [(local(circle.body.position), circle.collision_type) for circle in self.circles]
        entities = np.zeros((8, 8), np.float32)
        for row, (point, kind) in zip(
            entities, sorted(seen[1:], key=lambda s: math.hypot(*s[0])), strict=False
        ):
            row[0] = row[kind] = 1
            row[4:6] = point
        surface = pygame.Surface((64, 64))
        for wall in self.walls:
            pygame.draw.line(surface, self.COLORS[self.WALL], pixel(local(wall.a)), pixel(local(wall.b)), 3)
        for point, kind in seen:
            pygame.draw.circle(surface, self.COLORS[kind], pixel(point), 1.6)
        camera = np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))
        state = np.array(
            [*self.agent.velocity.rotated(-self.agent.angle), self.agent.angular_velocity], np.float32
        )
        return {"camera": camera, "entities": entities, "grid": grid, "state": state}
