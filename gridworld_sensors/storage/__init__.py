"""Saved states, pickles and run records, and every migration from what earlier releases stored."""
