"""The feature map of ``kernel="nearest_neighbors"``.

A node's features have three parts: the graph's slowest modes, damped as in heat
diffusion; a mark of its component, as high as the gap around that is wide; and, as far
as distances concentrate, the direction in which the rows around it lie.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from skcluster._data.matrices import squared_norms
from skcluster._data.origin import origin_of
from skcluster._kernel.graph.edges import neighbor_graph
from skcluster._kernel.graph.gaps import Gaps, join_components, measure_gaps
from skcluster._kernel.graph.spectrum import contract, lowest_modes
from skcluster._kernel.graph.walk import walk
from skcluster._neighbors.cells import nearest_in_cells
from skcluster._neighbors.sketch import fit_sketch, sketched
from skcluster._runtime.memory import require_memory
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers

#: Modes kept beyond `n_clusters`, as a number and a share of it: they settle close
#: calls, and cost time.
_EXTRA_MODES, _EXTRA_SHARE = 10, 0.25
#: The diffusion time, in lifetimes of the first mode that k clusters do not need.
#: Shorter evens the clusters' sizes. Longer keeps a long shape whole, but in a cloud
#: lets knots of a few rows be clusters.
_CLOUD_TIME, _SHAPE_TIME = 0.6, 2
#: Larger graphs are contracted first: finer borders against the eigensolver's time.
_MAX_NODES = 2000
#: Raises that limit for many clusters, so that each still spans several nodes.
_NODES_PER_MODE = 15
#: A bridge's share of the weight of its ends' edges: enough only to say what is next
#: to what.
_BRIDGE = 1e-3
#: Steps of the random walk that smooths features: finer borders against time.
_N_STEPS = 4
#: The fewest and the most principal axes of the directions; between them, k.
_AXES = 32, 128
#: A row counts as at most this many typical lengths from the middle, and has less than
#: a full direction within this share of one.
_LONGEST, _SHORTEST = 3, 0.05
#: With more components than this beyond k, the small ones are thinned, not joined.
_MOST_BRIDGES = 100
#: Bytes that one feature of one row needs at the peak of a fit.
_PER_FEATURE = 32


class Diffusion:
    """The graph of the distinct rows `X`, built once, and its features for any k."""

    def __init__(
        self, X: Matrix, weights: Array, n_neighbors: int, workers: Workers
    ) -> None:
        self._n_neighbors, self._workers = n_neighbors, workers
        self.graph = neighbor_graph(X, weights, n_neighbors, workers)
        self._degrees = self.graph.edges.sum(axis=1)
        self._contracted: dict[int, tuple[sparse.csr_array, Array, Array]] = {}

    def feature_map(self, n_clusters: int) -> dict[str, Any]:
        """Return the nodes and their features, as `neighbor_features` takes them."""
        graph, n_nodes = self.graph, len(self.graph.weights)
        if graph.components.max() >= n_clusters + _MOST_BRIDGES:
            return self._thinned.feature_map(n_clusters)
        n_axes = int(np.clip(n_clusters, *_AXES)) if graph.concentration else 0
        n_modes = min(int(n_clusters * (1 + _EXTRA_SHARE)) + _EXTRA_MODES, n_nodes)
        require_memory(
            n_nodes * (n_modes + n_axes) * _PER_FEATURE,
            "Ask for fewer clusters, or fit a sample.",
        )
        if n_nodes <= n_clusters:
            parts = [np.eye(n_nodes)]
        else:
            groups = join_components(graph, self._gaps, n_clusters)
            parts = [self._modes(groups.bridges, n_clusters, n_modes)]
            if len(groups.heights) > 1:
                parts.append(np.diag(groups.heights)[groups.labels[graph.components]])
            if n_axes:
                parts.append(graph.concentration * self._directions(n_axes))
        return {
            "nodes": graph.nodes,
            "cells": graph.cells,
            "features": np.hstack(parts),
            "n_neighbors": self._n_neighbors,
        }

    @cached_property
    def _gaps(self) -> Gaps:
        return measure_gaps(self.graph, self._workers)

    @cached_property
    def _thinned(self) -> "Diffusion":
        """The same without half of each small component, such as near-duplicates.

        Fewer nodes have longer edges, which reach the components around them.
        """
        graph, sizes = self.graph, np.bincount(self.graph.components)
        is_small = (sizes <= 2 * np.median(sizes))[graph.components]
        order = np.argsort(graph.components, kind="stable")
        dropped = order[is_small[order]][1::2]
        kept = np.delete(np.arange(len(order)), dropped)
        return Diffusion(
            graph.nodes[kept], graph.weights[kept], self._n_neighbors, self._workers
        )

    def _modes(self, bridges: Array, n_clusters: int, count: int) -> Array:
        """Return the `count` slowest modes, damped, with each node's of unit length."""
        n_nodes = max(_MAX_NODES, _NODES_PER_MODE * count)
        if n_nodes not in self._contracted:
            # Between counting rows, which lets outliers form clusters, and counting
            # edges, which lets sparse clusters vanish and favours knots.
            masses = self._degrees ** ((1 - self.graph.concentration) / 2)
            self._contracted = {n_nodes: contract(self.graph.edges, masses, n_nodes)}
        edges, masses, joined = self._contracted[n_nodes]
        strengths = _BRIDGE * np.sqrt(self._degrees[bridges].prod(axis=1))
        added = sparse.csr_array((strengths, tuple(joined[bridges].T)), edges.shape)
        values, modes = lowest_modes(edges + added + added.T, masses, count)
        time = _CLOUD_TIME + self.graph.trust**2 * (_SHAPE_TIME - _CLOUD_TIME)
        modes *= np.exp(-time * values / values[n_clusters])
        modes = self._smoothed(modes[joined])
        modes /= np.sqrt(squared_norms(modes))[:, None]
        return modes

    def _directions(self, n_axes: int) -> Array:
        """Return the direction of each node's surroundings from the middle of all.

        The modes see a knot of rows as unlike everything else. This says which cluster
        it is nearest.
        """
        nodes = self.graph.nodes
        points = sketched(nodes, fit_sketch(nodes, n_axes), self._workers)
        points = points - origin_of(points)
        lengths = np.sqrt(squared_norms(points))
        typical = max(np.median(lengths), np.finfo(np.float64).tiny)
        points /= np.maximum(typical, lengths / _LONGEST)[:, None]
        points = self._smoothed(points - points.mean(axis=0))
        points /= np.sqrt(squared_norms(points) + _SHORTEST**2)[:, None]
        return points

    def _smoothed(self, values: Array) -> Array:
        return walk(self.graph.edges, values, _N_STEPS, self._workers)


def neighbor_features(state: dict[str, Any], X: Matrix, workers: Workers) -> Array:
    """Return the mean features of each row's nearest nodes, by inverse square distance.

    A row that is a node therefore gets that node's features.
    """
    nodes, count = state["nodes"], min(state["n_neighbors"], len(state["features"]))
    nearest, distances = nearest_in_cells(nodes, state["cells"], X, count, workers)
    shares = (distances[:, :1] / np.where(distances > 0, distances, 1)) ** 2
    shares[:, 0] = 1
    shares /= shares.sum(axis=1, keepdims=True)
    starts = np.arange(len(nearest) + 1) * count
    shape = len(nearest), nodes.shape[0]
    mixes = sparse.csr_array((shares.ravel(), nearest.ravel(), starts), shape)
    return mixes @ state["features"]
