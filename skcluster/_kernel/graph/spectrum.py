"""The low end of a graph's spectrum, and the contraction that makes it cheap."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from skcluster._data.ties import coarse
from skcluster._kernel.graph.edges import scale_edges
from skcluster._runtime.types import Array

#: Up to this many rows a dense eigensolver is the fastest.
_DENSE_ROWS = 150
#: Makes the Laplacian invertible: under the eigenvalues that matter, over rounding.
_SHIFT = 1e-8
#: The eigensolver's relative accuracy, against its time.
_TOLERANCE = 1e-7


def contract(
    graph: sparse.csr_array, masses: Array, n_nodes: int
) -> tuple[sparse.csr_array, Array, Array]:
    """Merge nodes along their strongest edges until at most `n_nodes` are left.

    Returns the smaller graph, its masses, and the node that each old one joined. Cuts
    between the new nodes keep their weight. More than a quarter of `n_nodes` remain,
    and `n_nodes` must be over twice the number of components.
    """
    joined = np.arange(len(masses))
    while len(masses) > n_nodes:
        nodes = np.arange(len(masses))
        starts = np.repeat(nodes, np.diff(graph.indptr))
        pulls = coarse(graph.data / masses[graph.indices])
        strongest = np.zeros(len(nodes))
        np.maximum.at(strongest, starts, pulls)
        chosen = np.flatnonzero(pulls == strongest[starts])
        partners = np.zeros_like(nodes)
        np.maximum.at(partners, starts[chosen], graph.indices[chosen])
        # Every fourth node stays put, or a chain of partners could swallow the graph.
        moves = (strongest > 0) & (nodes % 4 > 0)
        links = sparse.coo_array(
            (moves[moves], (nodes[moves], partners[moves])), graph.shape
        )
        n_groups, groups = connected_components(links, directed=False)
        ends = groups[starts], groups[graph.indices]
        crosses = ends[0] != ends[1]
        graph = sparse.csr_array(
            (graph.data[crosses], (ends[0][crosses], ends[1][crosses])),
            shape=(n_groups, n_groups),
        )
        masses, joined = np.bincount(groups, masses), groups[joined]
    return graph, masses, joined


def lowest_modes(
    graph: sparse.csr_array, masses: Array, count: int
) -> tuple[Array, Array]:
    """Return the `count` lowest solutions of L v = value * masses * v, in order.

    L is the graph's Laplacian. The vectors are columns, of unit length under `masses`.
    """
    n_rows, roots = len(masses), np.sqrt(masses)
    # Each component has a zero eigenvalue. Lanczos misses repeated eigenvalues, so
    # these are written down and kept out of the search.
    n_components, components = connected_components(graph, directed=False)
    heights = roots / np.sqrt(np.bincount(components, masses))[components]
    n_zeros = min(n_components, count)
    values = np.zeros(count)
    vectors = np.zeros((n_rows, count))
    vectors[:, :n_zeros] = heights[:, None] * (components[:, None] == range(n_zeros))

    if count > n_zeros:
        laplacian = sparse.diags_array(graph.sum(axis=1)) - graph
        laplacian = scale_edges(laplacian.tocsr(), 1 / roots)
        if n_rows <= max(_DENSE_ROWS, 3 * count):
            wanted = n_zeros, count - 1
            found = linalg.eigh(laplacian.toarray(), subset_by_index=wanted)
        else:
            found = _lanczos(laplacian, components, heights, count - n_zeros)
        values[n_zeros:], vectors[:, n_zeros:] = found
    return np.maximum(values, 0), vectors / roots[:, None]


def _lanczos(
    laplacian: sparse.csr_array, components: Array, heights: Array, count: int
) -> tuple[Array, Array]:
    """Return the lowest eigenpairs apart from `heights` on each of the `components`."""
    n_rows = len(heights)
    shift = _SHIFT * laplacian.diagonal().max() * sparse.eye_array(n_rows)
    factors = splu(
        (laplacian + shift).tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )

    def step(vector: Array) -> Array:
        vector = factors.solve(vector.ravel())
        return vector - heights * np.bincount(components, heights * vector)[components]

    start = step(np.random.default_rng(0).standard_normal(n_rows))
    operator = LinearOperator(laplacian.shape, step, dtype=np.float64)
    _, vectors = eigsh(operator, count, which="LA", v0=start, tol=_TOLERANCE)
    values = np.einsum("ij,ij->j", vectors, laplacian @ vectors)
    order = np.argsort(values)
    return values[order], vectors[:, order]
