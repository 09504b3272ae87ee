"""Checks the state of checkpointed agent graphs as the database schema it is."""

__version__ = "0.1.0"
