"""How long `train FoodCollector` takes to play as well as the script, here and in another checkout.

The learning rate falls over the whole budget, so each budget is a run of its own. The checkouts take turns.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import print_head, print_row

BUDGETS = (120_000, 160_000, 200_000, 240_000, 320_000)  # steps


def train(checkout: Path, seed: int, steps: int) -> tuple[float, float]:
    """The seconds that training took, and the model's score."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "gridworld_sensors", "train", "FoodCollector", "--out", out]
        command += ["--seed", str(seed), "--steps", str(steps)]
        subprocess.run(command, cwd=checkout, check=True, capture_output=True)
        settings = json.loads(Path(out, "settings.json").read_text())
    trained, random, scripted = (settings["returns"][name] for name in ("trained", "random", "scripted"))
    return settings["seconds"], (trained - random) / (scripted - random)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout of another version")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    print_head("Checkout", "Seed", "Steps", "Seconds", "Score")
    for seed in options.seeds:
        trying = {"other": options.other, "this": Path(__file__).parent.parent}
        for steps in BUDGETS:
            for name, checkout in list(trying.items()):
                seconds, score = train(checkout, seed, steps)
                print_row(name, str(seed), f"{steps:,}", f"{seconds:.0f}", f"{score:.3f}")
                if score >= 1:
                    del trying[name]


if __name__ == "__main__":
    main()
