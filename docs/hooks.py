"""MkDocs hooks that make a site of pages which are written to be read in the repository.

The README becomes the front page, and whatever else a page links to gets a page under files/. In docs/api/,
a heading that links to its source becomes the docstrings there.
"""

import json
import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"```.*?```|`[^`\n]*`|\]\((?!\w+:)(?P<path>[^)#\s]+)", re.DOTALL)  # code is passed over
ENTRY = re.compile(
    r"^## \[(\w+)\]\(\.\./\.\./(\S+)\.py\)\n(\nYour code is handed one\.\n)?(?:\nMembers: ([^.]*)\.\n)?",
    re.MULTILINE,
)
UNSEARCHED = "---\nsearch: {exclude: true}\n---\n"


def address(path):
    """Where a file or a folder of the repository is in the site."""
    if (path / "README.md").exists():
        path /= "README.md"
    name = path.relative_to(ROOT).as_posix()
    if name == "README.md":
        return "index.md"
    if name.startswith("docs/") and path.is_file() and path.suffix != ".py":
        return name.removeprefix("docs/")
    return f"files/{name.removesuffix('.md')}.md"


def directive(entry):
    """An entry of the API reference as mkdocstrings takes it, under the anchor that its heading had."""
    name, source, handed, members = entry.groups()
    options = {"members": re.findall(r"\w+", members or "") or False, "merge_init_into_class": not handed}
    options["inherited_members"] = bool(members)
    path = f"{source.replace('/', '.')}.{name}"
    return f'<span id="{name.lower()}"></span>\n\n::: {path}\n    options: {json.dumps(options)}\n'


def markdown(path):
    """A page for any file or folder."""
    title = f"{UNSEARCHED}# `{path.relative_to(ROOT).as_posix()}`\n\n"
    if path.is_dir():
        return title + "".join(f"- [{each.name}]({each.name})\n" for each in sorted(path.glob("[!._]*")))
    text = path.read_text("utf-8")
    if path.suffix == ".md":
        return ENTRY.sub(directive, text)
    if path.suffix == ".ipynb":
        forms = {"code": "```python\n{}\n```"}
        cells = json.loads(text)["cells"]
        return "\n\n".join(
            forms.get(cell["cell_type"], "{}").format("".join(cell["source"])) for cell in cells
        )
    return f"{title}````{path.suffix[1:]}\n{text}````\n"


def relinked(path):
    """The page of a file or a folder, with its links as the site has them; and what those lead to."""
    folder, targets = path if path.is_dir() else path.parent, []

    def relink(link):
        if not link["path"] or not (target := (folder / link["path"]).resolve()).exists():
            return link[0]  # MkDocs reports a link that leads nowhere
        targets.append(target / "README.md" if (target / "README.md").exists() else target)
        return "](" + posixpath.relpath(address(target), posixpath.dirname(address(path)) or ".")

    return LINK.sub(relink, markdown(path)), targets


def on_files(files, config):
    waiting = [ROOT / "README.md", *(Path(file.abs_src_path) for file in files.documentation_pages())]
    for path in waiting:  # it grows
        text, targets = relinked(path)
        if file := files.get_file_from_path(address(path)):
            file.content_string = text
        else:
            files.append(File.generated(config, address(path), content=text))
        waiting += [each for each in set(targets) if each not in waiting and address(each).endswith(".md")]
    return files
