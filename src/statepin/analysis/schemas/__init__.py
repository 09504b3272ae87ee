"""Reads state classes: their fields, types, reducers and versions."""
