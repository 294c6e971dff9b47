"""Reading a scene file's `[touch]`."""

from gridworld_sensors import validation
from gridworld_sensors.scene_files.source import Source
from gridworld_sensors.scene_files.tables import known_table
from gridworld_sensors.scene_files.touches import Touch
from gridworld_sensors.world.scene import Scene


def load_touches(source: Source, scene: Scene) -> dict[str, Touch]:
    touches = {}
    tables = known_table(source, ("touch",), source.document.get("touch", {}), "tag", scene.layout.groups)
    for tag, table in tables.items():
        given = Touch(**known_table(source, ("touch", tag), table, "effect of a touch:", Touch._fields))
        with source.at("touch", tag):
            touches[tag] = touch = Touch(
                validation.number("reward", given.reward),
                validation.flag("remove", given.remove),
                validation.flag("respawn", given.respawn),
                given.end,
            )
            if not isinstance(touch.end, bool) and touch.end != "last":
                raise ValueError(f'end must be true, false or "last", not {touch.end!r}')
            if touch.end == "last" and not touch.remove:
                raise ValueError('end = "last" waits until none is left, so it needs `remove = true`')
            if touch.remove and touch.respawn:
                raise ValueError("`respawn` already takes the body from its place. Drop it, or `remove`.")
            if tag == "wall" and (touch.remove or touch.respawn):
                raise ValueError("walls stay where they are. Give the bodies that should go another tag.")
    return touches
