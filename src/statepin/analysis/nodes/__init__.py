"""Works out what a node's function reads, writes and calls."""
