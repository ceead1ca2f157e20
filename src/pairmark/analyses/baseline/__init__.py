"""Testing a panel against random features, and against the covariates alone."""
