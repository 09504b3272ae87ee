"""Rewrites paths as a CI system wants them."""

import os


def from_checkout(path: str, variable: str) -> str:
    """Makes a path relative to the checkout that an environment variable names, if we are in it."""
    top = os.environ.get(variable)
    if not top or not os.path.join(os.getcwd(), "").startswith(os.path.join(os.path.realpath(top), "")):
        return path
    return os.path.relpath(path, os.path.realpath(top)).replace(os.sep, "/")
