"""Checks of the statistics against a planted truth. `python -m validation` prints them; the tests run fewer."""
