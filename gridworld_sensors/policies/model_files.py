"""The zip file of a stable-baselines3 model: finding it, loading its network, and the opponents inside it."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gridworld_sensors import validation

MODEL, RIVAL = "model.zip", "rival.zip"  # in the folder of a run
OPPONENTS = "opponents"  # the folder, inside a model's file, of the models that it was trained against
RECORD = "gridworld_sensors"  # the attribute in which a model from `train` has the record of its environment


def read(path: Path) -> tuple[Path, bytes]:
    """A model's file and its content. It may be given by its folder or, as to SB3, without its suffix."""
    for file in (path, path / MODEL, Path(f"{path}.zip")):
        if file.is_file():
            return file.absolute(), file.read_bytes()
    if path.parent.name == OPPONENTS and zipfile.is_zipfile(path.parent.parent):
        with zipfile.ZipFile(path.parent.parent) as archive:
            if (member := f"{OPPONENTS}/{path.name}") in archive.namelist():
                return path.absolute(), archive.read(member)
    raise FileNotFoundError(f"there is no model file {path}. A policy is scripted, random or a model.zip.")


def load(path: Path, content: bytes) -> tuple[Any, dict[str, Any]]:
    """The policy network alone, which needs neither the algorithm's class nor its buffers; and the record."""
    validation.require_extra("train", "stable_baselines3")
    import torch
    from stable_baselines3.common.save_util import load_from_zip_file

    try:
        if not zipfile.is_zipfile(io.BytesIO(content)):
            raise ValueError("it is not a whole zip file")
        data, weights, _ = load_from_zip_file(io.BytesIO(content), device="cpu")
        if data is None:
            raise ValueError("it holds no settings")
        keywords = data["policy_kwargs"] | ({"use_sde": True} if data.get("use_sde") else {})
        keywords["optimizer_class"] = _no_optimizer
        with torch.random.fork_rng(devices=[]):  # new layers draw weights, which would move the user's seed
            network = data["policy_class"](
                data["observation_space"], data["action_space"], lambda _: 0.0, **keywords
            )
        for part in network.modules():  # a pickle of the network must not name our function
            if "optimizer_class" in vars(part):
                part.optimizer_class = torch.optim.Adam
        network.load_state_dict(weights["policy"])
    except Exception as error:  # unpickling a damaged file can raise anything
        cause = str(error).partition("\n")[0]
        raise ValueError(f"cannot open {path} as a stable-baselines3 model: {cause}") from error
    return network, record_in(data, network)


def _no_optimizer(*_: Any, **__: Any) -> None:
    """A policy that only plays needs none, and torch's first takes a second to make."""


def record_in(attributes: Mapping[str, Any], network: Any) -> dict[str, Any]:
    """The record that `train` left among a model's attributes, or else `policy_kwargs` in its network."""
    return attributes.get(RECORD) or network.features_extractor_kwargs.get("record", {})


def add_opponents(path: Path, opponents: Mapping[str, bytes]) -> None:
    """Put models inside a saved one, by name, each without its own opponents and its optimiser."""
    with zipfile.ZipFile(path, "a") as archive:
        for name, content in opponents.items():
            slim = io.BytesIO()
            with zipfile.ZipFile(io.BytesIO(content)) as whole, zipfile.ZipFile(slim, "w") as kept:
                for member in ("data", "policy.pth"):
                    kept.writestr(member, whole.read(member))
            archive.writestr(name, slim.getvalue())
