"""Five rivals eat food, leave poison, and freeze each other."""

import numpy as np

import gridworld_sensors as gs

AGENTS = 5
REACH = 10.0  # of a laser whose `laser_length` is 1
FROZEN = 40  # steps
DASHES = (np.arange(8) + 0.5) / 8  # a beam is drawn as dashes, at these shares of its length
SEEN = ["agent", "frozen", "food", "poison"]


def state(view: gs.View) -> np.ndarray:
    velocity = np.tanh(gs.rotated(view.velocity, -view.angle) / 4)
    return np.column_stack([velocity, view["frozen"] / FROZEN, view["firing"]])


class LaserCollector(gs.Task):
    """Food gives +1 and poison -1. A laser freezes the rival that it hits, and slows whoever fires it."""

    actions = {"forward": gs.Axis(), "side": gs.Axis(), "turn": gs.Axis(), "laser": gs.Button(keys="f")}
    parameters = {"laser_length": 1.0, "agent_scale": 1.0}
    parameter_ranges = {"laser_length": (0, 7), "agent_scale": (0.5, 5)}
    scene = gs.Scene(
        size=(32, 32),
        bodies=[
            gs.Agent(count=AGENTS),
            gs.Circle(tag="food", count=25),
            gs.Circle(tag="poison", count=15),
            gs.Circle(tag="frozen", color="#eeeeee", alive=False),  # it only gives the tag its colour
            gs.Box(tag="beam", kind="decor", size=(0.2, 1.3), count=8 * AGENTS, color="#f0e442", alive=False),
        ],
        body_fields={"frozen": 0, "firing": False, "score": 0},  # `frozen` counts the steps until it thaws
    )
    sensors = (
        gs.RenderSensor(),
        gs.BufferSensor(capacity=12, tags=SEEN, range=12),
        gs.GridSensor(shape=(40, 40), cell_size=0.5, tags=["wall", *SEEN]),
        gs.VectorSensor(read=state, channels=["vx", "vy", "frozen", "firing"], low=(-1, -1, 0, 0), high=1),
    )
    extra_sensors = (gs.RaySensor(tags=["wall", *SEEN], rays_per_side=6, radius=0.5),)

    def reset(self, world: gs.World, rng: np.random.Generator) -> None:
        world.agents.scale = world["agent_scale"]

    def act(self, world: gs.World, actions: dict) -> dict:
        free = world.agents["frozen"] == 0
        world.agents["firing"] = firing = actions["laser"] & free
        power = free * np.where(firing, 0.5, 1)
        return {name: actions[name] * power for name in ("forward", "side")} | {
            "turn": actions["turn"] * free
        }

    def step(self, world: gs.World) -> gs.Outcome:
        agents, beams = world.agents, world.group("beam")
        food, poison = (world.touching(agents, tag) for tag in ("food", "poison"))
        world.respawn("food", food.any(axis=1))
        world.respawn("poison", poison.any(axis=1))
        reward = {"food": food.sum(axis=2), "poison": -poison.sum(axis=2)}
        agents["score"] += reward["food"] + reward["poison"]

        laser = world.raycast(agents, length=REACH * world["laser_length"])
        hit = world.tally(agents, laser.slot, agents["firing"] & laser.has_tag("agent")) > 0
        agents["frozen"] = np.where(hit, FROZEN, np.maximum(agents["frozen"] - 1, 0))
        world.retag(agents, "frozen", hit)
        world.retag(agents, "agent", agents["frozen"] == 0)

        along = np.maximum(laser.distance[..., None] * DASHES, 0.65)  # so that none sticks out behind
        ahead = gs.rotated(np.array([0.0, 1.0]), agents.angle)
        dashes = agents.position[:, :, None] + ahead[:, :, None] * along[..., None]
        beams.position = dashes.reshape(len(world), -1, 2)
        beams.angle, beams.alive = agents.angle.repeat(8, axis=1), agents["firing"].repeat(8, axis=1)
        return gs.Outcome(reward=reward)

    def score_line(self, world: gs.World) -> str:
        return "scores  " + "  ".join(map(str, world.agents["score"][0]))

    def script(self, world: gs.World) -> dict:
        """Make for the nearest food, round the nearest poison, and fire at a rival who is straight ahead."""
        agents = world.agents
        drift = 0.15 * gs.rotated(agents.velocity, -agents.angle)
        food, poison = (world.nearest(agents, tag).offset - drift for tag in ("food", "poison"))
        way = gs.swerve(food, poison[:, :, None], np.ones((len(world), 1), bool), berth=1.6)
        right, ahead = np.moveaxis(way / np.maximum(abs(way).max(axis=2, keepdims=True), 1e-9), 2, 0)
        laser = world.raycast(agents, length=REACH * world["laser_length"]).has_tag("agent")
        return {"forward": ahead, "side": -right, "turn": gs.steer(way)[..., 1] * ~laser, "laser": laser}
