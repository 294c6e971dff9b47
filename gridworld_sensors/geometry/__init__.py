"""Shapes, the arrays that hold them, and compiled queries on them."""
