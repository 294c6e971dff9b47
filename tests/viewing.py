"""A small task with awkward sensors, and a viewer that tests can poke."""

import gymnasium as gym
import numpy as np
import pygame
from pettingzoo import ParallelEnv

import gridworld_sensors as gs
from gridworld_sensors.adapters.env import TaskEnv
from gridworld_sensors.adapters.pettingzoo import ParallelSensorObservation
from gridworld_sensors.drawing.scoreboard import pixels_of
from gridworld_sensors.viewer.app import App
from gridworld_sensors.viewer.canvas import Canvas
from gridworld_sensors.viewer.sessions import open_session

TAG = "GridworldSensors/Tag-v0"
ODD_TAGS = ["食べ物", "яд", "a tag that goes on and on " * 4, "two\nlines"]


class Waves(gs.Sensor):
    """A user's sensor, of any spec."""

    def __init__(self, name, spec):
        self.name, self.spec = name, spec

    def write(self, view, out):
        out[:] = np.sin(np.arange(out.size)).reshape(out.shape) * 10.0 ** (np.arange(out.shape[-1]) % 13 - 3)


class Odd(gs.Task):
    scene = gs.Scene(size=(30, 12), bodies=[gs.Agent(), *(gs.Circle(tag=tag, count=5) for tag in ODD_TAGS)])
    sensors = (
        gs.GridSensor(name="сетка " * 20, tags=ODD_TAGS, shape=(9, 15), cell_size=(1, 0.6), stack=2),
        gs.BufferSensor(tags=ODD_TAGS, capacity=300),
        gs.RaySensor(tags=ODD_TAGS, rays_per_side=40, stack=2),
        gs.RenderSensor(grayscale=True, stack=4, shape=(24, 40), follow=False),
        Waves("long", gs.ObservationSpec.vector(500)),
        Waves("deep", gs.ObservationSpec.visual(shape=(6, 6, 300))),
        Waves("broad", gs.ObservationSpec.variable_length(capacity=3, row_size=200)),
        Waves("four axes", gs.ObservationSpec((2, 3, 4, 5))),
    )

    def step(self, world):
        return gs.Outcome(reward={f"{tag} {n}": -12345.678 * n for tag in ODD_TAGS for n in range(8)})


class Still(gs.Task):
    """Slots: the agent, food, poison, and a box."""

    scene = gs.Scene(
        size=(20, 20),
        bodies=[
            gs.Agent(position=(1, -1), angle=np.pi / 2),  # facing -x
            gs.Circle(tag="food", position=(-3.5, 1.5), radius=0.3),
            gs.Circle(tag="poison", position=(1, -8)),
            gs.Box(tag="crate", position=(7, 7), size=(4, 1), angle=0.0),
        ],
    )
    sensors = (
        gs.GridSensor(tags=["food", "poison"], shape=(12, 16), offset=(1, 2), stack=2),
        gs.BufferSensor(tags=["food", "poison"], capacity=4),
        gs.RaySensor(tags=["poison"], rays_per_side=1, half_angle=np.pi / 2),
        gs.RenderSensor(),
    )

    def step(self, world):
        return gs.Outcome(reward={"time": -0.25, "luck": 1.0})


class Poked(App):
    """The viewer without its window: events go straight in, and each is followed by a frame."""

    patience = np.inf

    def __init__(self, env, policy=None, size=(1280, 720), seed=0, keys=None):
        pygame.display.init()
        super().__init__(
            open_session(TaskEnv(env) if isinstance(env, type) else env, policy, seed, keys), size
        )
        self.draw()

    def send(self, kind, **details):
        self.handle(pygame.Event(kind, details))
        self.draw()

    def hold(self, *names, mod=0):
        for name in names:
            self.send(pygame.KEYDOWN, key=pygame.key.key_code(name), unicode=name * (len(name) == 1), mod=mod)

    def release(self, *names):
        for name in names:
            self.send(pygame.KEYUP, key=pygame.key.key_code(name))

    def tap(self, *names, mod=0):
        for name in names:
            self.hold(name, mod=mod)
            self.release(name)

    def hover(self, pixel):
        self.send(pygame.MOUSEMOTION, pos=tuple(map(int, pixel)))
        return self.screen.canvas.focus

    def click(self, pixel):
        self.send(pygame.MOUSEBUTTONDOWN, pos=tuple(map(int, pixel)), button=1)

    def wheel(self, right=0, up=0):
        self.send(pygame.MOUSEWHEEL, x=right, y=up)

    def at(self, x, y):
        return tuple(map(round, self.screen.world.viewport.pixels(np.array(complex(x, y)))))

    def pixels(self):
        return pixels_of(self.screen.surface)

    def panel(self, name):
        return next((panel, rect) for panel, rect in self.screen.places if panel.name == name)

    def values(self, name):
        return next(reading.values for reading in self.session.readings if reading.name == name)

    def written(self):
        """Each text of a fresh frame, with the area that it took and the one that it was given."""
        found, canvas = [], self.screen.canvas

        def text(words, rect, *others, **keywords):
            found.append((words, Canvas.text(canvas, words, rect, *others, **keywords), rect.copy()))
            return found[-1][1].copy()

        canvas.text = text
        self.draw()
        del canvas.text
        return found

    def words(self):
        return [words for words, _, _ in self.written()]

    def place_of(self, wanted, panel):
        return next(
            r for words, r, _ in self.written() if words == wanted and self.panel(panel)[1].contains(r)
        )


class Relay(ParallelEnv):
    """Somebody's PettingZoo game. The first runner leaves after two steps, and the second joins after one."""

    metadata = {"render_modes": ["rgb_array"]}
    possible_agents = ("judge", "runner_0", "runner_1")

    def __init__(self, render_mode=None):
        self.render_mode, self.log = render_mode, []

    def observation_space(self, agent):
        return gym.spaces.Box(0, 9, (1,))

    def action_space(self, agent):
        return gym.spaces.MultiBinary(2) if agent == "judge" else gym.spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, self.steps = ["judge", "runner_0"], 0
        return self._to_all(np.zeros(1, np.float32)), self._to_all({})

    def step(self, actions):
        assert list(actions) == self.agents
        self.log.append({agent: np.asarray(action).tolist() for agent, action in actions.items()})
        self.steps += 1
        self.agents += ["runner_1"] * (self.steps == 1)
        ended = {agent: agent == {2: "runner_0", 4: "runner_1"}.get(self.steps) for agent in self.agents}
        seen, rewards, no, infos = map(self._to_all, (np.full(1, self.steps, np.float32), 1.0, False, {}))
        self.agents = [agent for agent in self.agents if not ended[agent]]
        return seen, rewards, ended, no, infos

    def render(self):
        return np.full((40, 60, 3), (0, 200, 0), np.uint8)

    def _to_all(self, value):
        return dict.fromkeys(self.agents, value)


def sensed_relay(render_mode=None):
    def bodies(game):
        return [
            gs.Circle(tag=name, position=(10 + 20 * k, 20), radius=5)
            for k, name in enumerate(game.possible_agents)
        ]

    return ParallelSensorObservation(Relay(render_mode), [gs.RaySensor(tags=["judge"])], bodies=bodies)


class Log(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.actions, self.results = [], []

    def step(self, action):
        self.actions.append(action)
        self.results.append(self.env.step(action))
        return self.results[-1]


def action_for(app, *keys):
    app.hold(*keys)
    app.tap("n", mod=pygame.KMOD_CTRL)
    app.release(*keys)
    return app.session.env.actions[-1]
