"""A task with every kind of control, two teams that interleave, lives, masks, `info` and parameters."""

import numpy as np

import gridworld_sensors as gs

ID = "Tests/Skirmish-v0"


class Skirmish(gs.Task):
    """A shout costs health, and a medic's stance heals. The last team standing wins."""

    actions = {
        "forward": gs.Axis(),
        "side": gs.Axis(),
        "turn": gs.Axis(),
        "shout": gs.Button(),
        "stance": gs.Choice(["rest", "heal", "dare"]),
    }
    parameters = {"wear": 0.02, "health": 1}
    parameter_ranges = {"wear": (0, 1), "health": (1, 9)}
    player = "fighter/0"
    team_terms = ("won",)
    shaping_terms = ("speed",)
    scene = gs.Scene(
        size=(10, 10),
        bodies=[*(gs.Agent(tag="fighter", team=team) for team in (0, 1, 0, 1)), gs.Circle(tag="flag")],
        body_fields={"life": 0.0},
    )
    sensors = (gs.BufferSensor(tags=["fighter", "flag"], capacity=4), gs.VectorSensor(stack=2))

    def reset(self, world, rng):
        world.agents["life"] = world["health"] * rng.uniform(0.3, 1, 4)

    def act(self, world, actions):
        world.agents["life"] += 0.01 * (actions["stance"] == 1) - 0.04 * actions["shout"]
        return actions

    def action_mask(self, world):
        hurt = world.agents["life"] < 0.5
        return {"stance": np.stack([np.ones_like(hurt), hurt, ~hurt], axis=-1)}

    def step(self, world):
        fighters = world.agents
        fighters["life"] -= world["wear"][:, None]
        out = (fighters["life"] <= 0) | ~fighters.alive
        beaten = out.reshape(-1, 2, 2).all(axis=1)  # (worlds, teams)
        reward = {
            "won": np.tile(beaten[:, ::-1], 2),
            "flag": world.touching(fighters, "flag")[..., 0],
            "speed": 0.01 * np.hypot(*fighters.velocity.T).T,
            "time": -0.01,
        }
        info = {"life": fighters["life"], "is_success": reward["won"]}
        return gs.Outcome(reward=reward, terminated=beaten.any(axis=1), finished=out, info=info)

    def script(self, world):
        forward, turn = np.moveaxis(gs.steer(world.offsets(world.agents, "flag")[:, :, 0]), -1, 0)
        return {"forward": forward, "turn": turn, "shout": world.agents.position[..., 0] > 0}


gs.register(ID, Skirmish, max_episode_steps=60)
