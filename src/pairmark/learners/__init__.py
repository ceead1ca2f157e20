"""Learners for panels of features, behind one small protocol."""
