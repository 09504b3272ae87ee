"""statepin's own runtime, whose names follow OpenArmature's."""

from statepin.analysis.frameworks import openarmature

PACKAGES = ("statepin_runtime",)
DISTRIBUTIONS = ("statepin",)
KEYWORDS = {"statepin_runtime": openarmature.KEYWORDS["openarmature"]}
GRAPH_METHODS = openarmature.GRAPH_METHODS
