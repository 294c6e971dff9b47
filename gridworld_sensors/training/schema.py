"""Which keys a configuration has, and what each may hold."""

import contextlib
import functools
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

from gridworld_sensors import limits, signatures, validation
from gridworld_sensors.rules.parameters import as_uniform
from gridworld_sensors.sensors.choosing import from_dict

Check = Callable[[str, Any], Any]  # takes a key's name and its value
Blame = Callable[..., contextlib.AbstractContextManager]  # takes the keys that lead to a value

ALGORITHMS = {
    "PPO": "stable_baselines3",
    "MaskablePPO": "sb3_contrib",
    "RecurrentPPO": "sb3_contrib",
    "DQN": "stable_baselines3",
    "SAC": "stable_baselines3",
}


def _whole(limit: int = 2**60, low: int = 1) -> Check:
    def check(what: str, value: Any) -> int:
        exact = isinstance(value, float) and value.is_integer()  # such as 1e6
        return validation.whole(what, int(value) if exact else value, limit, low)

    return check


def _one_of(*known: str) -> Check:
    return lambda what, value: validation.one_of(what, value, known)


def _list_of(check: Check, most: int, least: int = 0) -> Check:
    def check_list(what: str, values: Any) -> list:
        if not isinstance(values, list):
            raise TypeError(f"{what} must be a list in square brackets, not {values!r}")
        validation.whole(f"the length of {what}", len(values), most, least)
        return [check(f"each of {what}", value) for value in values]

    return check_list


def _or_auto(check: Check) -> Check:
    return lambda what, value: value if str(value).startswith("auto") else check(what, value)


def _sensor(what: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        from_dict(value)
        return value
    return validation.text(what, value)


def _parameter(what: str, value: Any) -> Any:
    if not (isinstance(value, int | float) or as_uniform(value)):
        raise TypeError(f"{what} must be a number, or a range such as {{ low = 2, high = 6 }}, not {value!r}")
    return value


_share = functools.partial(validation.number, low=0, high=1)
_weight = functools.partial(validation.number, low=0)
_size = _whole(limits.LAYER_SIZE)
ANY = "any key"  # stands for the keys of a table that the user names
_PARAMETERS = {ANY: _parameter}

# Those of stable-baselines3, under its own names. Each algorithm takes some of them.
SETTINGS: dict[str, Check] = {
    "learning_rate": validation.positive,
    "gamma": _share,
    "n_steps": _whole(),
    "batch_size": _whole(2**20, low=2),
    "n_epochs": _whole(1_000),
    "gae_lambda": _share,
    "clip_range": validation.positive,
    "clip_range_vf": validation.positive,
    "normalize_advantage": validation.flag,
    "ent_coef": _or_auto(_weight),
    "vf_coef": _weight,
    "max_grad_norm": validation.positive,
    "target_kl": validation.positive,
    "use_sde": validation.flag,
    "sde_sample_freq": _whole(low=-1),
    "use_sde_at_warmup": validation.flag,
    "buffer_size": _whole(),
    "learning_starts": _whole(low=0),
    "tau": _share,
    "train_freq": _whole(),
    "gradient_steps": _whole(10_000, low=-1),
    "target_update_interval": _whole(),
    "target_entropy": _or_auto(validation.number),
    "exploration_fraction": validation.positive,
    "exploration_initial_eps": _share,
    "exploration_final_eps": _share,
}
OUR_SETTINGS: dict[str, Check] = {
    "name": _one_of(*ALGORITHMS),
    "schedule": _one_of("linear", "constant"),
    "scale_rewards": validation.flag,
}

# A dict is a table, and a list of one dict is any number of such tables.
SCHEMA: dict[str, Any] = {
    "env": validation.text,
    "seed": _whole(2**31 - 1, low=0),
    "seconds": validation.positive,
    "steps": _whole(),
    "worlds": _whole(limits.WORLDS),
    "device": validation.text,
    "sensors": _list_of(_sensor, 256, least=1),
    "continuous": validation.flag,
    "player": validation.text,
    "team": validation.flag,
    "other": {ANY: validation.text},
    "keywords": {ANY: lambda _, value: value},
    "parameters": _PARAMETERS,
    "algorithm": OUR_SETTINGS | SETTINGS,
    "network": {
        "layers": _list_of(_size, limits.LAYERS),
        "memory": _size,
        "encoders": validation.flag,
        "visual": {"filters": _list_of(_whole(256), 2, least=2), "patches": _whole(64), "size": _size},
        "set": {"width": _size, "heads": _whole(64), "extremes": validation.flag},
    },
    "lessons": [
        {
            "parameters": _PARAMETERS,
            "until": {
                "progress": _share,
                "score": validation.number,
                "aim": validation.number,
                "success": _share,
            },
        }
    ],
    "self_play": {
        "pool": _whole(1_000),
        "latest": _share,
        "snapshot_steps": _whole(),
        "swap_steps": _whole(),
    },
    "evaluation": {"episodes": _whole(2**31 - 1), "parameters": _PARAMETERS},
    "versions": {ANY: validation.text},
}


def checked(value: Any, at: Blame, schema: Any = SCHEMA, place: tuple[Any, ...] = ()) -> Any:
    """A configuration, or the part of one at `place`, with its values in their plain forms."""
    what = ".".join(key for key in place if isinstance(key, str))
    with at(*place):
        if callable(schema):
            return schema(what, value)
        if not isinstance(value, type(schema)):
            heading = f"[[{what}]]" if isinstance(schema, list) else f"[{what}]"
            raise TypeError(f"{what} must be a table, under {heading}, not {value!r}")
    if isinstance(schema, list):
        return [checked(each, at, schema[0], (*place, index)) for index, each in enumerate(value)]
    for key in () if ANY in schema else value:
        with at(*place, key):
            _require_known(key, what, schema)
    return {
        key: checked(each, at, schema.get(key, schema.get(ANY)), (*place, key)) for key, each in value.items()
    }


def _require_known(key: str, table: str, schema: Mapping[str, Any]) -> None:
    if key not in schema:
        if key in SCHEMA:
            raise ValueError(f"{key!r} is not a key of [{table}]. Move it above the first table.")
        for name, keys in SCHEMA.items():
            if isinstance(keys, dict) and key in keys:
                raise ValueError(f"{key!r} belongs under [{name}]")
    validation.one_of(f"key of [{table}]" if table else "key", key, schema)


def algorithm_class(name: str) -> Any:
    validation.require_extra("train", ALGORITHMS[name])
    return pkgutil.resolve_name(f"{ALGORITHMS[name]}:{name}")


def library_defaults(name: str) -> dict[str, Any]:
    """The settings that an algorithm takes, each with its default in stable-baselines3."""
    parameters = signatures.signature(algorithm_class(name)).parameters
    return {key: parameters[key].default for key in SETTINGS if key in parameters}
