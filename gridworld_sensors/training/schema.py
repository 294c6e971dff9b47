"""The keys of a configuration, as typed classes. Every key is optional."""

import functools
import pkgutil
from collections.abc import Callable, Mapping
from typing import Annotated, Any, get_args, get_type_hints

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field
from typing_extensions import TypedDict  # which pydantic needs before Python 3.12

from gridworld_sensors import limits, signatures, validation
from gridworld_sensors.policies.builtin import listed
from gridworld_sensors.rules.parameters import as_uniform
from gridworld_sensors.sensors.sensor_list import from_dict

ALGORITHMS = {
    "PPO": "stable_baselines3",
    "MaskablePPO": "sb3_contrib",
    "RecurrentPPO": "sb3_contrib",
    "DQN": "stable_baselines3",
    "SAC": "stable_baselines3",
}
_KEY = "<key>"  # stands in a message for the key's name


def _by(check: Callable[..., Any], *details: Any, auto: bool = False) -> AfterValidator:
    """One of the checks of `validation`. With `auto`, the words by which SAC tunes a value pass too."""

    def validate(value: Any) -> Any:
        try:
            return value if auto and str(value).startswith("auto") else check(_KEY, value, *details)
        except TypeError as error:  # which pydantic would not report
            raise ValueError(error) from None

    return AfterValidator(validate)


def _whole(what: str, value: Any, limit: int = 2**60, low: int = 1) -> int:
    exact = isinstance(value, float) and value.is_integer()  # such as 1e6
    return validation.whole(what, int(value) if exact else value, limit, low)


def _sensor(what: str, value: Any) -> Any:
    if not isinstance(value, Mapping):
        return validation.text(what, value)
    changes_own = "name" in value and "kind" not in value  # which the environment checks
    return value if changes_own else from_dict(value) and value


def _parameter(what: str, value: Any) -> Any:
    if not (isinstance(value, int | float) or as_uniform(value)):
        raise TypeError(f"{what} must be a number, or a range such as {{ low = 2, high = 6 }}, not {value!r}")
    return value


def _policies(what: str, value: Any) -> Any:
    if not (value and all(isinstance(each, str) and each for each in listed(value))):
        raise TypeError(f"{what} must be scripted, random, a model's path or a list of those, not {value!r}")
    return value


def _up_to(limit: int, low: int = 1) -> BeforeValidator:
    return BeforeValidator(_by(_whole, limit, low).func)


Text = Annotated[str, _by(validation.text)]
Count = Annotated[int, _up_to(2**60)]
Size = Annotated[int, _up_to(limits.LAYER_SIZE)]
Number = Annotated[float, _by(validation.number)]
Positive = Annotated[float, _by(validation.positive)]
Share = Annotated[float, _by(validation.number, 0, 1)]
Parameters = dict[str, Annotated[Any, _by(_parameter)]]


class Settings(TypedDict, total=False):
    """Those of stable-baselines3, under its own names. Each algorithm takes some of them."""

    learning_rate: Positive
    gamma: Share
    n_steps: Count
    batch_size: Annotated[int, _up_to(2**20, low=2)]
    n_epochs: Annotated[int, _up_to(1_000)]
    gae_lambda: Share
    clip_range: Positive
    clip_range_vf: Positive
    normalize_advantage: bool
    ent_coef: Annotated[Any, _by(validation.number, 0, auto=True)]
    vf_coef: Annotated[float, _by(validation.number, 0)]
    max_grad_norm: Positive
    target_kl: Positive
    use_sde: bool
    sde_sample_freq: Annotated[int, _up_to(2**60, low=-1)]
    use_sde_at_warmup: bool
    buffer_size: Count
    learning_starts: Annotated[int, _up_to(2**60, low=0)]
    tau: Share
    train_freq: Count
    gradient_steps: Annotated[int, _up_to(10_000, low=-1)]
    target_update_interval: Count
    target_entropy: Annotated[Any, _by(validation.number, auto=True)]
    exploration_fraction: Positive
    exploration_initial_eps: Share
    exploration_final_eps: Share


class Algorithm(Settings, total=False):
    name: Annotated[str, _by(validation.one_of, ALGORITHMS)]
    schedule: Annotated[str, _by(validation.one_of, ("linear", "constant"))]
    scale_rewards: bool


class VisualEncoder(TypedDict, total=False):
    filters: Annotated[list[Annotated[int, _up_to(256)]], Field(min_length=2, max_length=2)]
    patches: Annotated[int, _up_to(64)]
    size: Size


