"""The exact kernel: every value counts."""
