"""A Pymunk game that knows nothing of sensors, and the few lines that give it some.

Steer a ship to the coins and round the mines. Like most pygame games it counts in pixels, y points down,
and the ship's nose is its +x.

    gridworld-sensors play envs/pymunk_game.py
    gridworld-sensors train envs/pymunk_game.py
"""

import itertools
import math

import gymnasium as gym
import numpy as np
import pygame
import pymunk

import gridworld_sensors as gs

WIDTH, HEIGHT = 480, 360
WALL, SHIP, COIN, MINE = range(4)  # collision types
COLORS = {WALL: "dimgray", SHIP: "skyblue", COIN: "gold", MINE: "orangered"}
REWARDS = {COIN: 1.0, MINE: -1.0}
MOVES = [(0, 0), (1, 0), (0, -1), (1, -1), (0, 1), (1, 1)]  # thrust, and turn to the right


class CoinGame(gym.Env):
    """The observation is the ship's velocity in its own frame, over its top speed."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, render_mode=None, coins=12, mines=5):
        self.render_mode, self.counts = render_mode, {COIN: coins, MINE: mines}
        self.action_space = gym.spaces.Discrete(len(MOVES))
        self.observation_space = gym.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.space = pymunk.Space()
        self.space.damping = 0.02
        for start, end in itertools.pairwise([(0, 0), (WIDTH, 0), (WIDTH, HEIGHT), (0, HEIGHT), (0, 0)]):
            self.space.add(pymunk.Segment(self.space.static_body, start, end, 8))
        self.ship = pymunk.Body(1, math.inf)
        self.ship.position, self.ship.angle = (WIDTH / 2, HEIGHT / 2), self.np_random.uniform(0, math.tau)
        self.hull = pymunk.Poly(self.ship, [(14, 0), (-9, 9), (-9, -9)])
        self.hull.collision_type = SHIP
        self.space.add(self.ship, self.hull)
        for kind, count in self.counts.items():
            for _ in range(count):
                self._scatter(kind)
        return self._velocity(), {}

    def _scatter(self, kind):
        place = self.ship.position
        while abs(place - self.ship.position) < 50:
            place = pymunk.Vec2d(*self.np_random.uniform(30, (WIDTH - 30, HEIGHT - 30)))
        item = pymunk.Circle(self.space.static_body, 8, place)
        item.collision_type, item.sensor = kind, True
        self.space.add(item)

    def step(self, action):
        thrust, turn = MOVES[action]
        reward = 0.0
        for _ in range(3):
            self.ship.angular_velocity = 4 * turn
            self.ship.apply_force_at_local_point((500 * thrust, 0))
            self.space.step(1 / 30)
            for item in [hit.shape for hit in self.space.shape_query(self.hull)]:
                if item.collision_type in REWARDS:
                    reward += REWARDS[item.collision_type]
                    self.space.remove(item)
                    self._scatter(item.collision_type)
        return self._velocity(), reward, False, False, {}

    def _velocity(self):
        return np.clip(np.float32(self.ship.velocity.rotated(-self.ship.angle) / 140), -1, 1)

    def render(self):
        if self.render_mode is None:
            return None
        screen = pygame.Surface((WIDTH, HEIGHT))
        screen.fill("#181818")
        for shape in self.space.shapes:
            color = COLORS[shape.collision_type]
            if isinstance(shape, pymunk.Segment):
                pygame.draw.line(screen, color, shape.a, shape.b, 16)
            elif isinstance(shape, pymunk.Circle):
                pygame.draw.circle(screen, color, shape.offset, shape.radius)
            else:
                pygame.draw.polygon(screen, color, list(map(self.ship.local_to_world, shape.get_vertices())))
        return pygame.surfarray.array3d(screen).swapaxes(0, 1).copy()

    def scripted_action(self):
        """Head for the nearest coin. `train` compares against this."""
        coins = [self.ship.world_to_local(s.offset) for s in self.space.shapes if s.collision_type == COIN]
        bearing = min(coins, key=abs).angle if coins else 0.0
        return MOVES.index((int(abs(bearing) < 0.6), int(bearing > 0.2) - int(bearing < -0.2)))

    def get_keys_to_action(self):
        return {("w",): 1, ("a",): 2, ("a", "w"): 3, ("d",): 4, ("d", "w"): 5}


# From here on: the sensors. Their sizes are in the game's own unit, the pixel.

TAGS = {WALL: "wall", SHIP: "ship", COIN: "coin", MINE: "mine"}
SEEN = ["wall", "coin", "mine"]
SENSORS = {
    "camera": gs.RenderSensor(name="camera", shape=(48, 48), extent=240),
    "entities": gs.BufferSensor(name="entities", capacity=6, tags=["coin", "mine"], range=200),
    "grid": gs.GridSensor(name="grid", shape=(16, 16), cell_size=15, tags=SEEN),
    "rays": gs.RaySensor(name="rays", tags=SEEN, rays_per_side=4, length=200, radius=6),
}


def bodies(game):
    return gs.from_pymunk(game.space, tag=lambda shape: TAGS[shape.collision_type])


def make(sensors=tuple(SENSORS), **keywords):
    """`sensors` are names from SENSORS, or sensors of your own. `keywords` are the game's."""
    chosen = [SENSORS.get(sensor, sensor) if isinstance(sensor, str) else sensor for sensor in sensors]
    return gs.SensorObservation(
        CoinGame(**keywords),
        chosen,
        bodies=bodies,
        observer="ship",
        forward="+x",
        y_down=True,
        arena=((0, 0), (WIDTH, HEIGHT)),
        colors={TAGS[kind]: color for kind, color in COLORS.items()},
    )


gym.register("PymunkGame-v0", make, max_episode_steps=300)
