"""Nearest neighbours, for the graph kernel and for `score`."""
