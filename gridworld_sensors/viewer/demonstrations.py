"""A player's episodes, written as a Minari dataset."""

import copy
import dataclasses
import os
import re
import shutil
import string
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from gridworld_sensors import validation
from gridworld_sensors.adapters.introspection import sensors_of, simulation_of
from gridworld_sensors.files import replacing
from gridworld_sensors.storage.records import REMAKE, record_of

FILES = ("main_data.hdf5", "metadata.json")  # the second counts the first's episodes, so it changes last
LONGEST_TEXT = 10_000


def dataset_id(name: str) -> str:
    """The id of a dataset that does not exist yet. A name with no version gets "-v0"."""
    validation.require_extra("minari", "minari", "h5py")
    from minari.dataset.minari_dataset import DATASET_ID_RE
    from minari.storage import get_dataset_path

    name = name if re.search(r"-v\d+$", validation.text("the dataset's name", name)) else f"{name}-v0"
    if not DATASET_ID_RE.fullmatch(name):
        raise ValueError(
            f"a dataset's name is made of letters, digits, - and _, as in soccer/mine-v0, not {name!r}. "
            "It is no path: MINARI_DATASETS_PATH says where datasets go."
        )
    if get_dataset_path(name).exists():
        raise FileExistsError(
            f"the dataset {name} exists, in {get_dataset_path(name)}. Give another name or version, or "
            f"remove it with `minari delete {name}`."
        )
    return name


def summary(name: str) -> str:
    """What a dataset holds, and where."""
    from minari.dataset.minari_storage import MinariStorage
    from minari.storage import get_dataset_path

    folder = get_dataset_path(name)
    if not folder.exists():
        return f"No step was taken, so there is no dataset {name}."
    counts = MinariStorage.read_raw_metadata(folder / "data")
    episodes, steps = counts["total_episodes"], counts["total_steps"]
    return f"Wrote the dataset {name} to {folder}. Episodes: {episodes}. Steps: {steps}."


class Demonstrations:
    """Each episode is on disk as soon as it ends, and one that is cut short is stored as truncated.

    A kill in the middle of appending to an HDF5 file can ruin all of it. So an episode is appended to a spare
    copy of the dataset, the two copies change places, and then it is appended to the other.
    """

    def __init__(
        self,
        name: str,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        observation: Any,
        spec: EnvSpec | None,
        player: str,
        seed: int | None,
    ) -> None:
        import minari
        from minari import namespace
        from minari.dataset.minari_storage import MinariStorage
        from minari.storage import get_dataset_path

        self.name, self.episodes, self._rng = dataset_id(name), 0, np.random.default_rng(seed)
        self._spaces = (
            _storable("observation", observation_space, observation),
            _storable("action", action_space),
        )
        self._steps: list[tuple[Any, ...]] = []
        group = self.name.rpartition("/")[0]
        if group and group not in namespace.list_local_namespaces():
            namespace.create_namespace(group)
        self._folder = get_dataset_path(self.name).absolute()  # Minari cannot write to a relative path
        self._folder.mkdir()  # which only one session can do
        self._live, self._spare = self._folder / "data", self._folder / ".spare"
        self._storage = MinariStorage.new(self._spare, *self._spaces, spec, jpeg_encoding=False)
        self._storage.update_metadata(
            {"dataset_id": self.name, "minari_version": minari.__version__, "algorithm_name": player}
        )
        shutil.copytree(self._spare, self._folder / ".new").rename(self._live)

    def next_seed(self) -> int:
        """Every episode has a seed, so that it can be played again alone."""
        return int(self._rng.integers(2**31))

    def begin(
        self, seed: int | None, observation: Any, info: Mapping[str, Any], options: dict[str, Any] | None
    ) -> None:
        self.end()
        self._seed, self._options = seed, options
        self._first = copy.deepcopy(observation), _numbers(info)

    def add(
        self,
        action: Any,
        observation: Any,
        reward: Any,
        terminated: bool,
        truncated: bool,
        info: Mapping[str, Any],
        *,
        by_hand: bool,
    ) -> None:
        seen = copy.deepcopy(observation), _numbers(info) | {"keyboard": np.bool_(by_hand)}
        self._steps.append((*seen, copy.deepcopy(action), float(reward), bool(terminated), bool(truncated)))
        if terminated or truncated:
            self.end()

    def end(self) -> None:
        from minari.data_collector import EpisodeBuffer

        steps, self._steps = self._steps, []
        if not steps:
            return
        observations, infos, actions, rewards, terminations, truncations = map(list, zip(*steps, strict=True))
        truncations[-1] |= not terminations[-1]
        episode = EpisodeBuffer(
            seed=self._seed,
            options=self._options,
            observations=_stacked(self._spaces[0], [self._first[0], *observations]),
            actions=_stacked(self._spaces[1], actions),
            rewards=rewards,
            terminations=terminations,
            truncations=truncations,
            infos=_regular(self._first[1], infos),
        )
        self._storage.update_episodes([episode])
        for name in FILES:
            _exchange(self._live / name, self._spare / name)
        self.episodes += 1
        self._storage.update_episodes([episode])

    def close(self) -> None:
        """A dataset that got no step is removed, so that its name stays free."""
        try:
            self.end()
        finally:
            shutil.rmtree(self._spare if self.episodes else self._folder)


