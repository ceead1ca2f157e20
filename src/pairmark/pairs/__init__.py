"""Pair rules: the scan, choosing pairs and k, the estimator and the model file."""
