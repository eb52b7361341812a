"""Rows under Euclidean distance: the space, its bounds, and the fitted centres."""
