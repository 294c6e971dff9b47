"""The sheet that lists the keys: the game's, and then the viewer's own."""

from gridworld_sensors.viewer.canvas import Canvas
from gridworld_sensors.viewer.keyboard import spelt
from gridworld_sensors.viewer.parameters import values_of
from gridworld_sensors.viewer.sessions import Session

COMMANDS = {
    ("p",): "hand over between keyboard and policy",
    ("tab",): "watch the next agent (Shift: the previous)",
    (" ", "n"): "pause or go on; take a single step",
    ("t",): "step only when a key is pressed, or not",
    ("+", "-"): "faster, slower",
    ("r",): "start a new episode",
    ("m",): "change the task's parameters",
    ("1", "o"): "switch one overlay (1 to 9), or all",
    ("v",): "show or hide the game's own frame",
    ("c",): "show the grids' next channel",
    ("pageup", "pagedown"): "show panels that do not fit",
    ("h", "escape"): "show or hide this help; close",
}
MOUSE = (
    ("Hover", "read a cell, a row or a body"),
    ("Click", "enlarge a panel by its heading; pick a channel"),
    ("Drag", "move a body while paused; the wheel turns it"),
    ("Wheel", "zoom the world; scroll a panel (Shift: sideways)"),
)


def draw_help(canvas: Canvas, session: Session) -> None:
    absent: dict[tuple[str, ...], bool] = {
        ("m",): not values_of(session.simulation),
        ("v",): session.view is None or session.picture is None,
    }
    own = [
        (", ".join(f"Ctrl+{spelt(key)}" if session.uses(key) else spelt(key) for key in keys), effect)
        for keys, effect in COMMANDS.items()
        if not absent.get(keys)
    ]
    game = list(session.keys.help) if session.keys else []
    if any(map(session.uses, "wasd")):
        game.append(("Arrows", "the same as W, A, S and D"))
    lines = (canvas.surface.get_height() - 6 * canvas.gap) // canvas.line - len(own) - len(MOUSE) - 2
    if len(game) > lines:
        game[lines - 1 :] = [("", f"and {len(game) - lines + 1} more, in a taller window")]
    canvas.sheet("Keys and mouse", [*game, ("", ""), *own, *MOUSE], None)
