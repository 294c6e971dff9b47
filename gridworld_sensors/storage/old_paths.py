"""The one table of the inner paths that 1.0.0 and 1.1.0 wrote into pickles, models and environment specs.

Today's data names only public names and ids, so the table never grows. An old module that is gone can still
be imported, and one that remains answers for the names that it has lost. A name that a module still has wins,
so a named tuple of the table must get a new name when its fields change.
"""

import functools
import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from gridworld_sensors import catalogue
from gridworld_sensors.rules.factory import ALIASES, task_factory

PACKAGE = "gridworld_sensors"
PUBLIC, INERT = "", None

# (the old module, its names, their home today). A home is a module of the package, or the id of a game for
# the module that holds that game. "old=new" is a name that has changed.
OLD_PATHS = [
    ("adapters.env", "TaskEnv", PUBLIC),
    ("adapters.match", "Match Seat", INERT),
    ("adapters.mlagents.serving", "connect", "adapters.mlagents"),
    ("adapters.parallel_wrapper", "ParallelSensorObservation", "adapters.pettingzoo"),
    ("adapters.rllib.configuring", "_behaviour", "adapters.rllib.configuring"),
    ("adapters.sb3.extractor", "SensorExtractor policy_kwargs", "adapters.sb3"),
    ("adapters.sb3.vec_env", "make_vec_env", "adapters.sb3"),
    ("adapters.states", "restore_state save_state", PUBLIC),
    ("adapters.vector", "TaskVectorEnv", PUBLIC),
    ("adapters.wrapper", "SensorObservation", PUBLIC),
    ("checking.playing", "check_task", PUBLIC),
    ("core.actions", "ActionCodec", INERT),
    ("core.agents", "Agents", INERT),
    ("core.commands", "Commands", INERT),
    ("core.results", "Result", INERT),
    ("core.rules", "Rules", INERT),
    ("drawing.window", "Window", INERT),
    ("games.dodge", "Dodge state", "Dodge-v0"),
    ("games.dungeon_escape", "DungeonEscape state", "DungeonEscape-v0"),
    ("games.hallway", "Hallway pose", "Hallway-v0"),
    ("games.laser_collector", "LaserCollector state", "LaserCollector-v0"),
    ("games.soccer", "Soccer", "Soccer-v0"),
    ("geometry.arrays", "Shapes", INERT),
    ("geometry.cells", "Lattice", INERT),
    ("geometry.rays", "Fan", INERT),
    ("networks.encoder", "SensorEncoder describe", "networks"),
    ("networks.layers", "Conditioning SetEncoder VectorEncoder VisualEncoder", "networks"),
    ("outside.engines", "from_box2d from_pymunk", PUBLIC),
    ("outside.listing", "BodyList", PUBLIC),
    ("outside.observers", "observe", PUBLIC),
    ("outside.sprites", "from_sprites", PUBLIC),
    ("outside.tiles", "from_tiles", PUBLIC),
    ("policies.model", "ModelPolicy", PUBLIC),
    ("policies.policy", "Policy Request", PUBLIC),
    ("policies.remote", "Communicator LocalCommunicator RemotePolicy", PUBLIC),
    ("policies.remote", "_Batch", "policies.remote"),
    ("policies.simple", "FunctionPolicy RandomPolicy ScriptedPolicy", "policies.builtin"),
    ("registration", "register resolve", PUBLIC),
    ("sensors.buffer", "Buffer BufferSensor", PUBLIC),
    ("sensors.buffer", "_tag_and_motion", INERT),
    ("sensors.encoding", "Encoder encoder", PUBLIC),
    ("sensors.encoding", "_one_hot _tag_index", INERT),
    ("sensors.grid", "GridSensor", PUBLIC),
    ("sensors.png", "decompress", PUBLIC),
    ("sensors.ray", "RaySensor", PUBLIC),
    ("sensors.render", "RenderSensor", PUBLIC),
    ("sensors.rig", "Rig", INERT),
    ("sensors.rig", "observe", PUBLIC),
    ("sensors.sensor", "Sensor", PUBLIC),
    ("sensors.snapshot", "Arena Habits Snapshot", INERT),
    ("sensors.spec", "DimensionProperty ObservationSpec ObservationType", PUBLIC),
    ("sensors.suite", "SensorSuite _Plan", INERT),
    ("sensors.vector", "VectorSensor", PUBLIC),
    ("sensors.view", "Seen View", PUBLIC),
    ("simulation", "Result Simulation", INERT),
    ("tasks.controls", "Axis Button Choice", PUBLIC),
    ("tasks.controls", "Controls Moves", INERT),
    ("tasks.food_collector", "FoodCollector", "FoodCollector-v0"),
    ("tasks.grid_world", "GridWorld", "GridWorld-v0"),
    ("tasks.grid_world", "_place=grid_world_place", "storage.old_callbacks"),
    ("tasks.key_door", "KeyDoor _state=state", "KeyDoor-v0"),
    ("tasks.parameters", "Uniform", PUBLIC),
    ("tasks.push_block", "PushBlock", "PushBlock-v0"),
    ("tasks.scene_file", "SceneTask", PUBLIC),
    ("tasks.scene_file.loader", "Draw Touch", INERT),
    ("tasks.scene_file.player", "Player", INERT),
    ("tasks.scene_file.task", "SceneTask", PUBLIC),
    ("tasks.scene_file.tilemap", "TileMap", INERT),
    ("tasks.sorter", "Sorter", "Sorter-v0"),
    ("tasks.sorter", "_cell=sorter_cell _row=sorter_row", "storage.old_callbacks"),
    ("tasks.steering", "cheapest rotated steer swerve", PUBLIC),
    ("tasks.tag", "Tag", "Tag-v0"),
    ("tasks.task", "Outcome Task", PUBLIC),
    ("threads", "Threads", "threads"),
    ("viewer.showing", "play record", PUBLIC),
    ("world.bodies", "Bodies", INERT),
    ("world.bodies", "Group", PUBLIC),
    ("world.engines", "from_box2d from_pymunk", PUBLIC),
    ("world.levels", "random_maze random_rooms reachable tile_centres tiles_at walking_distances", PUBLIC),
    ("world.listing", "BodyList", PUBLIC),
    ("world.physics", "Pace", INERT),
    ("world.queries", "Found", PUBLIC),
    ("world.scene", "Layout", INERT),
    ("world.scene", "Scene", PUBLIC),
    ("world.shapes", "Agent Box Circle Polygon Segment", PUBLIC),
    ("world.traits", "Model", INERT),
    ("world.world", "World", PUBLIC),
]

