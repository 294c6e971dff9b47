"""A task script with something of everything that crosses the link."""

import numpy as np

import gridworld_sensors as gs

TAGS = ["wall", "hunter", "prey", "food"]


class Arena(gs.Task):
    """Each team shares a bonus. `state` shows the keywords that a world was given."""

    team_terms = ("together",)

    def __init__(self, hunters=2, bonus=0.5, mortal=True, reach=5):
        bodies = [gs.Agent(tag="hunter", count=hunters), gs.Agent(tag="prey", team=1)]
        self.scene = gs.Scene(size=(8, 8), bodies=[*bodies, gs.Circle(tag="food", count=6)])
        self.bonus, self.mortal = bonus, mortal
        self.sensors = [
            gs.VectorSensor(read=lambda: [hunters, bonus], channels=["hunters", "bonus"], goal=True),
            gs.VectorSensor(name="motion"),
            gs.BufferSensor(capacity=3, tags=["food"]),
            gs.GridSensor(name="floats", shape=(reach, 7), tags=TAGS, encode="tag_index"),
            gs.GridSensor(name="one", shape=(6, 9), tags=["food"], compression="png"),
            gs.GridSensor(name="stack", shape=(7, 4), tags=TAGS, stack=2, compression="png"),
            gs.RenderSensor(name="colour", shape=(8, 12), extent=8, compression="png"),
            gs.RenderSensor(name="grey", shape=(12, 8), extent=8, grayscale=True),
        ]

    def step(self, world):
        reward = {"luck": world.random("luck", world.agents.count), "together": self.bonus}
        return gs.Outcome(reward=reward, terminated=self.mortal & (world.random("end") < 0.15))

    def action_mask(self, world):
        return (world.random("mask", (world.agents.count, 9)) < 0.5) | (np.arange(9) == 0)


gs.register("LinkArena-v0", Arena, max_episode_steps=6)
