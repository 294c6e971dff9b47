"""A plain pygame game of sprites that knows nothing of sensors, and the few lines that give it some.

Walk a miner to the gems, round the pillars, and keep away from the bats.

    gridworld-sensors play envs/pygame_game.py
    gridworld-sensors train envs/pygame_game.py
"""

import gymnasium as gym
import numpy as np
import pygame

import gridworld_sensors as gs

WIDTH, HEIGHT, SPEED = 480, 360, 8
COLORS = {"miner": "skyblue", "rock": "dimgray", "gem": "mediumseagreen", "bat": "orchid"}
MOVES = [(0, 0), (0, -1), (0, 1), (-1, 0), (1, 0)]
BORDERS = [(0, 0, WIDTH, 12), (0, HEIGHT - 12, WIDTH, 12), (0, 0, 12, HEIGHT), (WIDTH - 12, 0, 12, HEIGHT)]
PILLARS = [(90, 70, 40, 110), (300, 60, 110, 30), (200, 250, 120, 35)]


class Thing(pygame.sprite.Sprite):
    def __init__(self, kind, rect, radius=None):
        super().__init__()
        self.rect, self.velocity = pygame.Rect(rect), pygame.Vector2()
        self.image = pygame.Surface(self.rect.size, pygame.SRCALPHA)
        if radius is None:
            self.image.fill(COLORS[kind])
        else:
            self.radius = radius
            pygame.draw.circle(self.image, COLORS[kind], (radius, radius), radius)

    def update(self, rocks, bounce=True):
        for axis in (0, 1):
            self.rect[axis] += int(self.velocity[axis])
            if pygame.sprite.spritecollideany(self, rocks):
                self.rect[axis] -= int(self.velocity[axis])
                self.velocity[axis] *= -1 if bounce else 0


class CaveGame(gym.Env):
    """The observation is the miner's place on the screen. A gem is worth 1, and a bat ends the game."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 15}

    def __init__(self, render_mode=None, gems=10, bats=3):
        self.render_mode, self.counts = render_mode, (gems, bats)
        self.action_space = gym.spaces.Discrete(len(MOVES))
        self.observation_space = gym.spaces.Box(0, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.miner = Thing("miner", (WIDTH // 2, HEIGHT // 2, 21, 21))
        self.rocks = pygame.sprite.Group(Thing("rock", rect) for rect in BORDERS + PILLARS)
        self.gems = pygame.sprite.Group(self._placed("gem", 13) for _ in range(self.counts[0]))
        self.bats = pygame.sprite.Group(self._placed("bat", 20, radius=10) for _ in range(self.counts[1]))
        for bat in self.bats:
            bat.velocity.update(*self.np_random.choice([-3, -2, 2, 3], 2).tolist())
        return self._place(), {}

    def _placed(self, kind, side, radius=None):
        """A new thing, clear of the rocks and well away from the miner."""
        taken = [rock.rect for rock in self.rocks] + [self.miner.rect.inflate(100, 100)]
        while True:
            rect = pygame.Rect(self.np_random.integers((WIDTH - side, HEIGHT - side)).tolist(), (side, side))
            if rect.collidelist(taken) < 0:
                return Thing(kind, rect, radius)

    def step(self, action):
        self.miner.velocity = pygame.Vector2(MOVES[action]) * SPEED
        self.miner.update(self.rocks, bounce=False)
        self.bats.update(self.rocks)
        found = pygame.sprite.spritecollide(self.miner, self.gems, dokill=True)
        self.gems.add(self._placed("gem", 13) for _ in found)
        bitten = pygame.sprite.spritecollideany(self.miner, self.bats) is not None
        return self._place(), float(len(found) - bitten), bitten, False, {}

    def _place(self):
        return np.float32([self.miner.rect.centerx / WIDTH, self.miner.rect.centery / HEIGHT])

    def render(self):
        if self.render_mode is None:
            return None
        screen = pygame.Surface((WIDTH, HEIGHT))
        screen.fill("#181818")
        pygame.sprite.Group(self.rocks, self.gems, self.bats, self.miner).draw(screen)
        return pygame.surfarray.array3d(screen).swapaxes(0, 1).copy()

    def scripted_action(self):
        """Take the safe move that ends nearest to a gem. `train` compares against this."""
        dangers = [rock.rect for rock in self.rocks] + [bat.rect.inflate(24, 24) for bat in self.bats]

        def cost(action):
            rect = self.miner.rect.move(pygame.Vector2(MOVES[action]) * SPEED)
            gaps = (pygame.Vector2(rect.center).distance_to(gem.rect.center) for gem in self.gems)
            return len(rect.collidelistall(dangers)), min(gaps, default=0)

        return min(range(len(MOVES)), key=cost)

    def get_keys_to_action(self):
        return {("w",): 1, ("s",): 2, ("a",): 3, ("d",): 4}


# From here on: the sensors. Their sizes are in the game's own unit, the pixel.

SEEN = ["rock", "gem", "bat"]
SENSORS = {
    "camera": gs.RenderSensor(name="camera", shape=(48, 48), extent=240),
    "entities": gs.BufferSensor(name="entities", capacity=6, tags=["gem", "bat"], range=200),
    "grid": gs.GridSensor(name="grid", shape=(16, 16), cell_size=15, tags=SEEN),
    "rays": gs.RaySensor(name="rays", tags=SEEN, rays_per_side=7, half_angle=2.93, length=200, radius=6),
}


def bodies(game):
    groups = {"miner": game.miner, "gem": game.gems, "bat": game.bats}
    return gs.from_sprites(groups, velocity=lambda sprite: sprite.velocity)


def rocks(game):
    return gs.from_sprites({"rock": game.rocks})


def make(sensors=tuple(SENSORS), **keywords):
    """`sensors` are names from SENSORS, or sensors of your own. `keywords` are the game's."""
    chosen = [SENSORS.get(sensor, sensor) if isinstance(sensor, str) else sensor for sensor in sensors]
    return gs.SensorObservation(
        CaveGame(**keywords),
        chosen,
        bodies=bodies,
        static=rocks,
        observer="miner",
        y_down=True,
        arena=((0, 0), (WIDTH, HEIGHT)),
        colors=COLORS,
    )


gym.register("PygameGame-v0", make, max_episode_steps=300)
