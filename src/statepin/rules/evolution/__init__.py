"""Rules about changes that break stored checkpoints."""
