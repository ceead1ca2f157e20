"""What analyses return: tables, the record of the run, and the findings in words."""
