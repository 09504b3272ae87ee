"""Holds the frozen values that describe graphs, schemas and findings, and queries over them."""
