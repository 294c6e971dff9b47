"""Eat food, and never touch a wasp."""

import numpy as np

import gridworld_sensors as gs


@gs.encoder(low=-1, high=1)
def motion(seen):  # one row per detected body, in the observer's frame
    vx, vy = np.tanh(seen.velocity).T
    return {"food": seen.has_tag("food"), "wasp": seen.has_tag("wasp"), "vx": vx, "vy": vy}


class Forage(gs.Task):
    scene = gs.Scene(bodies=[gs.Agent(), gs.Circle(tag="food", count=12), gs.Circle(tag="wasp", count=3)])
    sensors = (gs.GridSensor(shape=(16, 16), tags=["food", "wasp"], encode=motion), gs.RenderSensor())

    def step(self, world):  # all worlds at once, after physics
        ate = world.touching("agent", "food")  # (worlds, agents, food)
        stung = world.touching("agent", "wasp").any(axis=-1)
        world.respawn("food", where=ate.any(axis=1))
        return gs.Outcome(reward={"food": ate.sum(axis=-1), "sting": -5.0 * stung}, terminated=stung)


gs.register("Forage-v0", Forage, max_episode_steps=500)
