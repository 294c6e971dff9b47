"""Thin layers that present the simulation to other libraries."""
