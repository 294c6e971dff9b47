"""One model of stable-baselines3, made from a configuration and trained an update at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.preprocessing import is_image_space

from gridworld_sensors import validation
from gridworld_sensors.adapters.sb3.extractor import policy_kwargs
from gridworld_sensors.files import replacing
from gridworld_sensors.policies.model import ORIGIN
from gridworld_sensors.training import schema
from gridworld_sensors.training.config import Config
from gridworld_sensors.training.episodes import Episode
from gridworld_sensors.training.setup import Setup
from gridworld_sensors.training.shortcuts import BUFFERS, process_sequence
from gridworld_sensors.training.worlds import Arena, ScaledRewards, Worlds, with_channels_first

TURN = 32  # steps of each world in one turn of an algorithm that has no rollouts
FORGET_BIAS = 3.0  # with which an LSTM's cell keeps 95% of what it holds at each step
# Closures and our own classes, which a saved model must not name; and the last batch.
UNSAVED = (
    *("lr_schedule", "exploration_schedule", "rollout_buffer_class", "rollout_buffer_kwargs"),
    *("_last_obs", "_last_original_obs", "_last_episode_starts"),
)


class Learner:
    """The model remembers `setup` as its own. `spent` gives the share of the budget that is used up."""

    def __init__(
        self, config: Config, setup: Setup, arenas: Sequence[Arena], spent: Callable[[], float]
    ) -> None:
        self.setup, self.arenas, self.worlds = setup, arenas, Worlds(arenas)
        settings = config["algorithm"]
        venv = with_channels_first(self.worlds)
        _require_fit(settings, venv, arenas[0].envs)
        self.model = _model(config, venv)
        if settings["name"] == "RecurrentPPO":
            self.model.policy._process_sequence = process_sequence
            _lengthen_memory(self.model.policy)
        self.model.set_logger(Logger(None, []))
        setattr(self.model, ORIGIN, _origin(setup, self.worlds))
        self._steps = self.worlds.num_envs * (
            settings["n_steps"] if settings["name"].endswith("PPO") else TURN
        )
        if settings["schedule"] == "linear":
            self.model.lr_schedule = lambda _: settings["learning_rate"] * (1 - spent())
        if exploration := getattr(self.model, "exploration_schedule", None):
            self.model.exploration_schedule = lambda _: exploration(1 - spent())

    def take_turn(self, stepped: Callable[[int], bool]) -> list[Episode]:
        """Play and update once, and return the episodes that ended.

        `stepped` hears of each step's rows, and returns False to stop.
        """
        rows = self.worlds.num_envs
        self.model.learn(self._steps, lambda *_: stepped(rows), log_interval=None, reset_num_timesteps=False)
        ended, self.worlds.episodes = self.worlds.episodes, []
        return ended

    def statistics(self) -> dict[str, float]:
        """What stable-baselines3 said of its last update."""
        return {key: float(value) for key, value in self.model.logger.name_to_value.items()}

    def weights(self) -> dict[str, torch.Tensor]:
        return {name: values.clone() for name, values in self.model.policy.state_dict().items()}

    def is_finite(self) -> bool:
        return all(weight.isfinite().all() for weight in self.model.policy.parameters())

    def save(self, path: Path, weights: Mapping[str, torch.Tensor] | None = None) -> None:
        """Write the model, as it is or with earlier `weights`."""
        present = self.weights()
        try:
            self.model.policy.load_state_dict(weights or present)
            with replacing(path) as partial:
                self.model.save(partial, exclude=UNSAVED)
        finally:
            self.model.policy.load_state_dict(present)

    def state(self) -> dict[str, Any]:
        """Tensors and plain data alone, so that opening a checkpoint runs no code."""
        model, scaling = self.model, self.model.get_vec_normalize_env()
        return {
            "parameters": model.get_parameters(),  # the optimisers' too
            "log_ent_coef": getattr(model, "log_ent_coef", None),
            "steps": model.num_timesteps,
            "updates": model._n_updates,
            "scaling": scaling and {key: float(value) for key, value in vars(scaling.ret_rms).items()},
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        model = self.model
        model.set_parameters(state["parameters"])
        if state["log_ent_coef"] is not None:
            model.log_ent_coef.data.copy_(state["log_ent_coef"])
        model.num_timesteps, model._n_updates = state["steps"], state["updates"]
        if state["scaling"]:
            vars(model.get_vec_normalize_env().ret_rms).update(state["scaling"])
        if hasattr(model, "learning_starts"):  # the replay buffer is not kept, so it fills again first
            model.learning_starts += state["steps"]


def _model(config: Config, venv: Any) -> Any:
    name, network = config["algorithm"]["name"], config["network"]
    settings = {key: value for key, value in config["algorithm"].items() if key not in schema.OUR_SETTINGS}
    layers = {"net_arch": network["layers"], "optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    if network["encoders"]:
        layers |= policy_kwargs(venv)
        for sensor in layers["features_extractor_kwargs"]["description"].values():
            if sensor["kind"] in network:
                sensor["options"] = network[sensor["kind"]]
    else:
        _require_large_pictures(venv)
    if name == "RecurrentPPO":
        layers["lstm_hidden_size"] = network["memory"]
    algorithm = schema.algorithm_class(name)
    if name in BUFFERS:
        pictures = [] if getattr(venv, "skip", True) else venv.image_space_keys
        settings |= {"rollout_buffer_class": BUFFERS[name], "rollout_buffer_kwargs": {"pictures": pictures}}
    if config["algorithm"]["scale_rewards"]:
        venv = ScaledRewards(venv, settings["gamma"])
    policy = "MultiInputLstmPolicy" if name == "RecurrentPPO" else "MultiInputPolicy"
    device = _device(config["device"])
    try:
        return algorithm(policy, venv, policy_kwargs=layers, seed=config["seed"], device=device, **settings)
    except AssertionError as error:  # which is how stable-baselines3 refuses a setting
        raise ValueError(f"{name} refuses these settings: {error}") from error


def _lengthen_memory(policy: Any) -> None:
    """As torch makes it, an LSTM forgets half at each step, so no gradient reaches a cue seen long ago.

    Every other cell is made slow to forget. If all were, tasks that need no memory would learn more slowly.
    """
    for lstm in (policy.lstm_actor, policy.lstm_critic):
        _, forget, _, _ = lstm.bias_hh_l0.data.chunk(4)
        forget[::2] += FORGET_BIAS


def _device(name: str) -> torch.device:
    """stable-baselines3 would fall back on the CPU without a word."""
    try:
        return torch.ones(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise ValueError(f"torch cannot use the device {name!r}: {cause}") from error


def _require_fit(settings: Mapping[str, Any], venv: Any, envs: Any) -> None:
    name, actions = settings["name"], venv.action_space
    if name == "DQN" and not isinstance(actions, spaces.Discrete):
        raise ValueError(f"DQN takes one Discrete action, but this environment has {actions}. Use PPO.")
    if name == "SAC" and not isinstance(actions, spaces.Box):
        raise ValueError(
            f"SAC takes continuous actions, but this environment has {actions}. Add --continuous."
        )
    if name == "MaskablePPO" and (isinstance(actions, spaces.Box) or not getattr(envs, "has_masks", True)):
        raise ValueError(
            "MaskablePPO needs discrete actions and an environment with `action_masks`. Use PPO."
        )
    row = sum(
        math.prod(each.shape) * np.dtype(each.dtype).itemsize for each in venv.observation_space.values()
    )
    if name.endswith("PPO"):
        validation.affordable(
            "a rollout of n_steps in every world", settings["n_steps"] * venv.num_envs * (row + 32)
        )
    else:
        validation.affordable("a replay buffer of that buffer_size", settings["buffer_size"] * (2 * row + 32))


def _require_large_pictures(venv: Any) -> None:
    for name, space in venv.observation_space.items():
        if is_image_space(space) and min(space.shape[1:]) < 36:
            raise ValueError(f"stable-baselines3's own network needs 36 pixels a side, which {name!r} lacks")


def _origin(setup: Setup, worlds: Worlds) -> dict[str, Any]:
    """What the model carries with it. Who else played, and where the scene file lay, are not its own."""
    return {
        "env": setup.env_id,
        "keywords": {k: v for k, v in setup.keywords.items() if k not in ("policies", "team", "path")},
        "parameters": dict(setup.parameters),
        "first_action": np.asarray(getattr(worlds.own_actions, "start", 0)).tolist(),
        "channels": {name: list(spec.channels) for name, spec in worlds.sensor_specs.items()},
    }
