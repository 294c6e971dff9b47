"""How the time of each method of each adapter and wrapper grows with ten times the agents, at one density.

    python benchmarks/adapter_growth.py [--agents 200] [ADAPTER ...]

RLlib's rows need the environment of `make test-rllib`, and are run only if they are named.
"""

import argparse
import copy
import time
import timeit
from types import SimpleNamespace

import gymnasium as gym
import numpy as np

import gridworld_sensors as gs

ID = "Armies-v0"
SENSORS = [
    gs.BufferSensor(tags=["ally:ship", "enemy:ship"], capacity=4, range=5),
    gs.GridSensor(tags=["ship"], shape=(5, 5), occluders=["ship"]),
    gs.RaySensor(tags=["ship"], length=5, stack=2),
    gs.RenderSensor(shape=(8, 8), extent=6),
    gs.VectorSensor(),
]


class Armies(gs.Task):
    """Half of the ships finish in each episode's second step, and the rest in its third."""

    sensors, team_terms = SENSORS, ("time",)

    def __init__(self, agents):
        ships = [gs.Agent(tag="ship", team=team, count=agents // 2) for team in (0, 1)]
        self.scene = gs.Scene(size=(3 * agents**0.5,) * 2, bodies=ships)

    def step(self, world):
        finished = (world.steps[:, None] >= 2) & (np.arange(world.agents.count) % 2 == 1)
        return gs.Outcome(reward={"time": -1.0}, finished=finished, terminated=world.steps >= 3)

    def action_mask(self, world):
        return np.ones((len(world), world.agents.count, 9), bool)


gs.register(ID, Armies)


def episode(env, act):
    env.reset(seed=0)
    for _ in range(3):
        env.step(act())


def shared(env):
    state = gs.save_state(env)
    return {
        "reset": env.reset,
        "scripted_action": env.scripted_action,
        "set_parameters": lambda: env.set_parameters(shaping=1),
        "sensors": lambda: env.sensors,
        "render": env.render,
        "save_state": lambda: gs.save_state(env),
        "restore_state": lambda: gs.restore_state(env, state),
        "deepcopy": lambda: copy.deepcopy(env),
        "episode": lambda: episode(env, env.scripted_action),
    }


def gymnasium(agents, make=gym.make, **keywords):
    def made():
        others = {"ship/1": "random"}
        return make(ID, agents=agents, player="ship/0", policies=others, render_mode="rgb_array", **keywords)

    env = made().unwrapped
    seen, _ = env.reset(seed=0)
    return {
        "make": made,
        "action_masks": env.action_masks,
        "action_from": lambda: env.action_from("random", seen),
        "set_policies": lambda: env.set_policies({"ship/1": "random"}),
        **shared(env),
    }


def vector(agents):
    return gymnasium(agents, gym.make_vec, team=True, autoreset_mode="SameStep")


def pettingzoo(agents):
    from gridworld_sensors.adapters.pettingzoo import parallel_env

    env = parallel_env(ID, agents=agents, render_mode="rgb_array")
    env.reset(seed=0)
    return {
        "make": lambda: parallel_env(ID, agents=agents),
        "spaces": lambda: [(env.observation_space(each), env.action_space(each)) for each in env.agents],
        "agents, read for each": lambda: [len(env.agents) for _ in env.possible_agents],
        "state": lambda: (env.state(), env.state_space),
        **shared(env),
    }


def sb3(agents):
    from gridworld_sensors.adapters.pettingzoo import parallel_env
    from gridworld_sensors.adapters.sb3 import make_vec_env, policy_kwargs

    def made():
        return make_vec_env(ID, agents=agents, player="ship", team=True, render_mode="rgb_array")

    venv, parallel = made(), parallel_env(ID, agents=agents)
    venv.reset()
    return {
        "make": made,
        "reset": venv.reset,
        "episode": lambda: [venv.step(np.zeros(venv.num_envs, int)) for _ in range(3)],
        "env_method": lambda: venv.env_method("action_masks"),
        "get_attr, set_attr": lambda: (venv.get_attr("shaping"), venv.set_attr("shaping", 1)),
        "get_images": venv.get_images,
        "policy_kwargs": lambda: (policy_kwargs(venv), policy_kwargs(parallel)),
    }


def mlagents(agents):
    """With a trainer in this process, which idles."""
    from gridworld_sensors.adapters.mlagents.messages import Message
    from gridworld_sensors.adapters.mlagents.recipe import Recipe
    from gridworld_sensors.adapters.mlagents.trainer import Trainer
    from gridworld_sensors.adapters.mlagents.worlds import Worlds

    def exchange(message):
        reply = Message().input.step
        for entry in message.output.step.behaviours:
            actions = reply.behaviours.add(key=entry.key).value.actions
            for _ in range(sum(not agent.done for agent in entry.value.agents)):
                actions.add(discrete=[0])
        return reply

    trainer = Trainer(SimpleNamespace(exchange=exchange, release="1"), seed=0, png=False, names={})
    recipe = Recipe(ID, {"agents": agents})
    worlds = Worlds(recipe, 1, 0, trainer)
    worlds.reset()
    return {"reset": worlds.reset, "episode": lambda: [worlds.step() for _ in range(3)]}


def rllib(agents):
    from ray.rllib.algorithms.ppo import PPOConfig

    from gridworld_sensors.adapters.rllib import configure, configure_multi_agent
    from gridworld_sensors.adapters.rllib.environments import ManyAgents

    env = ManyAgents(gym.spec(ID), {"agents": agents})
    return {
        "configure": lambda: configure(PPOConfig(), ID, agents=agents),
        "configure_multi_agent": lambda: configure_multi_agent(PPOConfig(), ID, agents=agents),
        "episode": lambda: episode(env, lambda: dict.fromkeys(env.agents, 0)),
    }


def wrappers(agents, compound=False):
    """Ships of two Pymunk shapes, one tagged with its agent's name. A ship that finishes is removed."""
    import pymunk

    from gridworld_sensors.adapters.pettingzoo import ParallelSensorObservation, parallel_env

    space, game = pymunk.Space(), parallel_env(ID, agents=agents, sensors=["state"])
    places = np.random.default_rng(0).uniform(0, 3 * agents**0.5, (agents, 2))
    for number, (name, place) in enumerate(zip(game.possible_agents, places, strict=True)):
        body = pymunk.Body(1, 1)
        body.position, body.name, body.team = tuple(place), name, number % 2
        space.add(body, pymunk.Circle(body, 0.4), pymunk.Circle(body, 0.2, (0.5, 0)))

    def bodies(game):
        playing = set(game.possible_agents if game is single_game else game.agents)

        def tag(shape):
            return None if shape.body.name not in playing else shape.body.name if shape.offset.x else "ship"

        return gs.from_pymunk(space, tag, team=lambda shape: shape.body.team, compound=compound)

    single_game = gym.make(ID, agents=agents, sensors=["state"]).unwrapped
    single_game.possible_agents = game.possible_agents
    single = gs.SensorObservation(single_game, SENSORS[:4], bodies=bodies)
    env = ParallelSensorObservation(game, SENSORS[:4], bodies=bodies)
    single.reset(), env.reset()
    return {
        "one observer: reset, step, peek": lambda: (single.reset(), single.step(0), single.peek()),
        "make": lambda: ParallelSensorObservation(game, SENSORS[:4], bodies=bodies),
        "reset": env.reset,
        "peek": env.peek,
        "views": lambda: env.views,
        "sensors": lambda: env.sensors,
        "episode": lambda: episode(env, lambda: dict.fromkeys(env.agents, 0)),
    }


def compound(agents):
    return wrappers(agents, compound=True)


def milliseconds(call):
    call()
    return 1e3 * min(timeit.repeat(call, timer=time.process_time, number=1, repeat=3))


if __name__ == "__main__":
    usual = ["gymnasium", "vector", "pettingzoo", "sb3", "mlagents", "wrappers", "compound"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adapters", nargs="*", default=usual)
    parser.add_argument("--agents", type=int, default=200)
    args = parser.parse_args()
    print(f"| Adapter | Method | ms, {args.agents:,} agents | ms, {10 * args.agents:,} | Factor |")
    print("|---|---|---|---|---|")
    for adapter in args.adapters:
        few, many = (globals()[adapter](count) for count in (args.agents, 10 * args.agents))
        for method in few:
            small, large = milliseconds(few[method]), milliseconds(many[method])
            print(f"| {adapter} | {method} | {small:.2f} | {large:.2f} | {large / small:.1f} |", flush=True)
