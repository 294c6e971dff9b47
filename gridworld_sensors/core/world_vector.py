"""All of a world as one vector, for critics that may see what agents cannot."""

import numpy as np

from gridworld_sensors.world.world import World


def vector(world: World) -> np.ndarray:
    """(worlds, values): a row for each slot, zeros while its body is absent, and then the world's fields.

    A row is 1, the position as a share of half the arena, the velocity as a share of `max_speed`, the cosine
    and sine of the angle, the spin, the index of the tag, and the body's fields.
    """
    scene, worlds = world.scene, len(world)
    columns = [
        np.ones_like(world.angle),
        world.position / np.divide(world.size, 2),
        world.velocity / scene.max_speed,
        np.cos(world.angle),
        np.sin(world.angle),
        world.spin,
        world.records["tag"],
        *(world[name] for name in scene.body_fields),
    ]
    rows = np.concatenate([column.reshape(worlds, world.count, -1) for column in columns], axis=-1)
    parts = [np.where(world.alive[..., None], rows, 0), *(world[name] for name in scene.world_fields)]
    return np.concatenate([part.reshape(worlds, -1) for part in parts], axis=-1).astype(np.float32)
