"""The low-rank kernel: centres are spanned by a few landmarks."""
