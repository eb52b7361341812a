"""The spaces that the solver runs in. Each owns its rows, bounds and arithmetic."""
