"""Reads checkpoint databases, to report on their size and to verify their threads against today's code."""
