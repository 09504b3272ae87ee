"""Runs the rules over a project: which rules, and which findings are suppressed."""
