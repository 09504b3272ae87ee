"""Changes users' files, keeping every byte that a change doesn't touch."""
