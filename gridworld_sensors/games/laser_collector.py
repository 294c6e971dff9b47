"""Five rivals eat food, leave poison, and freeze each other."""

import math

import numpy as np

import gridworld_sensors as gs

AGENTS = 5
REACH = 10.0  # of a laser whose `laser_length` is 1
FROZEN = 40  # steps
DASHES = 8  # that a beam is drawn as
YELLOW = "#f0e442"
SEEN = ["agent", "frozen", "food", "poison"]


@gs.per_body
def state(agent: gs.Body) -> tuple:
    right, ahead = agent.velocity.rotated(-agent.angle)
    return math.tanh(right / 4), math.tanh(ahead / 4), agent["frozen"] / FROZEN, agent["firing"]


class LaserCollector(gs.Game):
    """Food gives +1 and poison -1. A laser freezes the rival that it hits, and slows whoever fires it."""

    actions = {"forward": gs.Axis(), "side": gs.Axis(), "turn": gs.Axis(), "laser": gs.Button(keys="f")}
    parameters = {"laser_length": 1.0, "agent_scale": 1.0}
    parameter_ranges = {"laser_length": (0, 7), "agent_scale": (0.5, 5)}
    rewards = ("food", "poison")
    scene = gs.Scene(
        size=(32, 32),
        bodies=[
            gs.Agent(count=AGENTS),
            gs.Circle(tag="food", count=25),
            gs.Circle(tag="poison", count=15),
            gs.Circle(tag="frozen", color="#eeeeee", alive=False),  # it only gives the tag its colour
            gs.Box(
                tag="beam", kind="decor", size=(0.2, 1.3), count=DASHES * AGENTS, color="#f0e442", alive=False
            ),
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

    def reset(self, world: gs.OneWorld, rng: np.random.Generator) -> None:
        for agent in world.agents:
            agent.scale = world["agent_scale"]

    def act(self, world: gs.OneWorld) -> None:
        for agent in world.agents:
            agent["firing"] = agent.action["laser"] and not agent["frozen"]
            if agent["frozen"]:
                agent.action["forward"] = agent.action["side"] = agent.action["turn"] = 0
            elif agent["firing"]:
                agent.action["forward"] *= 0.5
                agent.action["side"] *= 0.5

    def step(self, world: gs.OneWorld) -> None:
        for tag, worth in (("food", 1), ("poison", -1)):
            for agent in world.agents:
                for body in agent.touching(tag):
                    agent.add_reward(tag, worth)
                    agent["score"] += worth
                    body.remove()
            for body in world.group(tag).all():
                if not body.alive and body.touched(world.agents):
                    body.respawn()

        for agent in world.agents:
            agent["frozen"] = max(agent["frozen"] - 1, 0)
        for dash in world.group("beam"):
            dash.remove()
        for agent in world.agents:
            if agent["firing"]:
                hit, distance = agent.raycast(length=REACH * world["laser_length"])
                draw_beam(world, agent, distance)
                if hit is not None and hit.has_tag("agent"):
                    hit["frozen"] = FROZEN
        for agent in world.agents:
            agent.retag("frozen" if agent["frozen"] else "agent")

    def score_line(self, world: gs.OneWorld) -> str:
        return "scores  " + "  ".join(str(agent["score"]) for agent in world.agents)

    def script(self, world: gs.OneWorld) -> None:
        """Make for the nearest food, round the nearest poison, and fire at a rival who is straight ahead."""
        for agent in world.agents:
            food, poison, drift = agent.nearest("food"), agent.nearest("poison"), 0.15 * agent.velocity
            if food is not None:
                goal = food.position - drift
                if poison is not None:
                    goal += agent.sidestep(goal, poison.position - drift, 1.6)
                agent.steer(goal)
                right, ahead = agent.offset(goal)  # it can also move sideways, so it need not wait to turn
                most = max(abs(right), abs(ahead), 1e-9)
                agent.action["forward"], agent.action["side"] = ahead / most, -right / most
            body, _ = agent.raycast(length=REACH * world["laser_length"])
            if body is not None and body.has_tag("agent"):
                agent.action["laser"], agent.action["turn"] = True, 0


def draw_beam(world: gs.OneWorld, agent: gs.Body, length: float) -> None:
    """Lay an agent's dashes along its laser."""
    ahead = gs.Vector(0, 1).rotated(agent.angle)
    for k in range(DASHES):
        dash = world.group("beam")[DASHES * agent.index + k]
        along = max(length * (k + 0.5) / DASHES, 0.65)  # so that none sticks out behind
        dash.position, dash.angle, dash.alive = agent.position + along * ahead, agent.angle, True
