"""Searches in a crowd, which go through the forest, against looking at every body."""

import numpy as np
import pytest

import gridworld_sensors as gs


class Crowd(gs.Game):
    """Between searches, bodies move, come, go and change their tags."""

    scene = gs.Scene(
        size=(60, 60),
        bodies=[
            *(gs.Agent(tag="ship", team=team, count=12) for team in range(9)),
            gs.Box(tag="rock", count=40, angle=None),
            gs.Circle(tag="shot", count=30, alive=False),
        ],
    )
    sensors = [gs.VectorSensor()]

    def step(self, world):
        bodies = [body for tag in ("ship", "rock", "shot") for body in world.group(tag)]
        rng = np.random.default_rng(world.steps)
        for ship in world.agents:
            for what in ("enemy:ship", "ally:ship", "rock", "shot"):
                side, _, tag = what.rpartition(":")
                others = [each for each in bodies if each.alive and each.tag == tag and each is not ship]
                others = [each for each in others if not side or (each.team == ship.team) == (side == "ally")]
                gaps = {each: (each.position - ship.position).length() for each in others}
                assert ship.nearest(what) is min(gaps, key=gaps.get, default=None)
                assert list(ship.nearby(what, 9)) == sorted(
                    (b for b in gaps if gaps[b] <= 9), key=lambda b: b.slot
                )
            bodies[rng.integers(148)].position = rng.uniform(-25, 25, 2)
            bodies[rng.integers(108, 148)].retag(rng.choice(["rock", "shot"]))
            if shot := world.emit("shot", source=ship):
                bodies = [*(each for each in bodies if each is not shot), shot]
            if rng.random() < 0.3:
                bodies[rng.integers(108, len(bodies))].remove()


@pytest.mark.parametrize("seed", range(2))
def test_searches_follow_every_change_within_a_hook(seed):
    env = gs.TaskEnv(Crowd, compiled=False)
    env.reset(seed=seed)
    env.step(1)
    assert env.world.stage.notes["planted"][0] > 148
