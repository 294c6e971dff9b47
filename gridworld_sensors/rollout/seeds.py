"""Independent streams of random numbers, from the one seed that a command is given.

A batch gives world i the seed `seed + i`, so two commands with neighbouring seeds would share most worlds.
"""

import hashlib

# A stream begins below this, which leaves as many seeds for its worlds. Evaluation's streams lie above all
# that, and still below 2**31, so that any other library takes their seeds.
SPAN = 2**29


def stream(seed: int, *purpose: int | str) -> int:
    """A seed that is unrelated to that of any other `seed` or `purpose`."""
    digest = hashlib.sha256("/".join(map(str, (seed, *purpose))).encode()).digest()
    return int.from_bytes(digest[:8], "little") % SPAN


def unseen(seed: int) -> int:
    """The seed of the first world to evaluate in. No `stream` reaches it."""
    return 2 * SPAN + stream(seed, "evaluation")
