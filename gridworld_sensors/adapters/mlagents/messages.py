"""The protobuf messages of ML-Agents' protocol 1.5.0, as far as we use them.

Only field numbers and wire types cross the wire, so the names are ours. The classes are built at import in a
private pool: generated code would tie us to one release of protobuf, and clash with ML-Agents' own.
"""

import enum
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

MESSAGE_LIMIT = 4 << 20  # bytes; the stock server has no setting for it
GO_ON, STOP = 200, 400  # Header.status
PNG = 1  # Observation.compression


class Command(enum.IntEnum):
    STEP = 0
    RESET = 1
    QUIT = 2


# Message: {field: (number, type)}, where a type in a list is repeated. On the wire a map is a repeated
# (key, value) message and packed floats are their bytes, which spares a loop over every number.
_SCHEMA: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Message": {"header": (1, "Header"), "output": (2, "Output"), "input": (3, "Input")},
    "Header": {"status": (1, "int32")},
    # From the worlds to the trainer
    "Output": {"step": (1, "StepOutput"), "setup": (2, "SetupOutput")},
    "SetupOutput": {
        "name": (1, "string"),
        "protocol_version": (2, "string"),
        "behaviours": (5, ["Behaviour"]),
        "package_version": (7, "string"),
        "capabilities": (8, "Capabilities"),
    },
    "Capabilities": {
        "base": (1, "bool"),
        "joined_pngs": (2, "bool"),
        "channel_mapping": (3, "bool"),
        "hybrid_actions": (4, "bool"),
        "variable_length": (6, "bool"),
        "groups": (7, "bool"),
    },
    "Behaviour": {"name": (7, "string"), "is_training": (8, "bool"), "actions": (9, "ActionSpec")},
    "ActionSpec": {"continuous": (1, "int32"), "branches": (2, "int32"), "branch_sizes": (3, ["int32"])},
    "StepOutput": {"behaviours": (2, ["AgentsEntry"]), "side_channel": (3, "bytes")},
    "AgentsEntry": {"key": (1, "string"), "value": (2, "Agents")},
    "Agents": {"agents": (1, ["Agent"])},
    "Agent": {
        "reward": (7, "float"),
        "done": (8, "bool"),
        "interrupted": (9, "bool"),
        "id": (10, "int32"),
        "forbidden": (11, ["bool"]),
        "observations": (13, ["Observation"]),
        "group": (14, "int32"),
        "group_reward": (15, "float"),
    },
    "Observation": {
        "shape": (1, ["int32"]),
        "compression": (2, "int32"),
        "png": (3, "bytes"),
        "floats": (4, "Floats"),
        "channel_mapping": (5, ["int32"]),
        "dimension_properties": (6, ["int32"]),
        "type": (7, "int32"),
        "name": (8, "string"),
    },
    "Floats": {"packed": (1, "bytes")},
    # From the trainer to the worlds
    "Input": {"step": (1, "StepInput"), "setup": (2, "SetupInput")},
    "SetupInput": {
        "seed": (1, "int32"),
        "protocol_version": (2, "string"),
        "package_version": (3, "string"),
        "areas": (5, "int32"),
    },
    "StepInput": {"behaviours": (1, ["ActionsEntry"]), "command": (4, "int32"), "side_channel": (5, "bytes")},
    "ActionsEntry": {"key": (1, "string"), "value": (2, "Actions")},
    "Actions": {"actions": (1, ["Action"])},
    "Action": {"continuous": (6, ["float"]), "discrete": (7, ["int32"])},
}


def _build_pool() -> descriptor_pool.DescriptorPool:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="link.proto", syntax="proto3")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for field_name, (number, declared) in fields.items():
            repeated = isinstance(declared, list)
            kind = declared[0] if isinstance(declared, list) else declared
            message.field.add(
                name=field_name,
                number=number,
                label=field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL,
                type=field.TYPE_MESSAGE if kind in _SCHEMA else getattr(field, f"TYPE_{kind.upper()}"),
                type_name=f".{kind}" if kind in _SCHEMA else None,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


_POOL = _build_pool()
Message: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("Message"))
Observation: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("Observation"))
