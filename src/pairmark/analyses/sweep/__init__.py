"""Random panels of several sizes against all the features, for many outcomes at once."""
