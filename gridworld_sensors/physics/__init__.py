"""One step of the physics of each world: pairs, the solver and sweeps. It knows arrays, and no scene."""
