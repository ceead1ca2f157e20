"""Judging scores on held-out samples: measures, resampling, intervals and the baseline engine."""
