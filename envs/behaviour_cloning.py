"""Behaviour cloning: fit a network to the actions in a Minari dataset, and then let it play.

    gridworld-sensors record FoodCollector --sensors entities --dataset food-v0 --episodes 30
    python envs/behaviour_cloning.py food-v0

It takes discrete actions, with one branch or several.
"""

import argparse

import minari
import numpy as np
import torch
from torch import nn

from gridworld_sensors.networks import SensorEncoder, describe


def clone(dataset, env, updates):
    """A function from an observation to the action that the demonstrator would most likely take."""
    episodes, space = list(dataset.iterate_episodes()), env.action_space
    sensors = env.get_wrapper_attr("sensors")
    # An episode has one more observation than actions: the last, on which nobody acted.
    seen = {
        name: torch.tensor(np.concatenate([e.observations[name][:-1] for e in episodes])) for name in sensors
    }
    branches = space.nvec.tolist() if space.shape else [int(space.n)]
    actions = torch.tensor(np.concatenate([e.actions for e in episodes])).reshape(-1, len(branches))

    encoder = SensorEncoder(describe({name: sensor.spec for name, sensor in sensors.items()}))
    network = nn.Sequential(encoder, nn.Linear(encoder.size, 128), nn.ReLU(), nn.Linear(128, sum(branches)))
    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    for _ in range(updates):
        rows = torch.randint(len(actions), (128,))
        logits = network({name: values[rows] for name, values in seen.items()}).split(branches, dim=1)
        loss = sum(map(nn.functional.cross_entropy, logits, actions[rows].T))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    @torch.no_grad()
    def policy(observation):
        logits = network({name: torch.tensor(observation[name])[None] for name in sensors})
        return np.reshape([branch.argmax().item() for branch in logits.split(branches, dim=1)], space.shape)

    return policy


def episode_return(env, policy, seed):
    (observation, _), total, ended = env.reset(seed=seed), 0.0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, ended = total + reward, terminated or truncated
    return total


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("dataset")
    parser.add_argument("--updates", type=int, default=2_000)
    args = parser.parse_args()
    torch.manual_seed(0)
    dataset = minari.load_dataset(args.dataset)
    env = dataset.recover_environment()
    env.action_space.seed(0)
    players = {"clone": clone(dataset, env, args.updates), "random": lambda _: env.action_space.sample()}
    print(f"demonstrations: {np.mean([episode.rewards.sum() for episode in dataset]):.1f}")
    for name, policy in players.items():
        print(f"{name}: {np.mean([episode_return(env, policy, seed) for seed in range(1, 21)]):.1f}")
