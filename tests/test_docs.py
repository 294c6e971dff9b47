"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import sys
import types

import gymnasium as gym
import minigrid  # noqa: F401  # its ids are registered only once, so `reader` must find them there
import pytest
from worlds import ROOT

import gridworld_sensors as gs
from gridworld_sensors import cli, limits

PAGES = [ROOT / "README.md", ROOT / "envs/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RECIPES = ROOT / "docs/sweeps.md"
RELEASED = sorted((ROOT / "tests/fixtures").glob("manual-*/*.md"))

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")


def examples(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """An empty folder to work in, and Gymnasium's registry as it was afterwards."""
    registered = dict(gym.registry)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    gym.registry.clear()
    gym.registry.update(registered)


@pytest.fixture
def run(reader, monkeypatch):
    def run(page, envs):
        shutil.copytree(envs, reader / "envs")
        module = types.ModuleType("example")
        monkeypatch.setitem(sys.modules, "example", module)
        for number, example in enumerate(examples(page), 1):
            exec(compile(example, f"example {number} of {page.name}", "exec"), vars(module))

    return run


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p != RECIPES], ids=lambda page: page.name
)
def test_a_pages_examples_run_from_top_to_bottom(page, run):
    run(page, ROOT / "envs")


def test_the_recipes_prune_a_study_and_log_a_run(reader, monkeypatch):
    """With a few short trials, in Optuna and Weights & Biases themselves."""
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(reader))
    study, tracking = examples(RECIPES)
    brief = '384, "worlds": 4, "evaluation": {"episodes": 1}'
    brief += ', "keywords": {"max_episode_steps": 8, "size": 14}'
    study = study.replace("200_000", brief).replace("50_000", "1").replace("n_trials=20", "n_trials=4")
    exec(study, names := {})
    trials = names["study"].trials
    runs = sorted(map(gs.Run, (reader / "runs").iterdir()), key=lambda run: run.settings["seed"])
    assert {trial.state.name for trial in trials} == {"COMPLETE", "PRUNED"}
    for trial, run in zip(trials, runs, strict=True):
        assert trial.intermediate_values == {row["steps"]: row["aim"] for row in run.progress if "aim" in row}
        assert ("trained" in run.results) == (trial.state.name == "COMPLETE")
    exec(tracking + "    summary = dict(tracker.summary)", names)
    names["wandb"].teardown()
    assert (names["summary"]["steps"], names["summary"]["test"]["aim"]) == (
        384,
        names["run"].results["trained"]["aim"],
    )
    assert b"reward/food" in next(reader.glob("wandb/offline-run-*/*.wandb")).read_bytes()


@pytest.mark.parametrize("page", RELEASED, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_the_examples_of_earlier_releases_still_run(page, run):
    run(page, page.with_name("envs"))


def test_the_tutorial_prints_what_it_says_and_its_commands_work(run, reader, capsys):
    """It trains only briefly here, and records a step in place of each window."""
    page = ROOT / "docs/tutorial.md"
    run(page, ROOT / "envs")
    *printed, table = examples(page, "text")
    assert capsys.readouterr().out == "".join(printed)

    (reader / "balloons.py").write_text(examples(page)[-1])
    brief = {"train": "train {} --steps 64 --episodes 2", "play": "record {} --steps 1 --out seen.png"}
    for line in "".join(examples(page, "sh")[1:]).splitlines():
        program, verb, rest = line.split(maxsplit=2)
        if program == "python":
            exec(shlex.split(rest)[0], {})
        else:
            assert cli.main(brief[verb].format(rest).split()) == 0, line
    assert table.splitlines()[0] in capsys.readouterr().out
    assert (reader / "runs/Balloons/curve.png").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ \[?([^]\n]*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    pages = [page.name for page in PAGES[2:] if page.parent.name == "docs"]
    assert [name for name in pages if f"(docs/{name})" not in readme] == []


# Each row of the table of sizes, and the limits that it states, in its order.
LIMITS = {
    "worlds in a batch": "WORLDS",
    "bodies in a world": "BODIES",
    "worlds times bodies": "BODIES_IN_BATCH",
    "one batch of observations, or one field": "BATCH_BYTES",
    "a grid's side": "GRID_SIDE",
    "a picture's side": "PICTURE_SIDE",
    "a buffer's rows": "BUFFER_ROWS",
    "rays on each side": "RAYS_PER_SIDE",
    "values in a vector or a row": "CHANNELS",
    "frames in a stack": "STACK",
    "steps of a sensor's `delay`": "DELAY",
    "steps of a buffer's `memory`": "MEMORY",
    "a polygon's vertices": "VERTICES",
    "substeps in a step": "SUBSTEPS",
    "frames in a step, under `frameskip`": "FRAMESKIP",
    "threads": "THREADS",
    "a coordinate, a size or a speed": "MAGNITUDE",
    "a scene file": "SCENE_FILE_BYTES",
    "a scene file's sensors, and its bodies' fields": "SCENE_FILE_SENSORS SCENE_FILE_FIELDS",
    "a map": "MAP_SIDE",
    "a map file": "MAP_FILE_BYTES",
    "a configured network": "LAYERS LAYER_SIZE",
    "a rollout or a replay buffer of `train`": "BATCH_BYTES",
    "a recording": "RECORDED_STEPS GIF_PIXELS",
}


def test_each_row_of_the_limits_page_states_its_own_limit():
    table = (ROOT / "docs/limits.md").read_text("utf-8").split("|---|---|\n")[1].partition("\n\n")[0]
    units = {"": 1, " MiB": 2**20, " GiB": 2**30}
    stated = {
        what: [int(n.replace(",", "")) * units[unit] for n, unit in re.findall(r"(\d[\d,]*)( [MG]iB)?", most)]
        for what, most in re.findall(r"^\| (.*?) \| (.*) \|$", table, re.MULTILINE)
    }
    assert stated == {
        what: [getattr(limits, name) for name in names.split()] for what, names in LIMITS.items()
    }
    assert set(" ".join(LIMITS.values()).split()) == set(filter(str.isupper, vars(limits)))


def test_the_architecture_page_names_every_package_and_only_paths_that_exist():
    """A path starts in the package or the repository, or in the layer that heads its row."""
    package, page = ROOT / "gridworld_sensors", (ROOT / "docs/architecture.md").read_text("utf-8")
    for line in page.splitlines():
        starts = [package, ROOT, *(package / layer for layer in re.findall(r"^\| `([\w/]+/)` ", line))]
        for path in re.findall(r"`([\w./]+(?:/|\.py|\.toml|\.txt))`", line):
            assert any((start / path).exists() for start in starts), path
    packages = [each.parent.name for each in package.glob("*/__init__.py")]
    assert [name for name in packages if f"\n| `{name}/` |" not in page] == []
