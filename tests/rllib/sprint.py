"""A task that PPO learns in seconds. As a task script, it reaches the runners only if its code is sent."""

import numpy as np

import gridworld_sensors as gs


@gs.encoder(low=-1, high=1)
def place(seen):
    return {"x": np.tanh(seen.position[:, 0]), "y": np.tanh(seen.position[:, 1])}


class Sprint(gs.Task):
    scene = gs.Scene(bodies=[gs.Agent(position=(0, 0), angle=0), gs.Circle(tag="flag", position=(0, 5))])
    sensors = (gs.BufferSensor(capacity=1, tags=["flag"], encode=place), gs.VectorSensor())

    def step(self, world):
        return gs.Outcome(reward=world.agents.velocity[..., 1] * world.scene.dt)


gs.register("Sprint-v0", Sprint, max_episode_steps=10)
