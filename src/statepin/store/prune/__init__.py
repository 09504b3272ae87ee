"""Removes from a store what no resume needs."""
