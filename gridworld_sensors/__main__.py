"""`python -m gridworld_sensors` is the `gridworld-sensors` command."""

from gridworld_sensors.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
