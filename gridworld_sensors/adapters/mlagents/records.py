"""Requests as the trainer's agent records."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from gridworld_sensors.adapters.mlagents.messages import MESSAGE_LIMIT, PNG, Message, Observation
from gridworld_sensors.policies.policy import Request
from gridworld_sensors.sensors import png
from gridworld_sensors.sensors.spec import ObservationSpec

Writer = Callable[[Message, np.ndarray], None]

_RECORD_BYTES = 256  # beside an agent's observations, for its rewards and the frames of its message
_STAT_BYTES = 48  # of a reward term's total, beside the names in its key


def writers(request: Request, all_png: bool) -> dict[str, Writer]:
    """For each sensor, a function that fills in an Observation message from one agent's array."""
    return {
        name: _writer(name, sensor.spec, all_png or sensor.compression == "png")
        for name, sensor in sorted(request.sensors.items())
    }


def add_records(
    agents: Message,
    request: Request,
    sensors: Mapping[str, Writer],
    groups: list[int],
    forbidden: np.ndarray | None,
) -> None:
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
    if forbidden is not None:
        columns["forbidden"] = forbidden.tolist()
    for row in range(len(request.agents)):
        record = agents.add(**{field: column[row] for field, column in columns.items()})
        for name, write in sensors.items():
            write(record.observations.add(), request.observations[name][row])


def check_fit(requests: Iterable[Request], worlds: int, all_png: bool) -> None:
    """Refuse a number of worlds like those of `requests` whose message could pass the trainer's limit."""
    sizes: Counter[str] = Counter()  # bytes in one world, by sensor
    spare = 0
    for request in requests:
        agents = int((request.worlds == request.worlds[0]).sum())
        stats = sum(_STAT_BYTES + len(request.behaviour) + len(term) for term in request.terms)
        spare += agents * (_RECORD_BYTES + stats + 2 * len(request.codec.table))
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
