"""Covariate adjustment: coding the covariates, residuals and weights."""
