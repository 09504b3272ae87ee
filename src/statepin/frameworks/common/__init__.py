"""The parts that every framework's adapter is built from."""
