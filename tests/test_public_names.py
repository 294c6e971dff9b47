"""What later releases keep. The lists here are 1.0.0's, and public_names.txt has all of today's.

Add a line to that file with each new name, but take nothing away and rename nothing.
"""

import argparse
import ast
import importlib
import inspect
import re

import gymnasium as gym
import pytest
from worlds import ROOT

import gridworld_sensors as gs
from gridworld_sensors import cli
from gridworld_sensors.rules.factory import task_factory

BODY = (
    "tag position angle velocity spin color count alive region clearance kind mass drag floor_friction "
    "friction bounce"
)

# Each name's parameters, where those after * are keywords only. None: users never call it.
NAMES = {
    "gridworld_sensors": {
        "Agent": f"* {BODY} radius thrust turn_speed team",
        "Box": f"* {BODY} size",
        "BufferSensor": (
            "* name capacity tags range encode occluders fill row_size channels low high stack goal"
        ),
        "Circle": f"* {BODY} radius",
        "Communicator": "",
        "DimensionProperty": None,
        "GridSensor": (
            "* name shape cell_size tags rotate offset encode combine occluders stack compression goal"
        ),
        "LocalCommunicator": "function",
        "ModelPolicy": "path * sensors",
        "ObservationSpec": "shape dimension_properties observation_type dtype low high channels stack",
        "ObservationType": None,
        "Outcome": "* reward terminated truncated",
        "Policy": "",
        "Polygon": f"* {BODY} vertices radius",
        "RaySensor": "* name tags rays_per_side half_angle length radius stack goal",
        "RemotePolicy": "communicator * sensors continuous",
        "RenderSensor": "* name shape grayscale extent follow rotate source stack compression goal",
        "Request": None,
        "Scene": "* size bodies walls tags body_fields world_fields label dt substeps max_speed",
        "Seen": None,
        "Segment": f"* {BODY.replace(' position', '')} start end radius",
        "Sensor": "",
        "SensorObservation": "env sensors * bodies observer forward y_down arena colors keep_observation",
        "Task": "",
        "VectorSensor": "* name read fields size channels low high stack goal",
        "View": None,
        "World": None,
        "cheapest": "offsets alive",
        "check_task": "task **keywords",
        "decompress": "data sensor",
        "encoder": "function / * low high channels",
        "from_box2d": "world tag",
        "from_pymunk": "space tag",
        "observe": "sensors bodies observer",
        "play": "env policy * seed size keys",
        "record": "env path policy * steps seed size",
        "register": "id task * max_episode_steps **keywords",
        "resolve": "name",
        "restore_state": "env state",
        "rotated": "vectors angle",
        "save_state": "env",
        "steer": "direction",
        "swerve": "target hazards alive berth",
    },
    "gridworld_sensors.adapters.mlagents": {"connect": "env_id * host port wait worlds seed png **keywords"},
    "gridworld_sensors.adapters.pettingzoo": {"parallel_env": "env_id * max_episode_steps **keywords"},
    "gridworld_sensors.adapters.sb3": {
        "make_vec_env": "env_id n_envs seed * team **keywords",
        "policy_kwargs": "env",
    },
    "gridworld_sensors.networks": {"SensorEncoder": "description", "describe": "specs"},
}

METHODS = {
    "Communicator": {"subscribe": "request", "exchange": "waiting ended", "close": ""},
    "ModelPolicy": {"trained_with": "env_id"},
    "ObservationSpec": {
        "vector": "size **details",
        "variable_length": "* capacity row_size **details",
        "visual": "* shape **details",
        "stacked": "frames",
    },
    "Policy": {"request": "request", "decide": "request", "close": ""},
    "Seen": {"has_tag": "tag"},
    "Sensor": {
        "reset": "",
        "update": "view",
        "write": "view out",
        "bind": "",
        "close": "",
        "compress": "observation",
    },
    "SensorObservation": {"peek": ""},
    "Task": {
        "step": "world",
        "reset": "world rng",
        "act": "world commands",
        "action_mask": "world",
        "script": "world",
    },
    "World": {
        "group": "tag",
        "has_tag": "tag",
        "touching": "a b",
        "offsets": "a b",
        "random": "stream shape",
        "remove": "group where",
        "respawn": "group where * at",
        "spawn": "group count * at",
        "retag": "group tag where",
    },
}

TASKS = {
    "GridworldSensors/FoodCollector-v0": "size food poison agents",
    "GridworldSensors/GridWorld-v0": "size walls",
    "GridworldSensors/PushBlock-v0": "size boxes heavy agents",
    "GridworldSensors/Scene-v0": "path",
    "GridworldSensors/Sorter-v0": "tiles fewest highest",
    "GridworldSensors/Tag-v0": "size chasers runners obstacles runner_speed",
}

