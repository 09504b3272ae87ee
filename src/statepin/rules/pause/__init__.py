"""Pauses that are lost or repeat work, and checkpointers that can't do their job."""
