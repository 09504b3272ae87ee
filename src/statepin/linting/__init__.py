"""Runs the rules over a project: selection, suppression comments and the cache of whole runs."""
