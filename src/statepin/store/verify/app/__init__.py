"""Imports the graph that `--app` names, for a dry run of its real migrations and validation."""
