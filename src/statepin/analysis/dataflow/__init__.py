"""Symbolic values for the state and its fields, and queries on what flows into a value."""
