"""Reads one moment of a database without changing it."""
