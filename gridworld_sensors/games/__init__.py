"""Every game that comes registered."""
