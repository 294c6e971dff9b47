"""The tasks that come registered: for each id in our namespace, its class and its time limit."""

NAMESPACE = "GridworldSensors"
TASKS: dict[str, tuple[str, int | None]] = {
    "Commons-v0": ("gridworld_sensors.games.commons:Commons", 300),
    "Dodge-v0": ("gridworld_sensors.games.dodge:Dodge", 300),
    "DungeonEscape-v0": ("gridworld_sensors.games.dungeon_escape:DungeonEscape", 200),
    "FoodCollector-v0": ("gridworld_sensors.games.food_collector:FoodCollector", 300),
    "GridWorld-v0": ("gridworld_sensors.games.grid_world:GridWorld", 100),
    "Hallway-v0": ("gridworld_sensors.games.hallway:Hallway", 200),
    "HideAndSeek-v0": ("gridworld_sensors.games.hide_and_seek:HideAndSeek", 150),
    "KeyDoor-v0": ("gridworld_sensors.games.key_door:KeyDoor", 500),
    "KeyDoor-v1": ("gridworld_sensors.games.key_door:KeyDoor", 500),
    "LaserCollector-v0": ("gridworld_sensors.games.laser_collector:LaserCollector", 300),
    "PushBlock-v0": ("gridworld_sensors.games.push_block:PushBlock", 200),
    "Race-v0": ("gridworld_sensors.games.race:Race", 500),
    "Scene-v0": ("gridworld_sensors:SceneTask", None),  # the file holds the limit
    "Soccer-v0": ("gridworld_sensors.games.soccer:Soccer", 300),
    "Sorter-v0": ("gridworld_sensors.games.sorter:Sorter", 200),
    "Tag-v0": ("gridworld_sensors.games.tag:Tag", 100),
}

# Stored data names a shipped task by its id, since its class may move.
PATHS = {f"{NAMESPACE}/{name}": path for name, (path, _) in TASKS.items()}

# An older version of a game is its class with other settings of its sensors.
OLDER = {f"{NAMESPACE}/KeyDoor-v0": {"grid.shape": (11, 11), "grid.cell_size": 2.0}}
