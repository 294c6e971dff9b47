"""Draw docs/images/concepts.svg: worlds, the array that holds their bodies, and the order of a step."""

from pathlib import Path

INK, FAINT, FLOOR, BLUE, RED, GREEN, GOLD = (
    "#263238",
    "#607d8b",
    "#1b2026",
    "#56b4e9",
    "#f0705a",
    "#2bb68f",
    "#f0c542",
)
SLOTS = [BLUE, BLUE, RED, GREEN, GREEN, GREEN, GOLD, GOLD]
WORLDS = [  # each slot's place, or None where its body is absent
    [(35, 95), (80, 105), (115, 35), (30, 35), (70, 55), (120, 90), None, None],
    [(30, 40), (45, 105), (115, 100), (75, 25), None, (120, 45), (78, 103), None],
    [(110, 100), (70, 75), (30, 30), (28, 100), (120, 50), (85, 22), (50, 52), (90, 103)],
]
STEP = {
    "1 Decide": "you and policies",
    "2 Act": "task.act",
    "3 Move": "physics",
    "4 Judge": "task.step",
    "5 Sense": "sensors",
}


def text(x, y, words, anchor="middle", fill=INK, weight="normal"):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{fill}" font-weight="{weight}">{words}</text>'


def box(x, y, width, height, fill, stroke="none"):
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="4" fill="{fill}" stroke="{stroke}"/>'


def line(path, arrow=False):
    head = 'marker-end="url(#head)"' if arrow else ""
    return f'<path d="{path}" fill="none" stroke="{FAINT}" stroke-width="1.5" {head}/>'


def worlds():
    yield text(20, 30, "One scene, a batch of three worlds", "start", weight="bold")
    for number, places in enumerate(WORLDS):
        left = 20 + 160 * number
        yield box(left, 45, 148, 130, FLOOR) + text(left + 74, 194, f"world {number}", fill=FAINT)
        for slot, (color, place) in enumerate(zip(SLOTS, places, strict=True)):
            if place:
                x, y, radius = left + place[0], 45 + place[1], 13 if slot < 3 else 9
                yield f'<circle cx="{x}" cy="{y}" r="{radius}" fill="{color}"/>' + text(x, y + 5, slot)
    legend = {
        BLUE: '"ship", an agent of team 0',
        RED: '"ship", an agent of team 1',
        GREEN: '"food"',
        GOLD: '"shot"',
    }
    yield text(530, 30, "Bodies have tags", "start", weight="bold")
    for row, (color, words) in enumerate(legend.items()):
        yield f'<circle cx="540" cy="{62 + 30 * row}" r="9" fill="{color}"/>'
        yield text(558, 67 + 30 * row, words, "start")


def array():
    yield text(20, 238, "Every array is (worlds, bodies, ...)", "start", weight="bold")
    for slot, color in enumerate(SLOTS):
        left = 100 + 82 * slot
        yield text(left + 39, 266, f"slot {slot}", fill=FAINT)
        for number, places in enumerate(WORLDS):
            top = 275 + 28 * number
            yield box(left, top, 78, 24, color if places[slot] else "white", color)
            yield "" if places[slot] else text(left + 39, top + 17, "not alive", fill=FAINT)
    for number in range(len(WORLDS)):
        yield text(20, 292 + 28 * number, f"world {number}", "start", FAINT)
    for first, count, name in [(0, 3, "ship"), (3, 3, "food"), (6, 2, "shot")]:
        left, width = 100 + 82 * first, 82 * count - 4
        yield line(f"M{left + 2} 361 v7 h{width - 4} v-7") + text(left + width / 2, 387, f'group "{name}"')
    yield text(221, 406, "one behaviour, on two teams", fill=FAINT)


def step():
    yield text(20, 448, "One step, for all worlds at once", "start", weight="bold")
    for number, (name, who) in enumerate(STEP.items()):
        left, yours = 20 + 150 * number, who.startswith("task")
        yield box(left, 462, 132, 56, "#fff3cd" if yours else "#eceff1", FAINT)
        yield text(left + 66, 485, name, weight="bold") + text(left + 66, 506, who)
        yield line(f"M{left + 132} 490 h16", arrow=True) if number < len(STEP) - 1 else ""
    yield line("M686 518 v22 H86 v-20", arrow=True) + text(386, 560, "observation and reward", fill=FAINT)


parts = [
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 775 575" width="775" font-family="sans-serif"',
    'font-size="14"><marker id="head" orient="auto" markerWidth="6" markerHeight="6" refX="5" refY="3">',
    f'<path d="M0 0 L6 3 L0 6z" fill="{FAINT}"/></marker>',
    box(0, 0, 775, 575, "white"),
    *worlds(),
    *array(),
    *step(),
    "</svg>\n",
]
(Path(__file__).parents[1] / "images/concepts.svg").write_text("\n".join(filter(None, parts)), "utf-8")
