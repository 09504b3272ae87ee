"""Shows findings in an editor, through the Language Server Protocol."""
