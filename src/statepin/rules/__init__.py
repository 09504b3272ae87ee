"""Holds the rules, each of which takes a model or a comparison and yields findings."""
