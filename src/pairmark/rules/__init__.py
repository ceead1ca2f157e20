"""Kinds of rule, the model that holds them, and its file."""
