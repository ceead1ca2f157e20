"""Measures of how well scores rank an outcome, for many scores and resamples at once."""
