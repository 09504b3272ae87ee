"""Checks whether stored threads would resume on the graphs in today's source."""
