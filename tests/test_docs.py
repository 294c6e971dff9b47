"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
import sys
import types

import gymnasium as gym
import pytest
from worlds import ROOT

from gridworld_sensors import limits

PAGES = [ROOT / "README.md", ROOT / "envs/README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_a_pages_examples_run_from_top_to_bottom(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "envs", tmp_path / "envs")
    monkeypatch.chdir(tmp_path)
    module, registered = types.ModuleType("example"), dict(gym.registry)
    monkeypatch.setitem(sys.modules, "example", module)
    try:
        for number, example in enumerate(examples(page), 1):
            exec(compile(example, f"example {number} of {page.name}", "exec"), vars(module))
    finally:
        gym.registry.clear()
        gym.registry.update(registered)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    pages = [page.name for page in PAGES[2:] if page.parent.name == "docs"]
    assert [name for name in pages if f"(docs/{name})" not in readme] == []


def test_the_limits_page_states_every_limit():
    page = (ROOT / "docs/limits.md").read_text("utf-8")
    for name, limit in vars(limits).items():
        if name.isupper():
            assert any(
                f in page for f in (f"{limit:,.0f}", f"{limit / 2**20:g} MiB", f"{limit / 2**30:g} GiB")
            ), name
