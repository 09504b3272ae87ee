"""Rules about `schema_version` and migrations."""
