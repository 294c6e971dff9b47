"""PPO on MiniGrid's DoorKey-5x5: from its own observation, from our grid, and from both.

    python benchmarks/wrapped_learning.py

Every run has the same settings and number of steps, on one core. A score is the mean return of 50 new
episodes, in which the policy samples its actions. It prints a Markdown table.
"""

import argparse
import time

import gymnasium as gym
import numpy as np
import torch
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

import gridworld_sensors as gs
from gridworld_sensors.adapters.sb3 import policy_kwargs

KINDS = ["wall", "door", "open door", "key", "goal"]
GRID = gs.GridSensor(shape=(7, 7), offset=(0, 3), tags=KINDS, occluders=["wall", "door"])  # as its own view
SETTINGS = {"n_steps": 128, "batch_size": 256, "n_epochs": 4, "learning_rate": 1e-3, "ent_coef": 0.01}
RARE = gs.Circle(tag="open door", position=(0, 0), alive=False)  # which a first episode seldom has
WORLDS, EPISODES = 8, 50


def bodies(game):
    kinds = [
        cell and ("open door" if getattr(cell, "is_open", False) else cell.type) for cell in game.grid.grid
    ]
    tiles = gs.from_tiles(np.reshape(kinds, (game.height, game.width)), {kind: kind for kind in KINDS})
    agent = gs.Circle(tag="agent", position=game.agent_pos, radius=0.3, angle=game.agent_dir * np.pi / 2)
    return [agent] + tiles  # noqa: RUF005


def own():
    """Flat, since its 7x7x3 numbers are codes, and would be taken for a very dark picture."""
    return gym.wrappers.FlattenObservation(ImgObsWrapper(gym.make("MiniGrid-DoorKey-5x5-v0")))


def sensed(keep_observation):
    settings = {"forward": "+x", "y_down": True, "keep_observation": keep_observation}
    return gs.SensorObservation(own(), [GRID], bodies=bodies, static=lambda game: [RARE], **settings)


INPUTS = {
    "own": ("MiniGrid's own observation", own),
    "grid": ("our grid", lambda: sensed(False)),
    "both": ("both", lambda: sensed(True)),
}


def trained(make, steps, seed):
    envs = DummyVecEnv([make] * WORLDS)
    if make is own:
        return PPO("MlpPolicy", envs, seed=seed, **SETTINGS).learn(steps)
    return PPO("MultiInputPolicy", envs, seed=seed, policy_kwargs=policy_kwargs(envs), **SETTINGS).learn(
        steps
    )


def score(make, decide):
    """Each world plays one episode."""
    envs = DummyVecEnv([make] * EPISODES)
    envs.seed(10_000)
    seen, returns, playing = envs.reset(), np.zeros(EPISODES), np.ones(EPISODES, bool)
    while playing.any():
        seen, rewards, ended, _ = envs.step(decide(seen))
        returns += rewards * playing
        playing &= ~ended
    return returns.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=40_960)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--reads", nargs="+", choices=INPUTS, default=list(INPUTS))
    options, rng = parser.parse_args(), np.random.default_rng(0)
    torch.set_num_threads(1)
    print(f"| PPO reads | Return after {options.steps:,} steps, for each seed | Mean | CPU seconds a run |")
    print("|---|---|---|---|")
    print(f"| nothing: random play | | {score(own, lambda seen: rng.integers(7, size=EPISODES)):.2f} | |")
    for name, make in map(INPUTS.get, options.reads):
        start = time.process_time()
        models = [trained(make, options.steps, seed) for seed in range(options.seeds)]
        seconds = (time.process_time() - start) / options.seeds
        scores = [score(make, lambda seen, model=model: model.predict(seen)[0]) for model in models]
        listed = ", ".join(f"{each:.2f}" for each in scores)
        print(f"| {name} | {listed} | {np.mean(scores):.2f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
