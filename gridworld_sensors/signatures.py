"""The signatures of users' functions, whose annotations may name what only type checkers import."""

import inspect
import sys
from collections.abc import Callable
from typing import Any


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """From Python 3.14 on, `inspect` evaluates annotations, unless it is told to leave unknown names."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)
