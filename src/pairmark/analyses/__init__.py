"""The analyses. Each reads as a list of steps, and returns a result."""
