"""The commands of a step: one array, (worlds, agents, width), with columns for every behaviour's controls."""

from gridworld_sensors.core.actions import ActionCodec, side_by_side
from gridworld_sensors.rules.controls import Control
from gridworld_sensors.rules.declarations import Declarations, controls_of

DRIVE = ("forward", "turn", "side")  # in the order in which physics takes them


class Commands:
    """`sizes` are the most values that each control has in any behaviour, and `branches` lay those out."""

    def __init__(self, task: Declarations) -> None:
        layout = task.scene.layout
        self.slots = {behaviour: layout.groups[behaviour] for behaviour in layout.behaviours}
        self.controls, self.agents = controls_of(task), layout.agents.stop
        self.kinds: dict[str, Control] = {}
        self.sizes: dict[str, int] = {}
        for controls in self.controls.values():
            for name, control in controls.items():
                if type(self.kinds.setdefault(name, control)) is not type(control):
                    raise TypeError(
                        f"control {name!r} must be of one kind in all behaviours, or have two names"
                    )
                self.sizes[name] = max(self.sizes.get(name, 0), len(control.labels))
        self.columns = side_by_side({name: control.width for name, control in self.kinds.items()})
        self.branches = side_by_side(self.sizes)
        self.width = sum(control.width for control in self.kinds.values())

    def codec(self, behaviour: str, continuous: bool) -> ActionCodec:
        return ActionCodec(self.controls[behaviour], self.columns, continuous)

    def mask_columns(self, codec: ActionCodec) -> list[int]:
        """Where a behaviour's branches, side by side, are in a mask of all controls."""
        return [
            self.branches[name].start + k
            for name, size in zip(codec.controls, codec.sizes, strict=True)
            for k in range(size)
        ]
