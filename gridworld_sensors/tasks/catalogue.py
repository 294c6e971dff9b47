"""The tasks that come registered: for each id in our namespace, its class and its time limit."""

TASKS: dict[str, tuple[str, int | None]] = {
    "FoodCollector-v0": ("gridworld_sensors.tasks.food_collector:FoodCollector", 300),
}
