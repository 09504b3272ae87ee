"""Finds a project's files, and parses them into a small intermediate representation (IR)."""
