"""Parameters, docstrings and attributes; the stored format and its migrations."""
