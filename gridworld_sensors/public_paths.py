"""Making pickles name the public path of a class or a function, so that its file is free to move."""

import sys


def claim(module: str) -> None:
    """Make a public module the `__module__` of all that it exports, which is the path that pickle writes."""
    exporter = sys.modules[module]
    for name in exporter.__all__:
        getattr(exporter, name).__module__ = module
