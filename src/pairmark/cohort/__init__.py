"""The people analysed, as checked arrays: features, covariates, outcome and splits."""
