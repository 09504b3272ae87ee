"""Works out what differs between a stored graph and today's, and how each stored value is loaded."""
