"""The arrays in which a Game's hooks find their agents' actions, and leave rewards, `info` and masks."""

import numpy as np

from gridworld_sensors import validation
from gridworld_sensors.compiling import Entries, helper, kernel
from gridworld_sensors.core.commands import DRIVE, Commands
from gridworld_sensors.core.results import (
    FINISHED,
    REWARD,
    TERMINATED,
    TERMS,
    TRUNCATED,
    Result,
    entry_of,
    form_of,
)
from gridworld_sensors.rules.cells import Axes, Cells, Flags, Named, Options, cells_of
from gridworld_sensors.rules.controls import Axis, Button, Choice, Moves
from gridworld_sensors.rules.game import Game
from gridworld_sensors.rules.one_world import Play
from gridworld_sensors.world.shapes import starting_values
from gridworld_sensors.world.world import World


class GameTables:
    """How one game's are laid out. An action is a command, and then a column for each of DRIVE."""

    def __init__(self, game: Game, commands: Commands) -> None:
        self.commands, terms = commands, validation.names("`rewards`", game.rewards)
        for declared in ("team_terms", "shaping_terms"):
            for name in getattr(game, declared):
                validation.one_of(f"term in `{declared}`, which `rewards` lacks:", name, terms)
        info = {key: np.asarray(value) for key, value in starting_values("`info`", game.info).items()}
        self.form = form_of(terms, tuple(entry_of(key, value, 0) for key, value in info.items()))
        self.blank = Result.blank(1, 1, self.form)  # an agent's row, as each step starts
        for key, values in self.blank.info.items():
            values[...] = info[key]

        self.columns = {name: commands.width + k for k, name in enumerate(DRIVE)}
        for name, control in commands.kinds.items():
            if name in DRIVE and isinstance(control, Choice):
                raise TypeError(
                    f"{name!r} drives the body, so it cannot be a Choice. Give that another name."
                )
            start = commands.columns[name].start
            self.columns |= (
                {"forward": start, "turn": start + 1} if isinstance(control, Moves) else {name: start}
            )
        self.drive_columns = np.array([self.columns[name] for name in DRIVE])
        self.owned = np.zeros((commands.agents, commands.width), bool)  # the columns of each agent's controls
        for behaviour, slots in commands.slots.items():
            for name in commands.controls[behaviour]:
                self.owned[slots, commands.columns[name]] = True
        self.sides = np.empty(commands.agents, np.int64)
        for number, members in enumerate(game.scene.layout.sides.values()):
            self.sides[members] = number

    def play(self, batch: World, strings: list[str]) -> Play:
        """Fresh arrays for a batch."""
        commands, form, shape = self.commands, self.form, (len(batch), self.commands.agents)
        table, action = np.empty((*shape, form.cells)), np.zeros((*shape, commands.width + len(DRIVE)))
        table[...] = self.blank.table
        actions = {name: self._cells(name, action[..., column]) for name, column in self.columns.items()}
        branches = {
            name: (branch.start, -isinstance(commands.kinds[name], Axis), branch.stop - branch.start)
            for name, branch in commands.branches.items()
        }
        return Play(
            batch,
            strings,
            table=table,
            action=action,
            actions=Named("control", actions),
            info=Named("key of `info`", {key: cells_of(form.entry(table, key), 2) for key in form.info}),
            terms=Named("reward term", {name: k for k, name in enumerate(form.terms)}),
            earned=table[..., TERMS : TERMS + len(form.terms)],
            finished=table[..., FINISHED],
            ends=table[:, 0, TERMINATED : TRUNCATED + 1],
            branches=Named("control", branches),
            allowed=np.ones((*shape, sum(commands.sizes.values())), bool),
        )

    def _cells(self, name: str, values: np.ndarray) -> Cells:
        control = self.commands.kinds.get(name)
        if isinstance(control, Choice):
            return Options(values, self.commands.sizes[name])
        return Flags(values) if isinstance(control, Button) else Axes(values)


@helper
def _copy_drive(action: np.ndarray, columns: np.ndarray, drive: np.ndarray) -> None:
    for world in range(len(action)):
        for agent in range(action.shape[1]):
            for k in range(len(columns)):
                drive[world, agent, k] = action[world, agent, columns[k]]


@kernel
def _open_frame(
    blank: np.ndarray,
    table: np.ndarray,
    action: np.ndarray,
    columns: np.ndarray,
    drive: np.ndarray,
    terms: int,
    commands: np.ndarray,
    before: np.ndarray,
    resting: np.ndarray,
) -> None:
    """Hand agents their commands, and blank rows. A resting world's rows are as `before`, less rewards."""
    for world in range(len(table)):
        for agent in range(table.shape[1]):
            for cell in range(table.shape[2]):
                kept = resting[world] and cell != REWARD and not TERMS <= cell < TERMS + terms
                table[world, agent, cell] = before[world, agent, cell] if kept else blank[0, 0, cell]
            for k in range(action.shape[2]):
                given = k < commands.shape[2] and before[world, agent, FINISHED] == 0
                action[world, agent, k] = commands[world, agent, k] if given else 0.0
    _copy_drive(action, columns, drive)


@kernel
def _update_drive(action: np.ndarray, columns: np.ndarray, drive: np.ndarray) -> None:
    _copy_drive(action, columns, drive)


@kernel
def _take_commands(action: np.ndarray, owned: np.ndarray, scripted: np.ndarray, commands: np.ndarray) -> int:
    """Copy the `scripted` agents' actions. Returns -1 if any has one of DRIVE that is no control."""
    width = commands.shape[2]
    for world in range(len(action)):
        for agent in range(action.shape[1]):
            for k in range(action.shape[2]):
                if k < width and scripted[agent]:
                    commands[world, agent, k] = action[world, agent, k] if owned[agent, k] else 0.0
                elif k >= width and action[world, agent, k]:
                    return -1
    return 0


@kernel
def _pay_the_absent(
    worlds: np.ndarray, sides: np.ndarray, terms: np.ndarray, paid: np.ndarray, table: np.ndarray
) -> None:
    """A loop skips removed agents. So one that got nothing of a team's term gets what its side did."""
    for world in range(len(table)):
        for k in range(len(terms)):
            if terms[k].of_team:
                paid[:] = 0.0
                for agent in range(len(sides)):
                    paid[sides[agent]] = paid[sides[agent]] or table[world, agent, terms[k].cell]
                for agent in range(len(sides)):
                    if not (worlds[world, agent].alive or table[world, agent, terms[k].cell]):
                        table[world, agent, terms[k].cell] = paid[sides[agent]]


OPEN_FRAME, UPDATE_DRIVE = Entries(_open_frame), Entries(_update_drive)
TAKE_COMMANDS, PAY_THE_ABSENT = Entries(_take_commands), Entries(_pay_the_absent)
