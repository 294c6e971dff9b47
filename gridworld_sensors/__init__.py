"""Unity ML-Agents' sensors for Gymnasium, without Unity. Importing this registers the tasks."""

from gridworld_sensors import public_paths, registration
from gridworld_sensors.adapters.env import TaskEnv
from gridworld_sensors.adapters.vector import TaskVectorEnv
from gridworld_sensors.checking import check_task
from gridworld_sensors.compiling import progress
from gridworld_sensors.experiments.compare import compare
from gridworld_sensors.experiments.comparison import Comparison
from gridworld_sensors.experiments.sweep import sweep
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.policies.policy import Policy, Request
from gridworld_sensors.policies.remote import Communicator, LocalCommunicator, RemotePolicy
from gridworld_sensors.registration import register, resolve
from gridworld_sensors.rules.body import Body
from gridworld_sensors.rules.controls import Axis, Button, Choice
from gridworld_sensors.rules.game import Game
from gridworld_sensors.rules.keywords import check_count, check_number
from gridworld_sensors.rules.one_world import OneWorld
from gridworld_sensors.rules.parameters import Uniform
from gridworld_sensors.rules.per_body import per_body
from gridworld_sensors.rules.steering import cheapest, rotated, steer, swerve
from gridworld_sensors.rules.task import Outcome, Task
from gridworld_sensors.rules.vector import Vector
from gridworld_sensors.scene_files import SceneTask
from gridworld_sensors.sensors.buffer import Buffer, BufferSensor
from gridworld_sensors.sensors.encoding import Encoder, encoder
from gridworld_sensors.sensors.grid import GridSensor
from gridworld_sensors.sensors.png import decompress
from gridworld_sensors.sensors.ray import RaySensor
from gridworld_sensors.sensors.render import RenderSensor
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.sensors.spec import DimensionProperty, ObservationSpec, ObservationType
from gridworld_sensors.sensors.vector import VectorSensor
from gridworld_sensors.sensors.view import Seen, View
from gridworld_sensors.sensors.whole_world import WorldSensor
from gridworld_sensors.storage import old_paths, release_1_0, shipped_sensors
from gridworld_sensors.storage.records import remake
from gridworld_sensors.storage.saved_states import restore_state, save_state
from gridworld_sensors.storage.shipped_sensors import task_sensor
from gridworld_sensors.training.evaluate import evaluate
from gridworld_sensors.training.evaluation import Table
from gridworld_sensors.training.run import Run
from gridworld_sensors.training.train import train
from gridworld_sensors.viewer import play, record
from gridworld_sensors.world.bodies import Group
from gridworld_sensors.world.levels import random_maze, random_rooms, reachable, walking_distances
from gridworld_sensors.world.map_files import Map, read_map
from gridworld_sensors.world.map_text import read_levels
from gridworld_sensors.world.placement.tiles import tile_centres, tiles_at
from gridworld_sensors.world.queries import Found
from gridworld_sensors.world.scene import Scene
from gridworld_sensors.world.shapes import Agent, Box, Circle, Polygon, Segment
from gridworld_sensors.world.world import World
from gridworld_sensors.wrapping.body_list import BodyList
from gridworld_sensors.wrapping.engines import from_box2d, from_pymunk
from gridworld_sensors.wrapping.observers import observe
from gridworld_sensors.wrapping.sprites import from_sprites
from gridworld_sensors.wrapping.tiles import from_tiles
from gridworld_sensors.wrapping.wrapper import SensorObservation

__all__ = [
    "Agent",
    "Axis",
    "Body",
    "BodyList",
    "Box",
    "Buffer",
    "BufferSensor",
    "Button",
    "Choice",
    "Circle",
    "Communicator",
    "Comparison",
    "DimensionProperty",
    "Encoder",
    "Found",
    "Game",
    "GridSensor",
    "Group",
    "LocalCommunicator",
    "Map",
    "ModelPolicy",
    "ObservationSpec",
    "ObservationType",
    "OneWorld",
    "Outcome",
    "Policy",
    "Polygon",
    "RaySensor",
    "RemotePolicy",
    "RenderSensor",
    "Request",
    "Run",
    "Scene",
    "SceneTask",
    "Seen",
    "Segment",
    "Sensor",
    "SensorObservation",
    "Table",
    "Task",
    "TaskEnv",
    "TaskVectorEnv",
    "Uniform",
    "Vector",
    "VectorSensor",
    "View",
    "World",
    "WorldSensor",
    "cheapest",
    "check_count",
    "check_number",
    "check_task",
    "compare",
    "decompress",
    "encoder",
    "evaluate",
    "from_box2d",
    "from_pymunk",
    "from_sprites",
    "from_tiles",
    "observe",
    "per_body",
    "play",
    "random_maze",
    "random_rooms",
    "reachable",
    "read_levels",
    "read_map",
    "record",
    "register",
    "remake",
    "resolve",
    "restore_state",
    "rotated",
    "save_state",
    "steer",
    "sweep",
    "swerve",
    "task_sensor",
    "tile_centres",
    "tiles_at",
    "train",
    "walking_distances",
]

public_paths.claim(__name__)
progress.install()
registration.register_catalogue()
shipped_sensors.install()
old_paths.install()
release_1_0.install()
