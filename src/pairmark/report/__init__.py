"""The report, and writing a result to its folder."""
