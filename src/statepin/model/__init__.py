"""Frozen values that describe graphs and findings, with no logic beyond queries."""
