"""Turns directives into real state classes, nodes, middleware, stores and graphs."""
