"""Pure functions that tell what differs between a stored graph and today's, and how each value is loaded."""
