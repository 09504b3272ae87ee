"""Compares what the engine did with what a fixture expects."""
