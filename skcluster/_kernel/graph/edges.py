"""The weighted neighbour graph of some rows. Nothing here depends on k."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skcluster._data.ties import coarse
from skcluster._neighbors.cells import Cells
from skcluster._neighbors.exact import nearest_rows, pair_distances
from skcluster._neighbors.search import all_neighbors
from skcluster._runtime.compile import compiled
from skcluster._runtime.memory import require_memory
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers

#: Concentration runs from 0 to 1 as the distance to a neighbour runs between these
#: shares of the distance to any row. Lower treats more data as a cloud, not a shape.
_SHAPE_RATIO, _CLOUD_RATIO = 0.12, 0.35
#: It is measured on this many rows, each with this share of them as neighbours, so
#: that it does not depend on how many rows there are.
_SAMPLE, _NEAR_SHARE = 1000, 0.01
#: At full concentration a row has this many times `n_neighbors` edges, which reach out
#: of knots such as paraphrases; but no more than this share of the root of the rows.
_WIDENING, _ROOT_SHARE = 3, 0.5
#: And its edges weaken as this power of their rank, so the nearest still count most.
_RANK_POWER = 0.7
#: An added edge is at most this many times as long as the last of `n_neighbors`.
_LONGEST_ADDED = 5
#: The weight of an edge that only one end chose. Lower keeps thin shapes apart; higher
#: holds on to outliers.
_ONE_SIDED = 0.1
#: The power of the share of neighbours that an edge's ends have in common. Higher cuts
#: more bridges between clusters, and more of the clusters themselves.
_SHARED_POWER = 2
#: An edge weakens with its stretch up to this, which keeps outliers attached.
_MOST_STRETCH = 10
#: Without concentration, edges weaken as this power of their ends' radius. Higher
#: follows valleys of density more closely, and also its noise.
_DENSITY_POWER = 8
#: Radii count up to this factor either side of the median. Wider tells more densities
#: apart; narrower keeps outliers and near-duplicates from becoming clusters.
_RADIUS_RANGE = 2
#: So do weights. Wider lets light rows cut the graph into more pieces than it has.
_WEIGHT_RANGE = 16
#: Bytes that an edge needs at the peak of a fit.
_PER_EDGE = 120


class Graph(NamedTuple):
    """Distinct rows as nodes, and the edges between them."""

    nodes: Matrix
    weights: Array
    edges: sparse.csr_array
    components: Array
    cells: Cells  #: where the neighbours were looked for
    concentration: float  #: from 0 for shapes to 1 for clouds
    trust: float  #: how far short distances are taken at their word; 0 in a cloud


def neighbor_graph(
    X: Matrix, weights: Array, n_neighbors: int, workers: Workers
) -> Graph:
    """Link each of the distinct rows `X` to its nearest."""
    n_rows = len(weights)
    size = min(n_neighbors + 1, n_rows)  # a row counts among its own neighbours
    concentration = _concentration(X, workers)
    widened = n_neighbors * (1 + (_WIDENING - 1) * concentration)
    count = max(size, 1 + int(min(widened, _ROOT_SHARE * np.sqrt(n_rows))))
    require_memory(n_rows * count * _PER_EDGE, "Lower n_neighbors, or fit a sample.")
    cells, indices, distances = all_neighbors(X, count, workers)
    indices, radii = indices.astype(np.int32), distances[:, :size].mean(axis=1)

    strengths = _shared_neighbors(indices, workers) ** _SHARED_POWER
    strengths[:, 1:] *= np.arange(1.0, count) ** (-_RANK_POWER * concentration)
    strengths[indices == np.arange(n_rows)[:, None]] = 0
    strengths[distances > _LONGEST_ADDED * distances[:, size - 1 : size]] = 0
    # In a cloud, a long edge or a wide neighbourhood is noise, and no sign of a valley.
    trust = (1 - concentration) ** 2
    if trust:
        strengths /= (1 + _stretches(indices, distances, radii)) ** trust
    densities = _relative(radii, _RADIUS_RANGE) ** (-_DENSITY_POWER * trust)
    densities *= _relative(weights, _WEIGHT_RANGE)
    edges = scale_edges(_symmetric(indices, strengths), np.sqrt(densities))
    components = connected_components(edges, connection="strong")[1]
    return Graph(X, weights, edges, components, cells, concentration, trust)


def scale_edges(edges: sparse.csr_array, factors: Array) -> sparse.csr_array:
    """Return each edge multiplied by the factors of both its ends."""
    scaled = edges.copy()
    scaled.data *= np.repeat(factors, np.diff(edges.indptr)) * factors[edges.indices]
    return scaled


def _concentration(X: Matrix, workers: Workers) -> float:
    """Return 0 if neighbours are far nearer than other rows, up to 1 if they are not.

    Shapes are near 0, in any number of features. Noisy clouds are near 1: there the
    order of a row's neighbours owes much to chance.
    """
    sample = X[np.random.default_rng(0).permutation(X.shape[0])[:_SAMPLE]]
    rows = np.arange(sample.shape[0])
    count = 1 + int(np.ceil(_NEAR_SHARE * len(rows)))
    near = np.median(nearest_rows(sample, sample, count, workers)[1][:, -1])
    far = np.median(pair_distances(sample, rows, rows - 1))
    ratio = near / far if near < far else 1
    return round(float(np.interp(ratio, [_SHAPE_RATIO, _CLOUD_RATIO], [0, 1])), 2)


def _stretches(indices: Array, distances: Array, radii: Array) -> Array:
    """Return each edge's squared length over the product of its ends' radii."""
    scales = np.maximum(radii[:, None] * radii[indices], np.finfo(np.float64).tiny)
    return coarse(np.minimum(distances**2, _MOST_STRETCH * scales) / scales)


def _relative(values: Array, factor: float) -> Array:
    """Return `values` over their median, kept within `factor` of one."""
    values = np.maximum(values, np.finfo(np.float64).tiny)
    typical = np.median(values)
    return coarse(values.clip(typical / factor, typical * factor) / typical)


def _symmetric(indices: Array, strengths: Array) -> sparse.csr_array:
    n_rows, count = indices.shape
    starts = np.arange(n_rows + 1, dtype=np.int32 if indices.size < 2**31 else np.int64)
    chosen = strengths.ravel(), indices.ravel(), starts * count
    other_way = sparse.csc_array(chosen, shape=(n_rows, n_rows)).tocsr()
    one_way = other_way.T.tocsr()  # with sorted columns, which speed up what follows
    either, both = one_way + other_way, one_way.minimum(other_way)
    return _ONE_SIDED * either + (1 - 2 * _ONE_SIDED) * both


def _shared_neighbors(indices: Array, workers: Workers) -> Array:
    """Return the share of each neighbourhood that each of its members' has too."""
    shares = np.empty(indices.shape)
    workers.over_rows(
        lambda start, stop: _count_shared(indices, start, stop, shares),
        len(indices),
        cost=indices.size * indices.shape[1],
    )
    return shares


@compiled
def _count_shared(indices: Array, start: int, stop: int, shares: Array) -> None:
    """Write `shares` for the rows from `start` to `stop`."""
    n_rows, count = indices.shape
    is_member = np.zeros(n_rows, dtype=np.uint8)
    for row in range(start, stop):
        for column in range(count):
            is_member[indices[row, column]] = 1
        for column in range(count):
            neighbor, shared = indices[row, column], 0
            for other in range(count):
                shared += is_member[np.uint64(indices[neighbor, other])]
            shares[row, column] = shared / count
        for column in range(count):
            is_member[indices[row, column]] = 0
