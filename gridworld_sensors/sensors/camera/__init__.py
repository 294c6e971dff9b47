"""Bodies onto a pygame Surface, as an agent's camera sees them."""

import gridworld_sensors.drawing  # noqa: F401  # it imports pygame first, quietly, and checks that it is pygame-ce
