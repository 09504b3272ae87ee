"""Formats the results of the `store` commands as text and as JSON."""
