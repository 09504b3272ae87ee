"""statepin's own runtime, whose names follow OpenArmature's."""

from statepin.analysis.frameworks import openarmature

PACKAGES = ("statepin_runtime",)
DISTRIBUTIONS = ("statepin",)
KEYWORDS = {"statepin_runtime": openarmature.KEYWORDS["openarmature"]}
PAUSING = ("statepin_runtime.suspend", "statepin_runtime.graph.suspend")
GRAPH_METHODS = openarmature.GRAPH_METHODS
