"""Rewrites LangGraph's stored threads for a changed graph."""
