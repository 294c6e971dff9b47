"""One model of stable-baselines3, made from a configuration and trained an update at a time."""

import math
import warnings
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
from gridworld_sensors.policies import model_files
from gridworld_sensors.rollout.copies import Copies
from gridworld_sensors.sensors.sensor_list import name_of
from gridworld_sensors.training import sb3_internals, schema, vec_envs
from gridworld_sensors.training.arenas import Arena, Arenas
from gridworld_sensors.training.config import Config
from gridworld_sensors.training.setup import Setup

ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}
TURN = 32  # steps of each world in one turn of an algorithm that has no rollouts
FORGET_BIAS = 3.0  # with which an LSTM's cell keeps 95% of what it holds at each step


class Learner:
    """The model remembers `setup` as its own. `spent` gives the share of the budget that is used up."""

    def __init__(
        self, config: Config, setup: Setup, arenas: Sequence[Arena], spent: Callable[[], float]
    ) -> None:
        self.setup, self.arenas, self.worlds = setup, arenas, Arenas(arenas)
        settings = config["algorithm"]
        venv = vec_envs.vec_env(self.worlds)
        _require_fit(settings, venv, arenas[0].envs)
        critic_sensors = [name_of(each) for each in config.get("critic_sensors", ())]
        self.model = _model(config, venv, critic_sensors)
        del self.model.policy_kwargs["optimizer_class"]  # so that a saved model opens with torch's own
        if critic_sensors:
            self.model.policy.vf_features_extractor.is_critic.fill_(True)
        if settings["name"].endswith("PPO"):
            sb3_internals.quicken(self.model)
            self.model.policy.value_net.weight.data.zero_()  # until there is a reward, no action seems better
            if config["network"]["activation"] == "relu":
                _wake_units(self.model.policy)
        if settings["name"] == "RecurrentPPO":
            _lengthen_memory(self.model.policy)
        self.model.set_logger(Logger(None, []))
        self.record, self._opponents = setup.record()
        self.record["first_action"] = np.asarray(getattr(self.worlds.own_actions, "start", 0)).tolist()
        self.record["first_values"] = self.worlds.starts
        setattr(self.model, model_files.RECORD, self.record)
        self.has_learned = False
        self._rollouts = 1 if settings["name"].endswith("PPO") else math.ceil(TURN / settings["train_freq"])
        self._warm_up = settings.get("learning_starts", 0)  # the step after which it learns, off-policy
        self._spent, self._spent_before = spent, 0.0  # the second is as this turn began, so never all of it
        if settings["schedule"] == "linear":
            self.model.lr_schedule = lambda _: settings["learning_rate"] * (1 - self._spent_before)
        if exploration := getattr(self.model, "exploration_schedule", None):
            self.model.exploration_schedule = lambda _: exploration(1 - spent())

    def take_turn(self, stepped: Callable[[int], bool]) -> None:
        """Play, and learn from every step. `stepped` hears of each one's rows, and returns False to stop."""
        going, self._spent_before = True, self._spent()

        def goes_on() -> bool:
            nonlocal going
            going = stepped(self.worlds.num_envs)
            return going

        for _ in range(self._rollouts):
            self.has_learned |= sb3_internals.update(self.model, goes_on, self._warm_up)
            if not going:
                break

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
                self.model.save(partial, exclude=sb3_internals.UNSAVED)
                model_files.add_opponents(partial, self._opponents)
        finally:
            self.model.policy.load_state_dict(present)

    def state(self) -> dict[str, Any]:
        """Tensors and plain data alone, so that opening a checkpoint runs no code."""
        model, scaling = self.model, self.model.get_vec_normalize_env()
        return {
            "parameters": model.get_parameters(),  # the optimisers' too
            "log_ent_coef": getattr(model, "log_ent_coef", None),
            "steps": model.num_timesteps,
            "updates": getattr(model, sb3_internals.UPDATES),
            "scaling": scaling and {key: float(value) for key, value in vars(scaling.ret_rms).items()},
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        model = self.model
        model.set_parameters(state["parameters"])
        if state["log_ent_coef"] is not None:
            model.log_ent_coef.data.copy_(state["log_ent_coef"])
        model.num_timesteps, self.has_learned = state["steps"], True
        setattr(model, sb3_internals.UPDATES, state["updates"])
        if state["scaling"]:
            vars(model.get_vec_normalize_env().ret_rms).update(state["scaling"])
        self._warm_up += state["steps"]  # the replay buffer is not kept, so it fills again first


def _model(config: Config, venv: Any, critic_sensors: list[str]) -> Any:
    name, network = config["algorithm"]["name"], config["network"]
    settings = schema.library_settings(config["algorithm"])
    layers = {"net_arch": network["layers"], "optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    layers |= {"activation_fn": ACTIVATIONS[network["activation"]], "optimizer_class": sb3_internals.Adam}
    if network["encoders"]:
        layers |= policy_kwargs(venv)
        del layers["features_extractor_kwargs"]["record"]  # the model gets a fuller one
        for sensor in layers["features_extractor_kwargs"]["description"].values():
            if sensor["kind"] in ("polar", "approach") and "set" in network:
                sensor["kind"] = "set"
            if sensor["kind"] in network:
                sensor["options"] = network[sensor["kind"]]
    else:
        _require_large_pictures(venv)
    if critic_sensors:
        if not (name.endswith("PPO") and network["encoders"]):
            raise ValueError("critic_sensors needs PPO or one of its variants, with network.encoders on")
        if not venv.observation_space.keys() - critic_sensors:
            raise ValueError("critic_sensors names every sensor, which leaves the policy none to act on")
        layers["features_extractor_kwargs"]["critic_sensors"] = critic_sensors
        layers["share_features_extractor"] = False
    if name == "RecurrentPPO":
        layers["lstm_hidden_size"] = network["memory"]
    algorithm = schema.algorithm_class(name)
    if buffer := sb3_internals.BUFFERS.get(name):
        pictures = [] if getattr(venv, "skip", True) else venv.image_space_keys
        settings |= {"rollout_buffer_class": buffer, "rollout_buffer_kwargs": {"pictures": pictures}}
    if config["algorithm"]["scale_rewards"]:
        venv = vec_envs.ScaledRewards(venv, settings["gamma"])
    policy = "MultiInputLstmPolicy" if name == "RecurrentPPO" else "MultiInputPolicy"
    device = _device(config["device"])
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch")  # a short one does no harm
            return algorithm(
                policy, venv, policy_kwargs=layers, seed=config["seed"], device=device, **settings
            )
    except AssertionError as error:  # which is how stable-baselines3 refuses a setting
        raise ValueError(f"{name} refuses these settings: {error}") from error


def _wake_units(policy: Any) -> None:
    """With a bias of zero, a ReLU passes no gradient for an observation of zeros, such as an empty buffer."""
    for layer in policy.mlp_extractor.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.bias.data.fill_(0.01)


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
    if name == "MaskablePPO" and (isinstance(actions, spaces.Box) or not _has_masks(envs)):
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


def _has_masks(envs: Any) -> bool:
    envs.reset(seed=0)
    return not isinstance(envs, Copies) or envs.player.masks() is not None


def _require_large_pictures(venv: Any) -> None:
    for name, space in venv.observation_space.items():
        if is_image_space(space) and min(space.shape[1:]) < 36:
            raise ValueError(f"stable-baselines3's own network needs 36 pixels a side, which {name!r} lacks")
