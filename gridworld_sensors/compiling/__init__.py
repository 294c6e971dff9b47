"""Everything that touches Numba, and the only code that may use its inner members.

kernels.py compiles and caches the package's own code. The rest compiles a game's hooks, from programs.py on.
"""

from gridworld_sensors.compiling.kernels import Entries, helper, kernel, record, routine, shared, unchecked

__all__ = ["Entries", "helper", "kernel", "record", "routine", "shared", "unchecked"]
