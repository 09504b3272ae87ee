"""Runs a check: finds the project and its settings, applies the rules, and handles suppressions and fixes."""
