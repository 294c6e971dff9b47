"""A PettingZoo game in Pymunk that knows nothing of sensors, and the few lines that give all its agents some.

Two teams of sumo robots push each other off a ring. A robot that falls off is out, and the others play on.
"""

import math

import gymnasium as gym
import numpy as np
import pygame
import pymunk
from pettingzoo import ParallelEnv

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import ParallelSensorObservation

SIDE, RING = 360, 165  # pixels
COLORS = ["skyblue", "tomato"]  # by team
MOVES = [(0, 0), (1, 0), (0, -1), (1, -1), (0, 1), (1, 1)]  # thrust, and turn to the right


class SumoGame(ParallelEnv):
    """A robot's observation is where the ring's middle is, in its own frame and over the ring's radius."""

    metadata = {"name": "sumo", "render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, render_mode=None, robots=4, max_cycles=200):
        self.render_mode, self.max_cycles = render_mode, max_cycles
        self.possible_agents = [f"robot_{number}" for number in range(robots)]
        self.action_spaces = {agent: gym.spaces.Discrete(len(MOVES)) for agent in self.possible_agents}
        self.observation_spaces = {agent: gym.spaces.Box(-2, 2, (2,)) for agent in self.possible_agents}
        self.np_random = np.random.default_rng()

    def action_space(self, agent):
        return self.action_spaces[agent]

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.np_random = np.random.default_rng(seed)
        self.space, self.robots, self.steps = pymunk.Space(), {}, 0
        self.space.damping = 0.1
        for number, agent in enumerate(self.possible_agents):
            robot = self.robots[agent] = pymunk.Body()
            bearing = math.tau * (number + self.np_random.uniform(0, 0.4)) / len(self.possible_agents)
            robot.position = pymunk.Vec2d(RING / 2, 0).rotated(bearing) + (SIDE / 2, SIDE / 2)  # noqa: RUF005
            robot.angle, robot.team = self.np_random.uniform(0, math.tau), number % 2
            hull, blade = pymunk.Circle(robot, 16), pymunk.Segment(robot, (20, -16), (20, 16), 3)
            hull.mass, blade.mass = 1, 0.2
            self.space.add(robot, hull, blade)
        self.agents = list(self.possible_agents)
        return {agent: self._middle(agent) for agent in self.agents}, {agent: {} for agent in self.agents}

    def step(self, actions):
        for _ in range(3):
            for agent, robot in self.robots.items():
                thrust, turn = MOVES[actions[agent]]
                robot.angular_velocity = 3 * turn
                robot.apply_force_at_local_point((300 * thrust, 0))
            self.space.step(1 / 30)
        self.steps += 1
        seen = {agent: self._middle(agent) for agent in self.agents}
        teams = {agent: self.robots[agent].team for agent in self.agents}
        out = [agent for agent in self.agents if np.hypot(*seen[agent]) > 1]
        for agent in out:
            robot = self.robots.pop(agent)
            self.space.remove(robot, *robot.shapes)
        won = len({robot.team for robot in self.robots.values()}) < 2
        rewards = {agent: sum(-1.0 if teams[each] == teams[agent] else 1.0 for each in out) for agent in seen}
        terminations = {agent: won or agent in out for agent in seen}
        truncations = dict.fromkeys(seen, self.steps >= self.max_cycles)
        self.agents = [agent for agent in seen if not (terminations[agent] or truncations[agent])]
        return seen, rewards, terminations, truncations, {agent: {} for agent in seen}

    def _middle(self, agent):
        return np.float32(self.robots[agent].world_to_local((SIDE / 2, SIDE / 2)) / RING)

    def render(self):
        if self.render_mode is None:
            return None
        screen = pygame.Surface((SIDE, SIDE))
        pygame.draw.circle(screen, "#303030", (SIDE / 2, SIDE / 2), RING)
        for robot in self.robots.values():
            pygame.draw.circle(screen, COLORS[robot.team], robot.position, 16)
            pygame.draw.line(screen, COLORS[robot.team], *map(robot.local_to_world, [(20, -16), (20, 16)]), 6)
        return pygame.surfarray.array3d(screen).swapaxes(0, 1).copy()

    def scripted_action(self):
        """Each robot charges its nearest enemy."""
        actions = {}
        for agent in self.agents:
            robot = self.robots[agent]
            enemies = [other.position for other in self.robots.values() if other.team != robot.team]
            bearing = min(map(robot.world_to_local, enemies), key=abs).angle
            actions[agent] = MOVES.index((int(abs(bearing) < 0.6), int(bearing > 0.2) - int(bearing < -0.2)))
        return actions

    def get_keys_to_action(self):
        return {("w",): 1, ("a",): 2, ("a", "w"): 3, ("d",): 4, ("d", "w"): 5}


# From here on: the sensors. Their sizes are in the game's own unit, the pixel.

SEEN = ["ally:robot", "enemy:robot"]
SENSORS = {
    "entities": gs.BufferSensor(name="entities", capacity=3, tags=SEEN, range=2 * RING),
    "grid": gs.GridSensor(name="grid", shape=(16, 16), cell_size=20, tags=SEEN),
    "rays": gs.RaySensor(name="rays", tags=SEEN, rays_per_side=4, length=200, radius=6),
}


def bodies(game):
    return gs.from_pymunk(
        game.space, lambda shape: "robot", team=lambda shape: shape.body.team, compound=True
    )


def observer(game, agent):
    """The index of one of the agent's shapes. This raises once the robot is out, which the wrapper allows."""
    return [shape.body for shape in game.space.shapes].index(game.robots[agent])


def parallel_env(sensors=tuple(SENSORS), **keywords):
    """`sensors` are names from SENSORS, or sensors of your own. `keywords` are the game's."""
    chosen = [SENSORS.get(sensor, sensor) if isinstance(sensor, str) else sensor for sensor in sensors]
    return ParallelSensorObservation(
        SumoGame(**keywords),
        chosen,
        bodies=bodies,
        observer=observer,
        forward="+x",
        y_down=True,
        arena=((0, 0), (SIDE, SIDE)),
    )


# For the commands, which call this function themselves: `gym.make` refuses a PettingZoo game.
gym.register("PymunkDuel-v0", parallel_env, max_episode_steps=200)
