"""Records what checkpoints may hold, as a snapshot of a model and as the file statepin.lock."""