SHARED = "--sensors --continuous --set --seed --other"
TRAINERS = "--mlagents-port -logFile -nographics -batchmode"  # what mlagents-learn passes
FLAGS = {
    "list": "",
    "train": f"{SHARED} --player --team --episodes --seconds --steps --out --overwrite",
    "evaluate": f"{SHARED} --player --team --episodes --policy",
    "play": f"{SHARED} --player --policy --size",
    "record": f"{SHARED} --player --policy --size --out --steps",
    "connect": f"{SHARED} --host --port --wait --worlds --png {TRAINERS}",
}


def parameters(function):
    plain = [
        each.replace(annotation=each.empty, default=each.empty)
        for name, each in inspect.signature(function).parameters.items()
        if name != "self"
    ]
    return re.sub("[(),]", "", str(inspect.Signature(plain)))


def keeps(function, promised):
    """Whether calls that fit a signature still fit: the same places, and at least the same keywords."""
    (placed, _, named), (now_placed, _, now_named) = (
        f"{s} ".partition("* ") for s in (promised, parameters(function))
    )
    starts = now_placed.split()[: len(placed.split())] == placed.split()
    return starts and set(named.split()) <= {*now_named.split(), *now_placed.split()}


@pytest.mark.parametrize("path", NAMES)
def test_a_module_exports_these_names_with_these_parameters(path):
    module, promised = importlib.import_module(path), NAMES[path]
    assert set(promised) <= set(module.__all__)
    for name, signature in promised.items():
        assert signature is None or keeps(getattr(module, name), signature), name


def rllib_names():
    """With their parameters. The source is read, since RLlib is installed in an environment of its own."""
    files = (ROOT / "gridworld_sensors/adapters/rllib").glob("*.py")
    source = [node for file in files for node in ast.parse(file.read_text("utf-8")).body]
    [exported] = [node.value for node in source if ast.unparse(node).startswith("__all__ =")]
    names = dict.fromkeys(ast.literal_eval(exported), "")
    for node in source:
        if isinstance(node, ast.FunctionDef) and node.name in names:
            names[node.name] = re.sub(r": [^,]*|,", "", ast.unparse(node.args))
    return names


def test_the_rllib_adapter_exports_these_names():
    assert rllib_names().items() >= {("SensorModule", ""), ("configure", "config env_id **keywords")}


@pytest.mark.parametrize("name", METHODS)
def test_a_class_has_these_methods(name):
    for method, signature in METHODS[name].items():
        assert keeps(getattr(getattr(gs, name), method), signature), method


def test_the_enumerations_have_these_members():
    assert {name: int(each) for name, each in gs.ObservationType.__members__.items()} == {
        "DEFAULT": 0,
        "GOAL": 1,
    }
    assert {name: int(each) for name, each in gs.DimensionProperty.__members__.items()} == {
        "UNSPECIFIED": 0,
        "NONE": 1,
        "TRANSLATIONAL_EQUIVARIANCE": 2,
        "VARIABLE_SIZE": 4,
    }


def test_these_ids_take_these_keywords():
    for id, keywords in TASKS.items():
        assert keeps(task_factory(gym.spec(id).kwargs["task"]), keywords), id


def test_the_commands_take_these_flags():
    [commands] = [each for each in cli._parser()._actions if isinstance(each, argparse._SubParsersAction)]
    found = {name: set(parser._option_string_actions) for name, parser in commands.choices.items()}
    for name, flags in FLAGS.items():
        assert {*flags.split(), "-h", "--help", "--traceback"} <= found[name]


def todays_names():
    for path in NAMES:
        module = importlib.import_module(path)
        for name in sorted(module.__all__):
            handed = NAMES[path].get(name, "") is None or name in ("Buffer", "Found", "Group")
            yield f"{path}.{name}: {'' if handed else parameters(getattr(module, name))}".rstrip()
    for name, signature in rllib_names().items():
        yield f"gridworld_sensors.adapters.rllib.{name}: {signature}".rstrip()
    for name in ("touched", "nearest", "raycast", "tally", "emit", "set_map"):
        yield f"World.{name}: {parameters(getattr(gs.World, name))}"
    for id, spec in sorted(gym.registry.items()):
        if spec.namespace == "GridworldSensors":
            task = task_factory(spec.kwargs["task"])
            yield f"{id}: {parameters(task)}".rstrip()
    [commands] = [each for each in cli._parser()._actions if isinstance(each, argparse._SubParsersAction)]
    for name, parser in commands.choices.items():
        yield f"{name}: {' '.join(sorted(parser._option_string_actions))}"


def test_nothing_is_public_by_accident():
    assert list(todays_names()) == (ROOT / "tests/public_names.txt").read_text("utf-8").splitlines()
