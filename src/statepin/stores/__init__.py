"""Read-only readers of checkpoint databases. No framework is imported, and nothing stored is run."""
