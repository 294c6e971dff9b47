"""A crowd shares orchards that grow back only where some apples are left."""

import math

import gridworld_sensors as gs

SPACING = 1.5  # between apples
NEAR = 2.1 * SPACING  # apples within this distance help each other to grow back
CHANCES = (0.0, 0.001, 0.005, 0.025)  # of that in one step, near 0, 1, 2, and 3 or more apples
PATCH = [gs.Vector(x, y) * SPACING for x in range(-2, 3) for y in range(-2, 3) if abs(x) + abs(y) <= 2]
NEIGHBOURS = [sum((other - spot).length() < NEAR for other in PATCH) - 1 for spot in PATCH]
ORCHARDS = [(x, y) for x in (-10, 0, 10) for y in (-6, 6)]
REACH, RELOAD = 5.0, 5  # a beam's length, and the steps from one to the next
DASHES, YELLOW = 3, "#f0e442"  # it is drawn as so many


@gs.per_body
def state(agent: gs.Body) -> tuple:
    right, ahead = agent.velocity.rotated(-agent.angle)
    return math.tanh(right / 4), math.tanh(ahead / 4), agent["reload"] / RELOAD


class Commons(gs.Game):
    """An apple gives +1. An orchard that is picked bare is lost. A beam takes a rival out for a while."""

    actions = {"forward": gs.Axis(), "side": gs.Axis(), "turn": gs.Axis(), "beam": gs.Button(keys="f")}
    parameters = {"regrowth": 1.0, "timeout": 25}
    parameter_ranges = {"regrowth": (0, 40), "timeout": (0, 10_000)}
    rewards = ("apple",)
    info = {"equality": 1.0, "peace": 1.0, "stock": 1.0}
    sensors = (
        gs.RenderSensor(shape=(48, 48), extent=16),
        gs.BufferSensor(capacity=16, tags=["agent", "apple"], range=10),
        gs.GridSensor(shape=(11, 11), cell_size=SPACING, tags=["wall", "agent", "apple"]),
        gs.VectorSensor(read=state, channels=["vx", "vy", "reload"], low=(-1, -1, 0), high=1),
    )
    extra_sensors = (gs.RaySensor(tags=["wall", "agent", "apple"], rays_per_side=6, radius=0.4, length=10),)

    def __init__(self, agents: int = 16) -> None:
        agents = gs.check_count("agents", agents, low=1, high=100)
        apples = [
            gs.Circle(tag="apple", radius=0.25, position=spot + at, color="#009e73", fields={"near": near})
            for at in ORCHARDS
            for spot, near in zip(PATCH, NEIGHBOURS, strict=True)
        ]
        beams = gs.Box(
            tag="beam", kind="decor", size=(0.2, 1.3), count=DASHES * agents, color=YELLOW, alive=False
        )
        self.scene = gs.Scene(
            size=(32, 24),
            bodies=[gs.Agent(count=agents, radius=0.4, thrust=16), *apples, beams],
            body_fields={"near": 0, "eaten": 0.0, "reload": 0, "hit": False},  # `near` counts apples
            substeps=1,  # slow circles need no more
            max_speed=4,
        )

    def step(self, world: gs.OneWorld) -> None:
        for apple in world.group("apple").all():
            if not apple.alive:
                if world.random("growth", apple.index) < world["regrowth"] * CHANCES[min(apple["near"], 3)]:
                    set_apple(world, apple, True)
            elif apple.touched("agent"):
                share = 1 / sum(1 for _ in apple.touching("agent"))
                for agent in apple.touching("agent"):
                    agent.add_reward("apple", share)
                    agent["eaten"] += share
                set_apple(world, apple, False)

        for agent in world.agents:
            agent["reload"] = max(agent["reload"] - 1, 0)
            if agent.action["beam"] and not agent["reload"]:
                fire(world, agent)
        for agent in world.agents:  # only now, so that two who fire at each other both go
            if agent["hit"]:
                agent["hit"] = False
                agent.suspend(world["timeout"])

        fair, peace = equality(world), world.agents.count_alive() / len(world.agents)
        stock = world.group("apple").count_alive() / len(world.group("apple"))
        for agent in world.agents.all():
            agent.info["equality"], agent.info["peace"], agent.info["stock"] = fair, peace, stock

    def score_line(self, world: gs.OneWorld) -> str:
        eaten, left = sum(agent["eaten"] for agent in world.agents.all()), world.group("apple").count_alive()
        return f"eaten {eaten:.0f}   left {left}   equality {equality(world):.2f}"

    def script(self, world: gs.OneWorld) -> None:
        """Pick only apples with plenty of others near, keep clear of the rest, and fire at who is ahead."""
        ripe = [apple.position for apple in world.group("apple") if apple["near"] >= 4]
        for agent in world.agents:
            here = goal = agent.position + 0.25 * agent.velocity  # where it would come to rest
            least = 7.0
            for place in ripe:
                if (place - here).length() < least:
                    goal, least = place, (place - here).length()
            way, apple = (goal - here).normalized(), agent.nearest("apple")
            if apple is not None and apple["near"] < 4 and (here - apple.position).length() < 1.3:
                way = (0.5 * way + (here - apple.position).normalized()).normalized()
            right, ahead = way.rotated(-agent.angle)
            agent.steer(agent.position + way)
            agent.action["forward"], agent.action["side"] = ahead, -right
            if least < 2:
                rival, _ = agent.raycast(length=REACH, ignore="apple")
                agent.action["beam"] = rival is not None and rival.has_tag("agent")


def set_apple(world: gs.OneWorld, apple: gs.Body, there: bool) -> None:
    apple.alive = there
    for other in world.group("apple").all():
        if other is not apple and (other.position - apple.position).length() < NEAR:
            other["near"] += 1 if there else -1


def fire(world: gs.OneWorld, agent: gs.Body) -> None:
    body, distance = agent.raycast(length=REACH, ignore="apple")
    agent["reload"] = RELOAD
    if body is not None and body.has_tag("agent"):
        body["hit"] = True
    for k in range(DASHES):
        dash = world.emit("beam", source=agent, lifetime=0)
        if dash is not None:
            dash.position += gs.Vector(0, max(distance * (k + 0.5) / DASHES, 0.65)).rotated(agent.angle)


def equality(world: gs.OneWorld) -> float:
    """One less the Gini coefficient of what the agents have eaten."""
    eaten = [agent["eaten"] for agent in world.agents.all()]
    gaps = sum([abs(one - other) for one in eaten for other in eaten])
    return 1 - gaps / (2 * len(eaten) * sum(eaten)) if gaps else 1.0
