"""Facts to what a name or an expression stands for, across modules."""
