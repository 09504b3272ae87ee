"""`--app`: the user's graph, imported, for a dry run of its real migrations and validation."""
