"""Runs OpenArmature conformance fixtures on statepin_runtime."""
