"""PPO on one page, in CleanRL's manner: the native batch, `SensorEncoder` and plain torch.

python envs/ppo.py FoodCollector --sensors entities,state
"""

import argparse
from collections import deque

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import gridworld_sensors as gs
from gridworld_sensors.networks import SensorEncoder, describe

WORLDS, HORIZON, EPOCHS, MINIBATCH = 64, 32, 2, 256
LEARNING_RATE, GAMMA, LAMBDA = 2.5e-3, 0.95, 0.9
CLIP, ENTROPY_WEIGHT, VALUE_WEIGHT, MAX_GRADIENT = 0.2, 0.01, 0.25, 0.5


class Agent(nn.Module):
    """One encoder, under a value head and a head for each branch of the action."""

    def __init__(self, envs):
        super().__init__()
        space = envs.single_action_space
        self.sizes = space.nvec.tolist() if space.shape else [int(space.n)]
        self.encoder = SensorEncoder(describe({name: each.spec for name, each in envs.sensors.items()}))
        self.actor, self.critic = (
            nn.Sequential(nn.Linear(self.encoder.size, 64), nn.Tanh(), nn.Linear(64, outputs))
            for outputs in (sum(self.sizes), 1)
        )
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                nn.init.orthogonal_(layer.weight, 0.01 if layer is self.actor[-1] else 2**0.5)

    def forward(self, observations, actions=None):
        features = self.encoder(observations)
        branches = [Categorical(logits=each) for each in self.actor(features).split(self.sizes, dim=1)]
        if actions is None:
            actions = torch.stack([branch.sample() for branch in branches], dim=1)
        log_chance = sum(branch.log_prob(actions[:, k]) for k, branch in enumerate(branches))
        entropy = sum(branch.entropy() for branch in branches)
        return actions, log_chance, entropy, self.critic(features)[:, 0]


def tensors(arrays):
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


def train(envs, steps, seed=0):
    """Returns the agent, and the mean return of the latest episodes after each update."""
    torch.manual_seed(seed)
    agent, curve, latest = Agent(envs), [], deque(maxlen=envs.num_envs)
    optimizer = torch.optim.Adam(agent.parameters(), LEARNING_RATE, eps=1e-5)
    observations, returns = tensors(envs.reset(seed=seed)[0]), np.zeros(envs.num_envs)
    resting = np.zeros(envs.num_envs, bool)  # Gymnasium spends the step after an episode's end on its reset
    updates = max(steps // (HORIZON * envs.num_envs), 1)
    for update in range(updates):
        seen, rows = [], []
        for _ in range(HORIZON):
            with torch.no_grad():
                actions, log_chance, _, value = agent(observations)
            seen.append(observations)
            arrays, reward, terminated, truncated, _ = envs.step(
                actions.numpy().reshape(envs.action_space.shape)
            )
            flags = map(
                torch.from_numpy, (reward.astype(np.float32), terminated, terminated | truncated, resting)
            )
            rows.append((actions, log_chance, value, *flags))
            observations, resting, returns = tensors(arrays), terminated | truncated, returns + reward
            latest.extend(returns[resting])
            returns[resting] = 0
        actions, log_chances, values, rewards, terminal, ended, skipped = map(
            torch.stack, zip(*rows, strict=True)
        )

        with torch.no_grad():
            following = torch.cat([values[1:], agent(observations)[3][None]])
        advantages = rewards + GAMMA * following * ~terminal - values
        for step in reversed(range(HORIZON - 1)):
            advantages[step] += GAMMA * LAMBDA * advantages[step + 1] * ~ended[step]

        batch = {name: torch.cat([each[name] for each in seen]) for name in observations}
        actions, log_chances, targets, advantages = (
            each.flatten(0, 1) for each in (actions, log_chances, advantages + values, advantages)
        )
        real = torch.nonzero(~skipped.flatten())[:, 0]
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        for _ in range(EPOCHS):
            for some in real[torch.randperm(len(real))].chunk(max(len(real) // MINIBATCH, 1)):
                _, log_chance, entropy, value = agent(
                    {name: each[some] for name, each in batch.items()}, actions[some]
                )
                ratio = (log_chance - log_chances[some]).exp()
                advantage = (advantages[some] - advantages[some].mean()) / (advantages[some].std() + 1e-8)
                gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
                loss = VALUE_WEIGHT * (value - targets[some]) ** 2 - gain - ENTROPY_WEIGHT * entropy
                optimizer.zero_grad()
                loss.mean().backward()
                nn.utils.clip_grad_norm_(agent.parameters(), MAX_GRADIENT)
                optimizer.step()
        if latest:
            curve.append(float(np.mean(latest)))
            print(f"{(update + 1) * HORIZON * envs.num_envs:>9,} steps   return {curve[-1]:6.2f}", flush=True)
    return agent, curve


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "env", nargs="?", default="FoodCollector", help="a name, id, scene file or task script"
    )
    parser.add_argument("--sensors", type=lambda text: text.split(","), metavar="A,B")
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)
    env_id, keywords = gs.resolve(args.env)
    train(gym.make_vec(env_id, WORLDS, sensors=args.sensors, **keywords), args.steps, args.seed)
