"""Bodies onto offscreen pygame Surfaces."""
