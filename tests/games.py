"""Small games that know nothing of sensors, to wrap. A fixture's pickle names Drift, Odometer and `rocks`."""

import itertools

import gymnasium as gym

import gridworld_sensors as gs


class Slides(gym.Env):
    """Shows one list of bodies at each step, and ends on the last."""

    action_space = gym.spaces.Discrete(1)
    observation_space = gym.spaces.Discrete(99)

    def __init__(self, *slides):
        self.slides = slides

    def reset(self, *, seed=None, options=None):
        self.index = 0
        return 0, {}

    def step(self, action):
        self.index += 1
        return self.index, 0.0, self.index == len(self.slides) - 1, False, {"own": 1}

    def bodies(self):
        return self.slides[self.index]


class Drift(gym.Env):
    """A ship among drifting rocks, in screen coordinates. It is destroyed on the sixth step."""

    action_space = gym.spaces.Discrete(1)
    observation_space = gym.spaces.Discrete(7)

    def __init__(self, walls):
        self.walls = walls

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.places, self.steps = self.np_random.uniform(2, 18, (7, 2)), 0
        return 0, {}

    def step(self, action):
        self.places, self.steps = self.places + self.np_random.normal(size=(7, 2)), self.steps + 1
        return self.steps, 0.0, self.steps == 6, False, {}


def rocks(game):
    ship = gs.Agent(tag="ship", position=game.places[0], angle=0.3 * game.steps, velocity=(1, 2))
    others = [gs.Box(tag="rock", position=place, size=(2, 1), angle=place[0]) for place in game.places[1:]]
    return others + [ship] * (game.steps < 6) + game.walls


class Odometer(gs.Sensor):
    """A sensor with a memory."""

    name, spec = "odometer", gs.ObservationSpec.vector(1)

    def reset(self):
        return {"sum": 0.0}

    def update(self, view):
        view.memory["sum"] += view.position[:, 0]

    def write(self, view, out):
        out[:, 0] = view.memory["sum"]


def drift(**settings):
    """Drift, with sensors that stack, remember and frame the arena."""
    import pymunk

    space = pymunk.Space()
    for ends in itertools.pairwise([(0, 0), (20, 0), (20, 20)]):
        space.add(pymunk.Segment(space.static_body, *ends, 0.5))
    sensors = [
        gs.GridSensor(tags=["rock", "wall"], shape=(5, 6), cell_size=3, stack=3),
        gs.RaySensor(tags=["rock", "wall"], stack=2),
        gs.BufferSensor(tags=["rock"], capacity=3),
        gs.RenderSensor(shape=(16, 16), follow=False),
        Odometer(),
    ]
    game = Drift(gs.from_pymunk(space, lambda shape: "wall"))
    conventions = {"y_down": True, "forward": "+x", "colors": {"rock": "red"}}
    return gs.SensorObservation(
        game, sensors, **{"bodies": rocks, "observer": "ship"} | conventions | settings
    )
