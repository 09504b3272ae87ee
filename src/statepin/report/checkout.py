"""Paths as a CI system wants them."""

import os


def from_checkout(path: str, variable: str) -> str:
    """A path from the top of the checkout that an environment variable names, for a job run below it."""
    top = os.environ.get(variable)
    if not top or not os.path.join(os.getcwd(), "").startswith(os.path.join(os.path.realpath(top), "")):
        return path
    return os.path.relpath(path, os.path.realpath(top)).replace(os.sep, "/")
