"""`compare`, on made-up runs whose truth is known."""

import csv
import json
import warnings
from pathlib import Path

import markdown
import numpy as np
import pytest
import tomli_w
from matplotlib.figure import Figure
from worlds import ROOT

import gridworld_sensors as gs
from gridworld_sensors.experiments import intervals

pytestmark = pytest.mark.usefixtures("small_runs")


def made_up(name, seed, score, config=(), curve=((1, 0.0),), **stored):
    folder, config = Path("runs", name, str(seed)), dict(config)
    folder.mkdir(parents=True)
    (folder / "model.zip").touch()
    (folder / "config.toml").write_text(tomli_w.dumps(config | {"seed": seed}))
    settings = {"env": "Made-v0", "seed": seed, "keywords": config.get("keywords", {})}
    settings["results"] = {"trained": {"aim": 1.0, "score": score}}
    (folder / "settings.json").write_text(json.dumps(settings | stored))
    rows = "".join(f"{steps},{steps / 10},{aim}\n" for steps, aim in curve)
    (folder / "progress.csv").write_text(f"steps,seconds,aim\n0,0,\n{rows}")


def labels(*places):
    return [group.settings for group in gs.compare(places or "runs").groups]


def test_intervals_cover_the_truth_about_as_often_as_they_claim():
    rng = np.random.default_rng(0)
    for group in range(200):
        for seed in range(5):
            made_up(str(group), seed, rng.normal(0.7, 0.1), {"keywords": {"group": group}})
    groups = gs.compare("runs").groups
    for estimates in ([group.mean for group in groups], [group.iqm for group in groups]):
        assert 0.91 <= np.mean([each.low < 0.7 < each.high for each in estimates]) <= 0.985


@pytest.mark.parametrize("seeds", [2, 3, 10])
def test_the_mean_is_covered_with_any_number_of_seeds(seeds):
    _, low, high = np.array(intervals.mean(np.random.default_rng(seeds).normal(3, 2, (seeds, 10_000))))
    assert np.mean((low < 3) & (high > 3)) == pytest.approx(0.95, abs=0.007)


def test_the_estimates_are_those_of_a_textbook_and_one_seed_has_no_interval():
    for seed, score in enumerate([1, 2, 4, 6, 100]):
        made_up("five", seed, score, {"steps": 1000})
    made_up("one", 0, 7, {"steps": 200})
    one, five = (comparison := gs.compare("runs")).groups
    assert one.mean == one.iqm == (7, None, None)
    assert five.mean == pytest.approx((22.6, 22.6 - 53.777, 22.6 + 53.777), abs=0.01)  # 2.776 * 43.31 / √5
    assert five.iqm == pytest.approx((4, 4 - 7.697, 4 + 7.697), abs=0.01)  # 4.303 * 2 / (0.5 * √5)
    assert str(comparison).splitlines()[1].split() == ["200", "1", "7.00", "-", "7.00", "-"]


def test_runs_are_pooled_only_if_nothing_but_the_seed_sets_them_apart():
    ppo, dqn = {"name": "PPO", "gamma": 0.9, "n_steps": 8}, {"name": "DQN", "gamma": 0.9}
    given = {"given": ["algorithm.name"]}
    made_up("a", 0, 1, {"algorithm": ppo, "device": "cpu"}, **given)
    made_up("b", 1, 1, {"algorithm": ppo, "device": "cuda"}, **given)
    made_up("c", 0, 1, {"algorithm": dqn}, **given)
    assert labels() == labels("runs", "runs/a/../a") == [{"algorithm.name": "DQN"}, {"algorithm.name": "PPO"}]
    assert str(gs.compare("runs")).endswith("also differ in these defaults: algorithm.n_steps.")
    made_up("d", 2, 1, {"algorithm": ppo | {"gamma": 0.5}}, **given)  # as if the default had changed
    assert labels("runs/a", "runs/d") == [{"algorithm.gamma": 0.5}, {"algorithm.gamma": 0.9}]
    made_up("e", 3, 1, {"algorithm": ppo}, sensors=[{"name": "grid", "cells": 3}], **given)
    assert len(labels()) == 4
    made_up("f", 0, 1, {"algorithm": ppo}, **given)
    with pytest.raises(ValueError, match="the same seed"):
        labels()