# The pickles and specs of 1.1.0 name a game by its path, which means the version of that time.
OLD_GAMES = {f"{PACKAGE}.tasks.key_door:KeyDoor": f"{catalogue.NAMESPACE}/KeyDoor-v0"}


class StandIn:
    """Holds an object's attributes, or a named tuple's `values`, for a migration to read."""

    values: tuple[Any, ...]

    def __new__(cls, *values: Any) -> "StandIn":
        new = super().__new__(cls)
        new.values = values
        return new

    def __iter__(self) -> Any:
        return iter(self.values)

    def scripted_action(self) -> None:
        """A request that a communicator kept names this method, and `_random`."""

    _random = scripted_action


@functools.cache
def present(module: str, name: str) -> Any:
    """What an old module's name stands for today."""
    for old, names, home in OLD_PATHS:
        for was, _, renamed in (each.partition("=") for each in names.split()):
            if (f"{PACKAGE}.{old}", was) != (module, name):
                continue
            if home is INERT:
                return type(name, (StandIn,), {"__module__": module})
            if (id := f"{catalogue.NAMESPACE}/{home}") in catalogue.PATHS:
                return vars(sys.modules[task_factory(id).__module__])[renamed or name]
            return vars(importlib.import_module(f"{PACKAGE}.{home}".rstrip(".")))[renamed or name]
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _OldModules(MetaPathFinder, Loader):
    """Imports a module of the table: the real one where it remains, and an empty one where it is gone."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(f"{PACKAGE}.") or not _is_old(name):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:  # a folder that holds only old caches has no origin
            return ModuleSpec(name, self, is_package=True)
        spec.loader, spec.loader_state = self, spec.loader
        return spec

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        if real := module.__spec__.loader_state:
            module.__loader__ = module.__spec__.loader = real
            real.exec_module(module)
        _answer_for_old_names(module)


def _is_old(module: str) -> bool:
    """Whether a module, or a package above one, is in the table."""
    return any(f"{PACKAGE}.{old}.".startswith(f"{module}.") for old, _, _ in OLD_PATHS)


def _answer_for_old_names(module: ModuleType) -> None:
    vars(module).setdefault("__getattr__", functools.partial(present, module.__name__))


def install() -> None:
    """Let plain `pickle.loads` find every old path. Nothing is imported until a pickle asks for it."""
    ALIASES.update(OLD_GAMES)
    for old, _, _ in OLD_PATHS:
        if module := sys.modules.get(f"{PACKAGE}.{old}"):
            _answer_for_old_names(module)
    sys.meta_path.insert(0, _OldModules())
