"""A small graph runtime whose checkpoints always carry the declared class's version."""
