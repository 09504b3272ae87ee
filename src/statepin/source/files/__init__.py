"""Lists and reads a project's files, from the disk or from git, and caches what is known of them."""
