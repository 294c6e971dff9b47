"""A driver of two_nodes.sh. The first node has no CPU to give, so every runner is on the second."""

import os

import numpy as np
import ray
from ray.rllib.algorithms.ppo import PPOConfig

from gridworld_sensors.adapters.rllib import configure, configure_multi_agent, set_parameters


def whereabouts(path):
    return lambda runner: (ray.util.get_node_ip_address(), os.path.exists(path))


def wear(runner):
    runner.env.reset()
    return runner.env.unwrapped.envs[0].unwrapped.env.world["wear"].item()


ray.init("192.0.2.1:6379", _node_ip_address="192.0.2.1")
for name, set_up in (
    ("sprint.py", configure),
    ("orchard.toml", configure),
    ("skirmish.py", configure_multi_agent),
):
    config = set_up(PPOConfig(), name, sensors=["entities", "state"])
    config.env_runners(num_env_runners=1, num_envs_per_env_runner=2, sample_timeout_s=300)
    algorithm = config.training(
        train_batch_size_per_learner=128, minibatch_size=64, num_epochs=1
    ).build_algo()
    result = algorithm.train()
    assert result["env_runners"]["num_env_steps_sampled_lifetime"] >= 128
    assert all(np.isfinite(each.get("total_loss", 0)) for each in result["learners"].values())
    runners = algorithm.env_runner_group
    [(node, on_disk)] = runners.foreach_env_runner(whereabouts(os.path.abspath(name)), local_env_runner=False)
    assert not on_disk
    if name == "skirmish.py":
        set_parameters(algorithm, wear=0.5)
        assert runners.foreach_env_runner(wear, local_env_runner=False) == [0.5]
    print("sampled", name, "on", node, flush=True)
    algorithm.stop()
