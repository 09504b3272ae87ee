"""Parses Python with libcst, and lowers it to the IR. No other package sees a libcst node."""
