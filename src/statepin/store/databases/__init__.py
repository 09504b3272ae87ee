"""Ways to look at one moment of a database without changing it."""
