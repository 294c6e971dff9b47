"""Who decides for an agent: a script, a model, a person or another process."""