class SetEncoder(TypedDict, total=False):
    width: Size
    heads: Annotated[int, _up_to(64)]
    extremes: bool


class Network(TypedDict, total=False):
    layers: Annotated[list[Size], Field(max_length=limits.LAYERS)]
    activation: Annotated[str, _by(validation.one_of, ("relu", "tanh"))]
    memory: Size
    encoders: bool
    visual: VisualEncoder
    set: SetEncoder


class Until(TypedDict, total=False):
    progress: Share
    score: Number
    aim: Number
    success: Share


class Lesson(TypedDict, total=False):
    parameters: Parameters
    until: Until


class SelfPlay(TypedDict, total=False):
    pool: Annotated[int, _up_to(1_000)]
    latest: Share
    snapshot_steps: Count
    swap_steps: Count


class Evaluation(TypedDict, total=False):
    episodes: Annotated[int, _up_to(2**31 - 1)]
    parameters: Parameters


@pydantic.with_config(pydantic.ConfigDict(strict=True, extra="forbid"))
class Configuration(TypedDict, total=False):
    env: Text
    seed: Annotated[int, _up_to(2**31 - 1, low=0)]
    seconds: Positive
    steps: Count
    worlds: Annotated[int, _up_to(limits.WORLDS)]
    device: Text
    sensors: Annotated[list[Annotated[Any, _by(_sensor)]], Field(min_length=1, max_length=256)]
    critic_sensors: Annotated[list[Annotated[Any, _by(_sensor)]], Field(max_length=256)]
    continuous: bool
    player: Text
    team: bool
    other: dict[str, Annotated[Any, _by(_policies)]]
    keywords: dict[str, Any]
    parameters: Parameters
    algorithm: Algorithm
    network: Network
    lessons: list[Lesson]
    self_play: SelfPlay
    evaluation: Evaluation
    versions: dict[str, Text]


KEYS = list(Configuration.__annotations__)
SETTINGS = list(Settings.__annotations__)
OUR_SETTINGS = [key for key in Algorithm.__annotations__ if key not in SETTINGS]


def checked(document: Any, at: Callable[..., Any]) -> dict[str, Any]:
    """A configuration with its values in their plain forms. `at(*keys)` blames an error on its place."""
    try:
        return dict(_adapter().validate_python(document))
    except pydantic.ValidationError as refusal:
        error = refusal.errors()[0]
    with at(*error["loc"]):
        raise ValueError(_explained(error))


@functools.cache
def _adapter() -> pydantic.TypeAdapter:
    return pydantic.TypeAdapter(Configuration)


def _explained(error: Any) -> str:
    *tables, key = keys = [step for step in error["loc"] if isinstance(step, str)]
    what, kind = ".".join(keys), error["type"]
    if kind == "value_error":
        return str(error["ctx"]["error"]).replace(_KEY, what)
    if kind == "extra_forbidden":
        return _unknown(key, tables)
    if kind == "dict_type" or what == "lessons":
        heading = "[[lessons]]" if what == "lessons" else f"[{what}]"
        return f"{what} must be a table, under {heading}, not {error['input']!r}"
    expected = error["msg"].partition(" should ")[2].replace("a valid", "a").partition(" after")[0]
    return f"{what} must {expected.replace('a boolean', 'true or false')}, not {error['input']!r}"


def _unknown(key: str, tables: list[str]) -> str:
    known = top = get_type_hints(Configuration)
    for table in tables:
        known = get_type_hints((get_args(known[table]) or [known[table]])[0])
    if key in top:
        return f"{key!r} is not a key of [{'.'.join(tables)}]. Move it above the first table."
    for name, kind in top.items():
        if key in getattr(kind, "__annotations__", ()):
            return f"{key!r} belongs under [{name}]"
    return validation.unknown(f"key of [{'.'.join(tables)}]" if tables else "key", key, known)


def algorithm_class(name: str) -> Any:
    validation.require_extra("train", ALGORITHMS[name])
    return pkgutil.resolve_name(f"{ALGORITHMS[name]}:{name}")


def library_settings(algorithm: Mapping[str, Any]) -> dict[str, Any]:
    """Those of an [algorithm] table that stable-baselines3 takes."""
    return {key: value for key, value in algorithm.items() if key not in OUR_SETTINGS}


def library_defaults(name: str) -> dict[str, Any]:
    """The settings that an algorithm takes, each with its default in stable-baselines3."""
    parameters = signatures.signature(algorithm_class(name)).parameters
    return {key: parameters[key].default for key in SETTINGS if key in parameters}
