"""Turns findings and models into text, JSON and the formats that CI systems read."""