def _exchange(live: Path, spare: Path) -> None:
    """Swap two files, in such a way that the first is always there, and whole."""
    former = spare.with_name("former")
    try:
        os.link(live, former)
    except OSError:  # some file systems have no links
        shutil.copy(live, former)
    with replacing(live) as partial:
        spare.replace(partial)
    former.replace(spare)


def stored_spec(env: Any) -> EnvSpec | None:
    """A spec that gives an environment back in any process and from any folder, if data can describe it."""
    spec = env.spec if isinstance(env, gym.Env) else None  # `gym.make` would refuse a PettingZoo game
    simulation = simulation_of(env) if spec and not env.has_wrapper_attr("view") else None
    as_made = isinstance(env, TimeLimit | OrderEnforcing | PassiveEnvChecker)  # with no wrapper of its user's
    if spec and (simulation or (as_made and sensors_of(env))):
        record = record_of(spec, sensors_of(env), simulation)
        if set(record["left_out"]) - {"sensors"}:
            return None
        wrappers = spec.additional_wrappers if simulation else ()  # a wrapped game's maker adds its own
        spec = dataclasses.replace(
            spec,
            entry_point=REMAKE,
            vector_entry_point=None,
            kwargs={"record": record},
            additional_wrappers=wrappers,
        )
    try:
        return spec and EnvSpec.from_json(spec.to_json())
    except (TypeError, ValueError):  # it holds a class or a function
        return None


def _storable(name: str, space: spaces.Space, example: Any = None) -> Any:
    """The space as Minari can hold it. Text from a space of a game's own, as MiniGrid's mission, is Text."""
    if isinstance(space, spaces.Dict):
        if stray := [key for key in space if "/" in key]:
            raise ValueError(f"a dataset cannot hold {stray[0]!r}, as HDF5 takes the slash for a folder")
        return spaces.Dict({key: _storable(key, space[key], (example or {}).get(key)) for key in space})
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(_storable, [name] * len(space), space, example or [None] * len(space)))
    if isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Text
    ):
        return space
    if isinstance(example, str):
        return spaces.Text(LONGEST_TEXT, min_length=0, charset=string.printable)
    raise TypeError(f"a Minari dataset cannot hold {name!r}, whose space is {space}")


def _stacked(space: spaces.Space, values: Sequence[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _stacked(part, [value[key] for value in values]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_stacked(part, [value[k] for value in values]) for k, part in enumerate(space))
    return list(values) if isinstance(space, spaces.Text) else np.array(values, space.dtype)


def _numbers(info: Mapping[Any, Any]) -> dict[str, Any]:
    plain = (bool, int, float, np.generic, np.ndarray)
    arrays = {key: np.array(value) for key, value in info.items() if isinstance(value, plain)}
    return {str(key): value for key, value in arrays.items() if value.dtype.kind in "biuf" and value.size}


def _regular(opening: dict[str, Any], infos: Sequence[dict[str, Any]]) -> dict[str, np.ndarray]:
    """The entries that every step has, in one shape. One that the reset lacked starts with zeros."""
    folders = {key.rpartition("/")[0] for key in infos[0]}  # HDF5 cannot have "reward" beside "reward/food"
    columns = {
        key: [opening.get(key, np.zeros_like(first)), *(info.get(key) for info in infos)]
        for key, first in infos[0].items()
        if key not in folders
    }
    return {
        key: np.array(column)
        for key, column in columns.items()
        if all(value is not None and value.shape == getattr(column[0], "shape", None) for value in column)
    }