def test_different_games_are_refused_and_an_edited_scene_stands_apart(refusal):
    scene = "GridworldSensors/Scene-v0"
    for seed, (path, text) in enumerate([("/x/a.toml", "1"), ("/y/a.toml", "1"), ("/x/a.toml", "2")]):
        made_up("a", seed, 1, env=scene, keywords={"path": path, "text": text})
    assert sorted(len(group.runs) for group in gs.compare("runs").groups) == [1, 2]
    made_up("b", 0, 1, env=scene, keywords={"path": "/x/b.toml", "text": "1"})
    made_up("c", 0, 1)
    assert "different games: Made-v0, a.toml, b.toml" in refusal("compare", "runs")


def test_a_stopped_run_is_left_out_and_a_missing_score_is_never_averaged(refusal):
    made_up("a", 0, 1)
    made_up("a", 1, None)
    made_up("a", 2, 1, interrupted=True)
    with pytest.warns(UserWarning, match="left out: runs.a.2"):
        comparison = gs.compare("runs")
    assert (comparison.measure, comparison.groups[0].values) == ("aim", [1, 1])
    with warnings.catch_warnings(action="ignore"):
        assert "some runs have no score" in refusal("compare", "runs", "--measure", "score")


@pytest.mark.parametrize(("axis", "unit"), [("steps", 1), ("seconds", 0.1)])
def test_curves_are_averaged_at_equal_x_and_only_where_every_seed_has_one(axis, unit):
    made_up("a", 0, 1, curve=[(x, x) for x in (10, 11, 12, 50, 100)])
    made_up("a", 1, 1, curve=[(x, 3 * x) for x in (30, 200)])
    gs.compare("runs", axis=axis).plot(axes := Figure().subplots())
    x, y = axes.lines[0].get_xydata().T / [[unit], [1]]
    np.testing.assert_allclose([x[0], x[-1], *y], [30, 100, *(2 * x)])
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(200 + 1270.6, abs=0.1)


def test_users_names_stay_text_in_every_format(command):
    names = ["=1+1", "_a$^$ | <b>*c*</b>\n\\input{d} 5% & [e](f)"]
    for number, name in enumerate(names):
        made_up(str(number), 0, -1, {"keywords": {"@key": name}})
    command("compare", "runs", *(f"--out=out.{kind}" for kind in ("csv", "md", "tex", "svg")))
    with open("out.csv", newline="") as file:
        head, first, second = csv.reader(file)
    assert (head[0], first[0], first[3], second[0]) == ("'@key", "'=1+1", "-1.0", names[1])
    page = markdown.markdown(Path("out.md").read_text(), extensions=["tables"])
    assert r"<td>_a&#36;^&#36; | &#60;b&#62;*c*&#60;/b&#62; \input{d} 5% &#38; [e](f)</td>" in page
    assert (
        r"\_a\$\textasciicircum{}\$ \textbar{} \textless{}b\textgreater{}{*}c{*}\textless{}/b\textgreater{} "
        r"\textbackslash{}input\{d\} 5\% \& {[}e{]}(f) &"
    ) in Path("out.tex").read_text()
    assert Path("out.svg").read_text().count("_a$^$") == 2  # in the legend, and beside its row


def test_the_runs_of_earlier_releases_compare():
    run = gs.Run(ROOT / "tests/fixtures/release-1.1/run")
    assert gs.compare(run, measure="aim").groups[0].values == [run.results["trained"]["aim"]]
    made_up("first", 0, 1)
    for name in ("config.toml", "progress.csv"):
        Path("runs/first/0", name).unlink()
    stored = {"env": "Made-v0", "seed": 0, "keywords": {}, "returns": {"trained": 3.0, "random": 0.0}}
    Path("runs/first/0/settings.json").write_text(json.dumps(stored))
    assert (gs.compare("runs").measure, gs.compare("runs").groups[0].values) == ("return", [3])
    gs.compare("runs").figure()
