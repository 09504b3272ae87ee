"""Records a project's schemas in a lock, and works out what has changed since."""
