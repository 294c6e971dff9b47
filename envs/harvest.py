"""Pick fruit while it is ripe, before hunger ends the episode. Shows fields, spawn, remove and retag."""

import numpy as np

import gridworld_sensors as gs

RIPE, ROTTEN = 30, 110  # a fruit's age, in steps


@gs.encoder(low=-1, high=1)
def ripeness(seen):
    x, y = np.tanh(seen.position / 10).T
    return {"x": x, "y": y, "ripe": seen.has_tag("ripe"), "age": seen["age"] / ROTTEN}


class Harvest(gs.Task):
    sensors = (
        gs.BufferSensor(tags=["fruit", "ripe"], encode=ripeness),
        gs.VectorSensor(name="belly", fields=["energy"], low=0, high=1),
        gs.VectorSensor(),
    )

    def __init__(self, fruit=12, growth=0.1):
        self.growth = growth  # the chance of a new fruit in each step
        self.scene = gs.Scene(
            bodies=[gs.Agent(), gs.Circle(tag="fruit", count=fruit, alive=False, color="olive")],
            tags=["ripe"],
            body_fields={"age": 0},
            world_fields={"energy": 1.0},
        )

    def reset(self, world, rng):  # one world, and an ordinary Generator
        world.spawn("fruit", 3)
        world.group("fruit")["age"] = rng.integers(RIPE, size=world.group("fruit").count)

    def step(self, world):
        fruit = world.group("fruit")  # ripe ones too: a body stays in the group that it starts in
        picked = world.touching("agent", "fruit").any(axis=1)  # (worlds, fruit)
        ripe = (picked & fruit.has_tag("ripe")).sum(axis=1)
        early = picked.sum(axis=1) - ripe

        fruit["age"] += fruit.alive
        world.retag("fruit", "ripe", where=fruit["age"] == RIPE)
        world.remove("fruit", where=picked | (fruit["age"] >= ROTTEN))
        sprouted = world.spawn("fruit", world.random("growth") < self.growth)
        fruit["age"][sprouted] = 0

        world["energy"] = np.clip(world["energy"] - 0.01 + 0.3 * ripe, 0, 1)
        return gs.Outcome(reward={"ripe": ripe, "early": -0.5 * early}, terminated=world["energy"] == 0)

    def script(self, world):
        fruit, offsets = world.group("fruit"), world.offsets("agent", "fruit")
        ripe = fruit.alive & fruit.has_tag("ripe")
        return gs.steer(gs.swerve(gs.cheapest(offsets, ripe), offsets, fruit.alive & ~ripe, berth=1.6))


gs.register("Harvest-v0", Harvest, max_episode_steps=400)
