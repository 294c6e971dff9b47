"""A Game, compiled and not, beside a Task with the same rules."""

import copy
import pickle
import subprocess
import sys
import textwrap

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test
from worlds import assert_same

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env


@gs.per_body
def health(agent):
    return agent["health"] / 3, agent.position / 20


@gs.encoder(low=-30, high=30, channels=["x", "y", "foe"])
@gs.per_body
def sighting(agent, body):
    return agent.offset(body.position), body.team != agent.team


@gs.encoder(low=-30, high=30, channels=["x", "y", "foe"])
def sightings(seen):
    return np.column_stack([seen.position, seen.has_tag("enemy:ship")])


class Declared:
    actions = {"forward": gs.Axis(), "turn": gs.Axis(), "fire": gs.Button()}
    parameters = {"shot_speed": 15.0}
    player, team_terms, shaping_terms = "ship/0", ["losses"], ["closer"]
    scene = gs.Scene(
        size=(12, 12),
        max_speed=20,
        body_fields={"health": 3},
        bodies=[
            *(gs.Agent(tag="ship", team=team, count=2) for team in (0, 1)),
            gs.Circle(tag="shot", radius=0.1, count=6, alive=False),
        ],
    )


class Duel(Declared, gs.Game):
    rewards, info = ["hit", "losses", "closer"], {"health": 0, "is_success": False}
    sensors = [gs.BufferSensor(tags=["ship"], encode=sighting), gs.VectorSensor(read=health, size=3)]

    def reset(self, world, rng):
        world.agents[3]["health"] = rng.integers(1, 3)

    def act(self, world):
        for ship in world.agents:
            if ship.action["fire"]:
                world.emit("shot", source=ship, speed=world["shot_speed"], lifetime=20)

    def step(self, world):
        for ship in world.agents:
            ship.add_reward("closer", world.random("noise", ship.slot))
            if ship.touched("enemy:shot"):
                ship["health"] -= 1
                ship.add_reward("hit", -1)
            ship.info["health"] = ship["health"]
        for shot in world.group("shot"):
            if shot.touched(("enemy:ship", "wall")):
                shot.remove()
        losses = sum([world.agents[k]["health"] <= 0 for k in range(4)])
        for ship in world.agents:
            ship.add_reward("losses", losses)
            if ship["health"] <= 0:
                ship.finish()
        if losses == 2:
            world.end()

    def action_mask(self, world):
        for ship in world.agents:
            if ship["health"] < 3:
                ship.forbid("fire")
                ship.forbid("forward", -1)

    def script(self, world):
        for ship in world.agents:
            foe = ship.nearest("enemy:ship")
            if foe is not None:
                ship.steer(foe.position)
                ship.action["fire"] = ship.raycast(ignore="shot").body is foe


class Oracle(Declared, gs.Task):
    sensors = [
        gs.BufferSensor(tags=["ship"], encode=sightings),
        gs.VectorSensor(read=lambda view: np.column_stack([view["health"] / 3, view.position / 20]), size=3),
    ]

    def reset(self, world, rng):
        world["health"][0, 3] = rng.integers(1, 3)

    def act(self, world, actions):
        world.emit("shot", source="ship", where=actions["fire"], speed=world["shot_speed"], lifetime=20)
        return actions

    def step(self, world):
        ships, hit = world.agents, world.touched("ship", "enemy:shot")
        world.remove("shot", world.touched("shot", ["enemy:ship", "wall"]))
        ships["health"] -= hit
        losses = (ships["health"] <= 0).sum(axis=1)
        playing = ships.alive.reshape(-1, 2, 2).any(axis=2).repeat(2, axis=1)
        reward = {"hit": 0.0 - hit, "losses": losses[:, None] * playing, "closer": world.random("noise", 4)}
        info = {"health": ships["health"] * ships.alive * (world.steps[:, None] > 0), "is_success": False}
        return gs.Outcome(reward=reward, finished=ships["health"] <= 0, terminated=losses == 2, info=info)

    def action_mask(self, world):
        well = (world.agents["health"] == 3) | ~world.agents.alive
        return {
            "fire": np.stack([well | True, well], -1),
            "forward": np.stack([well | True] * 2 + [well], -1),
        }

    def script(self, world):
        foe = world.nearest("ship", "enemy:ship")
        forward, turn = np.moveaxis(gs.steer(foe.offset), -1, 0)
        fire = foe.found & (world.raycast("ship", ignore="shot").slot == foe.slot)
        return {"forward": forward, "turn": turn, "fire": fire}


gs.register("Tests/Duel-v0", Duel, max_episode_steps=25)
gs.register("Tests/DuelOracle-v0", Oracle, max_episode_steps=25)
pytestmark = pytest.mark.filterwarnings("error:.*runs as Python")


