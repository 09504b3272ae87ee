"""Holds one reader for each way that checkpoints are laid out in tables."""
