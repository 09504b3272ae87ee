"""Holds stored threads against the graphs in today's source."""
