"""One run of a sweep, in its own folder or on a worker that shares no disk with it."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from gridworld_sensors.files import replacing
from gridworld_sensors.policies.builtin import listed
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.training import folder
from gridworld_sensors.training.keeper import carry_out
from gridworld_sensors.training.plan import Plan

Files = dict[str, bytes]


class Job:
    """Call it to train. If its worker is `far`, the run's files go there, and come back as the result."""

    def __init__(self, plan: Plan, out: Path, resume: bool, far: bool) -> None:
        self.plan, self.resume = plan, resume
        self.out = None if far else out.absolute()
        self.files = _files(out) if far and resume else {}
        policies = [each for given in plan.setup.policies.values() for each in listed(given)]
        self.opponents = [(each, each.content) for each in policies if isinstance(each, ModelPolicy)]

    def __call__(self) -> Files:
        for model, content in self.opponents:  # which its pickle leaves out, and model.zip must hold
            model.content = content
        if self.out:
            self._train(self.out)
            return {}
        with tempfile.TemporaryDirectory() as name:
            store(Path(name), self.files)
            self._train(Path(name))
            return _files(Path(name))

    def _train(self, out: Path) -> None:
        carry_out(self.plan, out, overwrite=not self.resume, resume=self.resume, quiet=True)


def _files(out: Path) -> Files:
    paths = [*(out / name for name in folder.FILES), *out.glob(f"*{folder.EVENTS}")]
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def store(out: Path, files: Mapping[str, bytes]) -> None:
    """Replace the run in a folder. Its settings go first and come last, as they say that it is finished."""
    with folder.held(out):
        for path in (out / folder.SETTINGS, *(out / name for name in _files(out).keys() - files.keys())):
            path.unlink(missing_ok=True)
        for name in sorted(files, key=lambda name: name == folder.SETTINGS):
            with replacing(out / name) as partial:
                partial.write_bytes(files[name])
