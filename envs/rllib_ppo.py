"""Train RLlib's PPO on a local Ray instance or on a cluster.

python envs/rllib_ppo.py FoodCollector --sensors entities,state
python envs/rllib_ppo.py FoodCollector --address auto --runners 30
"""

import argparse
import math
import os
import time

import ray
from ray.rllib.algorithms.ppo import PPOConfig

from gridworld_sensors.adapters.rllib import configure, configure_multi_agent


def ppo(env_id, runners=2, worlds=32, seed=0, multi_agent=False, **keywords):
    config = (configure_multi_agent if multi_agent else configure)(PPOConfig(), env_id, **keywords)
    config.env_runners(num_env_runners=runners, num_envs_per_env_runner=worlds)
    config.env_runners(sample_timeout_s=300)  # a new machine compiles the kernels during its first sample
    config.training(
        train_batch_size_per_learner=32 * runners * worlds,
        minibatch_size=256,
        num_epochs=2,
        lr=2.5e-3,
        gamma=0.95,
        lambda_=0.9,
        entropy_coeff=0.01,
        vf_loss_coeff=0.25,
        clip_param=0.2,
        grad_clip=0.5,
        use_kl_loss=False,
    )
    return config.reporting(metrics_num_episodes_for_smoothing=worlds).debugging(seed=seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "env", nargs="?", default="FoodCollector", help="a name, id, scene file or task script"
    )
    parser.add_argument(
        "--sensors", type=lambda text: text.split(","), metavar="A,B", help="(default: the task's)"
    )
    parser.add_argument(
        "--address", default="local", help='of a cluster, or "auto" (default: start one here)'
    )
    parser.add_argument("--runners", type=int, default=2, help="env-runner processes (default: 2)")
    parser.add_argument("--worlds", type=int, default=32, help="in each runner (default: 32)")
    parser.add_argument("--steps", type=int, default=100_000, help="to train for (default: 100,000)")
    parser.add_argument("--multi-agent", action="store_true", help="train every agent, not only the player")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", metavar="FOLDER", help="where to write a checkpoint")
    args = parser.parse_args()

    config = ppo(args.env, args.runners, args.worlds, args.seed, args.multi_agent, sensors=args.sensors)
    local = {"num_cpus": args.runners, "include_dashboard": False} if args.address == "local" else {}
    ray.init(args.address, **local)
    algorithm, start, steps = config.build_algo(), time.monotonic(), 0
    while steps < args.steps:
        sampled = algorithm.train()["env_runners"]
        steps = int(sampled["num_env_steps_sampled_lifetime"])
        mean = sampled.get("episode_return_mean", math.nan)
        if not math.isnan(mean):  # some episodes have ended
            print(f"{steps:>9,} steps {time.monotonic() - start:5.0f} s   return {mean:6.2f}", flush=True)
    if args.save:
        algorithm.save_to_path(os.path.abspath(args.save))
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    main()
