"""A tree of files in, a model out."""

from statepin.analysis.project import build_model, find_class

__all__ = ["build_model", "find_class"]
