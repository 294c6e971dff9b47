"""The sensors. They read arrays of shaped, tagged bodies and know nothing of physics."""
