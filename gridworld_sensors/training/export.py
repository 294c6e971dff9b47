"""A saved model as an ONNX graph, from observations as the environment gives them to the likeliest action."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import is_image_space
from torch import Tensor, nn

from gridworld_sensors.files import replacing
from gridworld_sensors.policies.model import ModelPolicy, channels_last

OPSET = 15  # the newest that Unity's Sentis reads before 2.6. Only torch's older exporter can write it.
_INNER = "network."  # no observation's name has a dot


def export(policy: ModelPolicy, path: Path) -> dict[str, dict[str, tuple[int, ...]]]:
    """Write the graph, and return the shape of one row of each of its "inputs" and "outputs"."""
    graph = _Graph(policy).eval()
    examples = tuple(graph.examples.values())
    with torch.no_grad():
        results = graph(*examples)
    outputs = dict(zip(map(graph.free_name, ["action", "next_memory"]), results, strict=False))
    model = _traced(graph, examples, len(outputs))
    _name_ends(model, list(graph.examples), list(outputs))
    with replacing(path) as partial:
        partial.write_bytes(model.SerializeToString())
    parts = {"inputs": graph.examples, "outputs": outputs}
    return {
        part: {name: tuple(rows.shape[1:]) for name, rows in each.items()} for part, each in parts.items()
    }


def _traced(graph: nn.Module, examples: tuple[Tensor, ...], results: int) -> onnx.ModelProto:
    """The graph with numbered inputs and outputs, as torch refuses some names, such as "3"."""
    inputs, outputs = [f"input_{k}" for k in range(len(examples))], [f"output_{k}" for k in range(results)]
    with warnings.catch_warnings(action="ignore"), io.BytesIO() as file:  # that the exporter is deprecated
        torch.onnx.export(
            graph,
            examples,
            file,  # type: ignore[arg-type]
            input_names=inputs,
            output_names=outputs,
            dynamic_axes={name: {0: "batch"} for name in inputs + outputs},
            opset_version=OPSET,
            dynamo=False,
        )
        return onnx.compose.add_prefix(onnx.load_model_from_string(file.getvalue()), _INNER)


def _name_ends(model: onnx.ModelProto, inputs: list[str], outputs: list[str]) -> None:
    """Give the numbered inputs and outputs their names."""
    graph = model.graph
    for end in graph.input:  # torch leaves out any that the network does not read
        name = inputs[int(end.name.rpartition("_")[2])]
        graph.node.insert(0, onnx.helper.make_node("Identity", [name], [end.name]))
        end.name = name
    for end, name in zip(graph.output, outputs, strict=True):
        graph.node.append(onnx.helper.make_node("Identity", [end.name], [name]))
        end.name = name


class _Graph(nn.Module):
    """The network's deterministic path, without torch's distributions, which do not export."""

    def __init__(self, policy: ModelPolicy) -> None:
        super().__init__()
        self.network = network = policy.network
        self.start = torch.tensor(policy.record.get("first_action", 0))
        self.first_values = policy.record.get("first_values", {})
        self.shapes = {name: _own_shape(network, name) for name in policy.observation_space}
        self.examples = {
            name: torch.as_tensor(
                np.full((2, *shape), self.first_values.get(name, 0), network.observation_space[name].dtype)
            )
            for name, shape in self.shapes.items()
        }
        self.masked, self.lstm = policy.takes_masks, getattr(network, "lstm_actor", None)
        if self.masked:
            self.examples[self.free_name("action_mask")] = torch.ones(
                2, network.action_net.out_features, dtype=torch.bool
            )
        if self.lstm:
            self.examples[self.free_name("memory")] = torch.zeros(
                2, 2, self.lstm.num_layers, self.lstm.hidden_size
            )

    def free_name(self, name: str) -> str:
        return f"_{name}" if name in self.shapes else name  # no sensor's name starts so

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        network, seen = self.network, {}
        for (name, shape), values in zip(self.shapes.items(), inputs, strict=False):
            moved = shape != network.observation_space[name].shape
            if name in self.first_values:
                values = values - torch.tensor(self.first_values[name])
            seen[name] = values.float().permute(0, 3, 1, 2) if moved else values
        if hasattr(network, "q_net"):  # DQN
            return (self._likeliest(network.q_net(seen)),)
        if hasattr(network, "quantile_net"):  # QR-DQN
            return (self._likeliest(network.quantile_net(seen).mean(dim=1)),)
        if hasattr(network, "actor"):  # SAC and its relatives
            return (self._likeliest(self._actor(network.actor, seen)),)
        features = BasePolicy.extract_features(network, seen, network.pi_features_extractor)
        memory = []
        if self.lstm:
            hidden, cell = inputs[-1].permute(1, 2, 0, 3).unbind()
            features, states = self.lstm(features[None], (hidden.contiguous(), cell.contiguous()))
            features, memory = features[0], [torch.stack(states).permute(2, 0, 1, 3)]
        scores = network.action_net(network.mlp_extractor.forward_actor(features))
        if self.masked:
            scores = scores.where(inputs[-1], -1e8)
        return self._likeliest(scores.tanh() if network.squash_output else scores), *memory

    @staticmethod
    def _actor(actor: Any, seen: dict[str, Tensor]) -> Tensor:
        if not hasattr(actor, "get_action_dist_params"):  # TD3 and DDPG
            return actor(seen)
        return actor.get_action_dist_params(seen)[0].tanh()

    def _likeliest(self, scores: Tensor) -> Tensor:
        space = self.network.action_space
        if isinstance(space, spaces.Discrete):
            return scores.argmax(dim=1) + self.start
        if isinstance(space, spaces.MultiDiscrete):
            branches = scores.split(space.nvec.tolist(), dim=1)
            return torch.stack([branch.argmax(dim=1) for branch in branches], dim=1) + self.start
        if isinstance(space, spaces.MultiBinary):  # MaskablePPO has a logit for off and one for on
            return (scores[:, 1::2] > scores[:, ::2] if self.masked else scores > 0).long()
        low, high = (torch.tensor(bound, dtype=torch.float32) for bound in (space.low, space.high))
        values = scores.reshape(-1, *space.shape)
        if self.network.squash_output:
            return low + (values + 1) / 2 * (high - low)
        return values.maximum(low).minimum(high)


def _own_shape(network: Any, name: str) -> tuple[int, ...]:
    """As the environment gives it. Our extractor knows that, and for another it is a guess."""
    space = network.observation_space[name]
    described = network.features_extractor_kwargs.get("description")
    return tuple(described[name]["shape"]) if described and is_image_space(space) else channels_last(space)