def assert_close(ours, theirs):
    if isinstance(ours, dict | tuple):
        assert len(ours) == len(theirs)
        for key in ours if isinstance(ours, dict) else range(len(ours)):
            assert_close(ours[key], theirs[key])
    elif ours is not None and ours.dtype == object:
        assert_close(tuple(ours), tuple(theirs))
    elif ours is not None:
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    "keywords",
    [
        {"shaping": 0.5},
        {"team": True, "threads": 2, "shot_speed": gs.Uniform(5, 20)},
        {"team": True, "frameskip": 3, "autoreset_mode": "SameStep", "policies": {"ship/1": "random"}},
    ],
)
def test_a_game_plays_as_a_task_with_its_rules_does(compiled, keywords):
    game = gym.make_vec("Tests/Duel-v0", 5, compiled=compiled, **keywords)
    task = gym.make_vec("Tests/DuelOracle-v0", 5, **keywords)
    assert_close(game.reset(seed=0), task.reset(seed=0))
    hits = 0
    for _ in range(60):
        actions = task.scripted_action()
        np.testing.assert_array_equal(game.scripted_action(), actions)
        result = game.step(actions)
        assert_close(result, task.step(actions))
        hits += np.count_nonzero(result[4]["reward/hit"])
    assert hits > 5


def test_every_librarys_checker_takes_a_game():
    gs.check_task(Duel)
    check_env(gym.make("Tests/Duel-v0").unwrapped, skip_render_check=True)
    with pytest.warns(UserWarning, match="unknown option"):
        parallel_api_test(parallel_env("Tests/Duel-v0"), 60)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_exactly(duplicate):
    env = gym.make("Tests/Duel-v0")
    env.reset(seed=1)
    for _ in range(20):
        twin, action = duplicate(env), env.unwrapped.scripted_action()
        assert_same(twin.step(action), env.step(action))


def test_check_task_compares_compiled_hooks_with_pythons():
    class Wraps(Duel):
        def step(self, world):
            world.agents[0].add_reward("hit", world.agents[0]["health"] ** 50 % 7)

    with pytest.raises(ValueError, match="between the compiled game and the same game with compiled=False"):
        gs.check_task(Wraps)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rewards": "hit"}, "`rewards` must be a list"),
        ({"team_terms": ["loses"]}, "Did you mean 'losses'"),
        ({"info": {"name": "Ann"}}, "'name' must start as a number"),
        ({"info": {"episode": 0}}, "'episode' needs another name"),
        ({"actions": {"turn": gs.Choice(["no", "yes"])}}, "'turn' drives the body"),
        ({"actions": {"fire": gs.Button(), "forward": gs.Axis()}}, "`script` set 'turn'"),
        ({"step": lambda self, world: gs.Outcome(reward=1.0)}, "hooks return nothing"),
        ({"reset": lambda self, world, rng: setattr(self, "level", 2)}, "`self.level` cannot change"),
        ({"step": lambda self, world: setattr(world.agents[0], "scale", 2)}, "only a game's `reset`"),
    ],
)
def test_a_mistaken_game_is_refused_by_name(changes, message):
    def play():
        env = gs.TaskEnv(type("Wrong", (Duel,), changes), compiled=False)
        env.reset(seed=0)
        env.step(env.action_space.sample())

    with pytest.raises((TypeError, ValueError, AttributeError), match=message):
        play()


def test_a_setting_is_fixed_when_its_game_is_made():
    class Paid(Duel):
        wage = 1.0

        def step(self, world):
            world.agents[0].add_reward("hit", self.wage)

    envs = [gs.TaskEnv(Paid, compiled=compiled) for compiled in (True, False)]
    Paid.wage = 2.0
    envs.append(gs.TaskEnv(Paid))
    assert [env.reset(seed=0) and env.step([0, 0, 0])[1] for env in envs] == [1, 1, 2]


def test_an_edit_in_any_file_takes_effect_and_a_spawned_worker_plays_a_scripts_game(tmp_path):
    (tmp_path / "main.py").write_text(
        textwrap.dedent("""
        import gymnasium as gym, gridworld_sensors as gs, other

        class Paid(gs.Game):
            scene, sensors, rewards = gs.Scene(bodies=[gs.Agent()]), [gs.VectorSensor()], ["pay"]

            def step(self, world):
                world.agents[0].add_reward("pay", other.pay())

        if __name__ == "__main__":
            envs = gym.vector.AsyncVectorEnv([lambda: gs.TaskEnv(Paid)], context="spawn")
            envs.reset(seed=0)
            print(envs.step([0])[1][0])
        """)
    )
    for wages in (1, 2):
        (tmp_path / "other.py").write_text(f"RATES = {{'day': [{wages}]}}\ndef pay(): return RATES['day'][0]")
        command = [sys.executable, "-B", "-W", "error::UserWarning", "main.py"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
        assert done.stdout == f"{wages}.0\n", done.stderr
