"""Every option, written once with its limits and its help, for Python and the command line. No NumPy here."""
