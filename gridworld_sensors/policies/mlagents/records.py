"""Requests as the trainer's agent records, and its replies as actions."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from gymnasium import spaces

from gridworld_sensors.policies.mlagents.messages import MESSAGE_LIMIT, PNG, Message, Observation
from gridworld_sensors.policies.policy import Request
from gridworld_sensors.sensors import png
from gridworld_sensors.sensors.spec import ObservationSpec

Writer = Callable[[Message, np.ndarray], None]

_RECORD_BYTES = 256  # room beside an agent's observations, for its rewards, mask and stats


def wire_name(request: Request) -> str:
    return f"{request.behaviour}?team={request.team}"


def describe(behaviour: Message, request: Request) -> None:
    """Fill in a Behaviour message."""
    behaviour.name, behaviour.is_training = wire_name(request), True
    if isinstance(request.action_space, spaces.Discrete):
        behaviour.actions.branches = 1
        behaviour.actions.branch_sizes.append(request.action_space.n)
    else:
        behaviour.actions.continuous = request.action_space.shape[0]


def writers(request: Request, all_png: bool) -> dict[str, Writer]:
    """For each sensor, a function that fills in an Observation message from one agent's array."""
    return {
        name: _writer(name, sensor.spec, all_png or sensor.compression == "png")
        for name, sensor in sorted(request.sensors.items())
    }


def add_records(agents: Message, request: Request, sensors: Mapping[str, Writer], groups: list[int]) -> None:
    """Add an Agent message for each row of `request`. A group's reward goes apart from the rest."""
    together = np.where(groups, 0.0 if request.team_reward is None else request.team_reward, 0.0)
    columns = {
        "id": request.agents.tolist(),
        "reward": (request.reward - together).tolist(),
        "group": groups,
        "group_reward": together.tolist(),
        "done": (request.terminated | request.truncated).tolist(),
        "interrupted": (request.truncated & ~request.terminated).tolist(),
    }
    if request.action_mask is not None:
        columns["forbidden"] = (~request.action_mask).tolist()
    for row in range(len(request.agents)):
        record = agents.add(**{field: column[row] for field, column in columns.items()})
        for name, write in sensors.items():
            write(record.observations.add(), request.observations[name][row])


def read_actions(reply: Message, request: Request) -> np.ndarray:
    """The actions in a StepInput for the agents of `request`. They carry no ids, and go by order."""
    name, space = wire_name(request), request.action_space
    actions = [action for entry in reply.behaviours if entry.key == name for action in entry.value.actions]
    if len(actions) != len(request.agents):
        raise ValueError(
            f"the trainer sent {len(actions)} actions for {len(request.agents)} agents of {name}"
        )
    expected = (1, 0) if isinstance(space, spaces.Discrete) else (0, space.shape[0])
    for agent, action in zip(request.agents, actions, strict=True):
        if (len(action.discrete), len(action.continuous)) != expected:
            raise ValueError(
                f"the trainer sent {len(action.discrete)} discrete and {len(action.continuous)} continuous "
                f"values for agent {agent} of {name}, which takes {expected[0]} and {expected[1]}"
            )
    values = np.array([[*action.discrete, *action.continuous] for action in actions], space.dtype)
    return values[:, 0] if isinstance(space, spaces.Discrete) else values


def check_fit(requests: Iterable[Request], worlds: int, all_png: bool) -> None:
    """Refuse a number of worlds like those of `requests` whose message could pass the trainer's limit."""
    sizes: Counter[str] = Counter()  # bytes in one world, by sensor
    spare = 0
    for request in requests:
        agents = int((request.worlds == request.worlds[0]).sum())
        spare += agents * _RECORD_BYTES
        for name, write in writers(request, all_png).items():
            observation = Observation()
            write(observation, request.observations[name][0])
            sizes[name] += agents * observation.ByteSize()
    each = 2 * sizes.total() + spare  # when episodes end, last and first observations share a message
    if worlds * each > MESSAGE_LIMIT:
        largest, size = sizes.most_common(1)[0]
        fit = MESSAGE_LIMIT // each
        remedies = [f"reduce --worlds to {fit}"] if fit else []
        remedies += [] if all_png else ["send grids and pictures as PNG with --png"]
        remedies += [f"shrink or leave out of --sensors the largest, {largest!r} ({size:,} bytes a world)"]
        raise ValueError(
            f"a message for {worlds:,} worlds could take {worlds * each / 2**20:,.2f} MiB, past the "
            f"trainer's limit of 4 MiB: {', or '.join(remedies)}"
        )


def _writer(name: str, spec: ObservationSpec, wants_png: bool) -> Writer:
    visual = len(spec.shape) == 3
    axes = (2, 0, 1) if visual else tuple(range(len(spec.shape)))  # the trainer wants channels first
    as_png = wants_png and visual and png.is_normalised(spec)
    heading = Observation(
        name=name,
        shape=[spec.shape[axis] for axis in axes],
        dimension_properties=[int(spec.dimension_properties[axis]) for axis in axes],
        type=int(spec.observation_type),
    )
    if as_png:
        heading.compression = PNG
        heading.channel_mapping.extend(png.channel_mapping(spec))

    def write(observation: Message, array: np.ndarray) -> None:
        observation.CopyFrom(heading)
        if as_png:
            observation.png = png.compress(array, spec)
        else:
            floats = array / np.float32(255) if spec.dtype == np.uint8 else array
            observation.floats.packed = floats.astype("<f4", copy=False).transpose(axes).tobytes()

    return write
