"""Walk, tile by tile, to whichever of two targets the goal names."""

import numpy as np

import gridworld_sensors as gs

MOVES = {"idle": (0, 0), "up": (1, 0), "down": (-1, 0), "left": (0, 1), "right": (0, -1)}  # (up, left)
TARGETS = ("circle", "square")
NO_WAY = 2**15 - 1  # as a distance


@gs.per_body
def place(agent: gs.Body) -> gs.Vector:
    return agent.position / ((agent.world.size.x - 1) / 2)


class GridWorld(gs.Game):
    """The target that the goal names gives +1, and the other -1. Either ends the episode.

    A tile is an (x, y), counted from the lower left corner of the walls round the board.
    """

    moves = MOVES
    rewards = ("right", "wrong", "approach", "time")
    shaping_terms = ("approach",)

    def __init__(self, size: int = 7, walls: int = 0) -> None:
        self.size = size = gs.check_count("size", size, low=3, high=32)
        walls = gs.check_count(f"walls, on a board of size {size},", walls, high=size**2 // 3)
        self.parameters, self.parameter_ranges = {"walls": walls}, {"walls": (0, walls)}
        self.scene = gs.Scene(
            size=(size, size),
            bodies=[
                gs.Agent(position=(0, 0), angle=0, radius=0.4, thrust=0, turn_speed=0),
                gs.Circle(tag="circle", radius=0.4, alive=False, color="#009e73"),
                gs.Box(tag="square", kind="trigger", size=0.7, alive=False, color="#e69f00"),
                gs.Box(tag="block", count=walls, alive=False, color="#80848c"),
            ],
            world_fields={
                "goal": np.zeros(2, bool),  # for each of TARGETS
                "open": np.pad(np.ones((size, size), bool), 1),
                "distance": np.full((size + 2, size + 2), NO_WAY, np.int16),  # in moves, to the goal
                "before": 0,  # the agent's distance, before its move
            },
            substeps=1,
        )
        side, tags = max(2 * size - 1, 9), [*TARGETS, "block"]  # the whole board shows from any tile
        self.sensors = [
            gs.RenderSensor(shape=(4 * side, 4 * side), extent=side),
            gs.BufferSensor(capacity=2 + walls, tags=tags, range=1.5 * (size - 1)),
            gs.VectorSensor(name="goal", fields=["goal"], channels=TARGETS, low=0, high=1, goal=True),
            gs.GridSensor(shape=(side, side), tags=["wall", *tags]),
            gs.VectorSensor(read=place, channels=["x", "y"], low=-1, high=1),
        ]
        self.extra_sensors = [
            gs.RaySensor(tags=["wall", *tags], rays_per_side=4, half_angle=np.pi, length=size)
        ]

    def reset(self, world: gs.OneWorld, rng: np.random.Generator) -> None:
        """Draw boards until each target can be reached without crossing the other."""
        while True:
            drawn = rng.choice(self.size**2, 3 + world["walls"], replace=False).tolist()
            start, circle, square, *blocks = [(1 + k // self.size, 1 + k % self.size) for k in drawn]
            taken = ~world["open"]
            for tile in (circle, square, *blocks):
                taken[tile] = True
            ways = gs.walking_distances(taken, circle), gs.walking_distances(taken, square)
            if ways[0][start] < NO_WAY and ways[1][start] < NO_WAY:
                break
        for tag, tile in (("agent", start), ("circle", circle), ("square", square)):
            self.put(world.group(tag)[0], tile)
        for k, tile in enumerate(blocks):
            self.put(world.group("block")[k], tile)
            world["open"][tile] = False
        goal = rng.integers(2)
        world["goal"][goal] = True
        world["distance"] = np.minimum(ways[goal], NO_WAY).astype(int)

    def put(self, body: gs.Body, tile: tuple[int, int]) -> None:
        middle = (self.size + 1) / 2
        body.position, body.alive = (tile[0] - middle, tile[1] - middle), True

    def tile_of(self, body: gs.Body) -> tuple[int, int]:
        middle = (self.size + 1) / 2
        return round(body.position.x + middle), round(body.position.y + middle)

    def act(self, world: gs.OneWorld) -> None:
        agent = world.agents[0]
        x, y = self.tile_of(agent)
        up, left = nearest_move(agent.action["forward"], agent.action["turn"])
        world["before"] = world["distance"][x, y]
        if world["open"][x - left, y + up]:
            agent.position += (-left, up)

    def step(self, world: gs.OneWorld) -> None:
        agent = world.agents[0]
        agent.add_reward("approach", 0.1 * np.sign(world["before"] - world["distance"][self.tile_of(agent)]))
        agent.add_reward("time", -0.01)
        for k, target in enumerate(TARGETS):
            if agent.touched(target):
                if world["goal"][k]:
                    agent.add_reward("right", 1)
                else:
                    agent.add_reward("wrong", -1)
                world.end()

    def action_mask(self, world: gs.OneWorld) -> None:
        agent = world.agents[0]
        x, y = self.tile_of(agent)
        for move, (up, left) in enumerate(MOVES.values()):
            if not world["open"][x - left, y + up]:
                agent.forbid("move", move)

    def script(self, world: gs.OneWorld) -> None:
        """Step to the tile that is nearest to the goal."""
        agent, least = world.agents[0], NO_WAY
        x, y = self.tile_of(agent)
        for up, left in MOVES.values():
            if world["distance"][x - left, y + up] < least:
                least = world["distance"][x - left, y + up]
                agent.action["forward"], agent.action["turn"] = up, left


def nearest_move(up: float, left: float) -> tuple[int, int]:
    """Of the MOVES, the one that a continuous action is nearest to."""
    if max(abs(up), abs(left)) <= 0.5:
        return 0, 0
    if abs(up) >= abs(left):
        return (1 if up > 0 else -1), 0
    return 0, (1 if left > 0 else -1)
