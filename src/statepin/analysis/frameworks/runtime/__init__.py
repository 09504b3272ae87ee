"""statepin's own runtime, whose names follow OpenArmature's."""

from statepin.analysis.frameworks import openarmature

PACKAGES = ("statepin_runtime",)
SEEDS = {"statepin_runtime": openarmature.SEEDS["openarmature"]}
VERBS = openarmature.VERBS
