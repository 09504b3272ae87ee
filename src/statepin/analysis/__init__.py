"""Builds the model of a project's graphs from its source, without running it."""
