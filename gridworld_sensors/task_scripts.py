"""Running a user's file that registers environments, and finding out later what came from one.

A script becomes a module, which keeps the specs that it registered, by id, in `_from_path`.
"""

import __future__

import dataclasses
import importlib.util
import sys
import traceback
from pathlib import Path
from typing import Any

import cloudpickle
import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

_PREFIX = "gridworld_sensors_script_"  # of those modules' names
# Lazy annotations become strings, as cloudpickle would evaluate them.
_FLAGS = __future__.annotations.compiler_flag if sys.version_info >= (3, 14) else 0


def run(path: Path) -> str:
    """Run a script, once, and give the last id that it registers. Its `__main__` block does not run."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no task script {path}")
    name = _PREFIX + path.stem.replace(".", "_")
    if getattr(sys.modules.get(name), "__file__", None) != str(path):
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec
        module = importlib.util.module_from_spec(spec)
        specs: dict[str, EnvSpec] = {}
        vars(module)["_from_path"], sys.modules[name] = specs, module
        if str(path.parent) not in sys.path:  # so that it can import the files beside it
            sys.path.append(str(path.parent))
        before = dict(gym.registry)
        try:
            exec(compile(path.read_bytes(), path, "exec", _FLAGS), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # a worker that is not forked could not import it
        specs |= {id: each for id, each in gym.registry.items() if before.get(id) is not each}
    specs = sys.modules[name]._from_path
    gym.registry.update(specs)  # another script may have taken an id since
    if not specs:
        del sys.modules[name]
        raise ValueError(
            f"{path} registers no environment. End it with gs.register(id, task), outside any "
            '`if __name__ == "__main__":` block, as that is not run.'
        )
    return list(specs)[-1]


def is_script(module: Any) -> bool:
    return hasattr(module, "_from_path")


def path_of(id: str) -> str | None:
    """The script that registered what an id now means, if one did."""
    for name, module in list(sys.modules.items()):
        if name.startswith(_PREFIX) and module._from_path.get(id, 0) is gym.registry.get(id):
            return str(module.__file__)
    return None


def portable(spec: EnvSpec, pickler: Any) -> EnvSpec:
    """A spec that needs none of its script's files, if a script made it.

    `pickler` is a cloudpickle module. From now on it sends the code of the modules beside that script.
    """
    module = sys.modules.get(getattr(spec.kwargs.get("task", spec.entry_point), "__module__", ""))
    if not (script := vars(module)["__file__"] if is_script(module) else path_of(spec.id)):
        return spec
    folder = Path(script).parent

    def loaded(maker: Any) -> Any:
        is_beside = isinstance(maker, str) and (folder / f"{maker.partition(':')[0]}.py").is_file()
        return load_env_creator(maker) if is_beside else maker

    task = {"task": loaded(spec.kwargs["task"])} if "task" in spec.kwargs else {}
    spec = dataclasses.replace(spec, entry_point=loaded(spec.entry_point), kwargs=spec.kwargs | task)
    for each in list(sys.modules.values()):
        if Path(getattr(each, "__dict__", {}).get("__file__") or "").parent == folder:
            pickler.register_pickle_by_value(each)
    return spec


def script_line(error: BaseException) -> str | None:
    """The last line of a task script that an error passed through, if there was one."""
    lines = [
        f"{frame.f_code.co_filename}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if "_from_path" in frame.f_globals
    ]
    return lines[-1] if lines else None
