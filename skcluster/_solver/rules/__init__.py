"""Other rules for the assignment step than "nearest": size limits, and trimming."""
