"""Rules about the use of statepin itself."""
