"""What a game's author writes against: the contract of a task, its controls and its parameters."""
