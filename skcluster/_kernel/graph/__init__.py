"""``kernel="nearest_neighbors"``: diffusion on a neighbour graph."""
