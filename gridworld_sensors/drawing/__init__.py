"""Pictures for people, and a bare window."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

if not hasattr(pygame, "IS_CE"):
    raise ImportError(
        "gridworld-sensors needs pygame-ce, but another package has installed pygame over it. Run: "
        "pip uninstall -y pygame pygame-ce && pip install pygame-ce"
    )
