"""Writing a file whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

PARTIAL = ".partial-"  # starts the name of a file that is still being written


def require_folder(path: Path) -> None:
    """For a check before the work whose result the file is to hold."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")


@contextlib.contextmanager
def replacing(path: str | os.PathLike) -> Iterator[Path]:
    """Gives a path to write, with the same suffix, which takes `path`'s place if the block succeeds."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():  # a pipe or a device must stay one
        yield path
        return
    target = path.resolve()  # so that a link stays a link
    require_folder(target)
    partial = target.with_name(f"{PARTIAL}{os.urandom(4).hex()}{path.suffix}")
    try:
        yield partial
        with open(partial, "rb+") as file:
            os.fsync(file.fileno())  # or a power cut could leave an empty file under the new name
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
