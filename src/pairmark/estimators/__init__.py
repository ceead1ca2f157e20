"""The scikit-learn estimators. Kept apart so that commands need not import scikit-learn."""
