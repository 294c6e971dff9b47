"""Touch numbered tiles in ascending order."""

import numpy as np

import gridworld_sensors as gs

YELLOW, PURPLE = (255, 235, 40), (130, 20, 200)  # of the lowest number and the highest


class Sorter(gs.Game):
    """The tile with the lowest number gives +1, and goes. Any other gives -1, and ends the episode."""

    rewards = ("right", "wrong", "approach", "time")
    shaping_terms = ("approach",)

    def __init__(self, tiles: int = 6, fewest: int = 2, highest: int = 20) -> None:
        tiles = gs.check_count("tiles", tiles, low=1, high=50)
        fewest = gs.check_count("fewest", fewest, low=1, high=50)
        self.highest = gs.check_count("highest", highest, low=2, high=200)  # each has a colour of its own
        if not fewest <= tiles <= highest:
            raise ValueError(
                f"fewest={fewest}, tiles={tiles} and highest={highest} must be in ascending order"
            )
        self.parameters = {"tiles": tiles, "fewest": fewest}
        self.parameter_ranges = {"tiles": (1, tiles), "fewest": (1, tiles)}
        places = max(tiles, 8)
        angles, radius = np.arange(places) * 2 * np.pi / places, 0.625 * places
        self.ring = radius * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        size, extent = 2 * radius + 4, 4 * radius + 4  # the extent shows the whole ring from any tile
        self.scene = gs.Scene(
            size=(size, size),
            bodies=[
                gs.Agent(position=(0, 0), color="#eeeeee"),
                gs.Box(tag="tile", kind="trigger", size=1.2, count=tiles, alive=False),
            ],
            body_fields={"number": 0, "distance": 0.0},  # `distance` is from the agent, before this step
            label="number",
        )
        self.reach, side = 1.5 * size, round(extent / 1.5)
        rows = gs.encoder(channels=["number", "x", "y"], low=(0, -1, -1), high=1)(gs.per_body(self.row))
        cells = gs.encoder(channels=["wall", "tile", "number"], low=0, high=1)(gs.per_body(self.cell))
        self.sensors = [
            gs.RenderSensor(shape=(round(2 * extent),) * 2, extent=extent),
            gs.BufferSensor(capacity=tiles, tags=["tile"], range=self.reach, encode=rows),
            gs.GridSensor(shape=(side, side), cell_size=1.5, tags=["wall", "tile"], encode=cells),
            gs.VectorSensor(),
        ]
        self.extra_sensors = [gs.RaySensor(tags=["wall", "tile"], rays_per_side=6, radius=0.5, length=size)]

    def row(self, agent: gs.Body, tile: gs.Body) -> tuple:
        return tile["number"] / self.highest, agent.offset(tile.position) / self.reach

    def cell(self, agent: gs.Body, body: gs.Body) -> tuple:
        return body.has_tag("wall"), body.has_tag("tile"), body["number"] / self.highest

    def reset(self, world: gs.OneWorld, rng: np.random.Generator) -> None:
        numbers = (1 + rng.permutation(self.highest)).tolist()
        places = rng.permutation(self.ring).tolist()
        count = rng.integers(min(world["fewest"], world["tiles"]), world["tiles"], endpoint=True)
        for k, tile in enumerate(world.group("tile").all()):
            tile.position, tile["number"], tile.color = places[k], numbers[k], self.color_of(numbers[k])
            if k < count:
                tile.alive = True

    def color_of(self, number: int) -> list[int]:
        return [a + (b - a) * (number - 1) // (self.highest - 1) for a, b in zip(YELLOW, PURPLE, strict=True)]

    def act(self, world: gs.OneWorld) -> None:
        for tile in world.group("tile").all():
            tile["distance"] = (tile.position - world.agents[0].position).length()

    def step(self, world: gs.OneWorld) -> None:
        agent, due, wrong = world.agents[0], next_tile(world), False
        agent.add_reward("time", -0.01)
        if due is not None:
            agent.add_reward("approach", 0.1 * (due["distance"] - (due.position - agent.position).length()))
        for tile in agent.touching("tile"):
            if tile is due:
                agent.add_reward("right", 1)
                tile.remove()
            else:
                wrong = True
        if wrong:
            agent.add_reward("wrong", -1)
        if wrong or world.group("tile").count_alive() == 0:
            world.end()

    def script(self, world: gs.OneWorld) -> None:
        """Make for the next tile, round the others."""
        agent, due = world.agents[0], next_tile(world)
        if due is not None:
            detour = due.position
            for tile in world.group("tile"):
                if tile is not due:
                    detour += agent.sidestep(due.position, tile.position, 1.8)
            agent.steer(detour)


def next_tile(world: gs.OneWorld) -> gs.Body | None:
    """The one with the lowest number."""
    lowest = None
    for tile in world.group("tile"):
        if lowest is None or tile["number"] < lowest["number"]:
            lowest = tile
    return lowest
