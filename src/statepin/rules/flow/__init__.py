"""Routes and joins that send a run where it wasn't meant to go."""
