"""The feature map of ``kernel="nearest_neighbors"``.

The kernel is heat diffusion on a neighbour graph whose edges weaken where rows are
sparse, normalised so that K(x, x) = 1. Its features are the graph's slowest modes,
each damped by its eigenvalue. Any other row takes the features of its nearest node.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skcluster._kernel.graph.spectrum import (
    contract,
    lowest_modes,
    neighbor_graph,
    scale_edges,
)
from skcluster._neighbors.exact import nearest_rows
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers

#: Edges weaken as this power of their ends' neighbourhood radius. Higher follows
#: valleys of density more closely, and also its noise.
_DENSITY_POWER = 8
#: Radii count up to this factor either side of the median. Wider tells more densities
#: apart; narrower keeps outliers and near-duplicates from becoming clusters.
_RADIUS_RANGE = 2
#: The share of K(x, x) that says which component x is in. Without it, the fringes of
#: two components are as alike as each is to its own core, and end up in one cluster.
_COMPONENT_SHARE = 0.6
#: Modes kept beyond `n_clusters`, at most: they settle close calls, and cost time.
_EXTRA_MODES = 6
#: Larger graphs are contracted first: finer borders against the eigensolver's time.
_MAX_NODES = 2000
#: Raises that limit for many clusters, so that each still spans several nodes.
_NODES_PER_MODE = 20


def fit_neighbor_map(
    X: Matrix, weights: Array, n_clusters: int, n_neighbors: int, workers: Workers
) -> tuple[Array, dict[str, Any]]:
    """Return the features of the distinct rows `X`, and the state that maps others."""
    nodes = X = X.astype(np.float64, copy=False)
    while True:
        size = min(n_neighbors + 1, len(weights))
        indices, distances = nearest_rows(nodes, nodes, size, workers)
        graph = neighbor_graph(indices)
        if connected_components(graph, directed=False)[0] <= n_clusters:
            break
        # With more components than clusters, nothing in the graph says which belong
        # together. Fewer nodes have longer edges, which join the nearest ones.
        nodes, weights = nodes[::2], weights[::2]

    if len(weights) <= n_clusters:
        features = np.eye(len(weights))
    else:
        radii = distances.mean(axis=1)
        features = _diffusion_features(graph, radii, weights, n_clusters)
    state = {"nodes": nodes.copy(), "features": features}
    if nodes is X:
        return features[indices[:, 0]], state
    return neighbor_features(state, X, workers), state


def neighbor_features(state: dict[str, Any], X: Matrix, workers: Workers) -> Array:
    """Return the features of each row's nearest node."""
    X = X.astype(np.float64, copy=False)
    nearest, _ = nearest_rows(state["nodes"], X, 1, workers)
    return state["features"][nearest[:, 0]]


def _diffusion_features(
    graph: sparse.csr_array, radii: Array, weights: Array, n_clusters: int
) -> Array:
    radii = np.maximum(radii, np.finfo(np.float64).tiny)
    typical = np.median(radii)
    radii = radii.clip(typical / _RADIUS_RANGE, typical * _RADIUS_RANGE) / typical
    densities = radii**-_DENSITY_POWER
    graph = scale_edges(graph, np.sqrt(densities * weights / weights.max()))
    # Halfway between counting rows, which lets outliers form clusters, and counting
    # edges, which lets sparse clusters vanish.
    masses = np.sqrt(graph.sum(axis=1))
    count = min(n_clusters + _EXTRA_MODES, len(weights))
    n_nodes = max(_MAX_NODES, _NODES_PER_MODE * count)
    graph, masses, joined = contract(graph, masses, n_nodes)
    values, modes = lowest_modes(graph, masses, count)
    # Diffuse until the first mode that k clusters do not need has decayed by 1 / e.
    modes *= np.exp(-values / values[n_clusters])
    modes *= np.sqrt(1 - _COMPONENT_SHARE) / np.linalg.norm(
        modes, axis=1, keepdims=True
    )
    n_components, components = connected_components(graph, directed=False)
    marks = np.sqrt(_COMPONENT_SHARE) * (components[:, None] == range(n_components))
    return np.hstack([modes, marks])[joined]
