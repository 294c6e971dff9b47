"""What is stored, and every migration from the formats of earlier releases."""
