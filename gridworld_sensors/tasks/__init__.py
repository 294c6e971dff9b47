"""Rules and scripted play."""
