"""Opens a database: to read one moment of it, or to change it."""
