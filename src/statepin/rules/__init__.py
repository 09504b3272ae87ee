"""The rules: a model goes in, and findings come out."""
