"""The manual's commands for the stock trainer suit its default encoder, which needs 20 cells a side."""

import re
import shlex

import pytest
from worlds import ROOT

from gridworld_sensors import cli
from gridworld_sensors.adapters.mlagents import serving

PAGE = (ROOT / "docs/mlagents-trainer.md").read_text("utf-8")
UNITYS = re.findall(r"^\|.*\| `(\w+ [^`]*--rename[^`]*)`", PAGE, re.MULTILINE)
OURS = [
    re.findall(r"--env-args (.*)", text)[0]
    for text in (path.read_text("utf-8") for path in sorted((ROOT / "envs/mlagents").glob("*.yaml")))
    if not re.search("vis_encode_type: (match3|fully_connected)", text)
]


def test_the_recipes_are_found():
    assert len(UNITYS) == 5
    assert len(OURS) >= 5


@pytest.mark.parametrize("arguments", UNITYS + OURS)
def test_no_recipe_sends_a_picture_that_is_too_small(arguments, silent_port, monkeypatch):
    sent = []
    monkeypatch.setattr(serving, "check_fit", lambda requests, *_: sent.extend(requests))
    cli.main(["connect", *shlex.split(arguments), "--port", str(silent_port), "--wait", "0.01"])
    shapes = {sensor.spec.shape for request in sent for sensor in request.sensors.values()}
    assert shapes
    assert [shape for shape in shapes if len(shape) == 3 and min(shape[:2]) < 20] == []
