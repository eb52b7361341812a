"""The gaps between a graph's components, of which its edges say nothing."""

from typing import NamedTuple

import numpy as np

from skcluster._data.ties import coarse
from skcluster._kernel.graph.edges import Graph
from skcluster._neighbors.exact import nearest_rows, pair_distances
from skcluster._runtime.types import Array
from skcluster._runtime.workers import Workers

#: Gaps are measured on about this many nodes, and at least this many of a component:
#: their accuracy against time.
_SAMPLE, _LEAST_SAMPLE = 2000, 4
#: The least and the most that a group stands apart. The least keeps a cluster from
#: spanning two groups, and the most leaves digits for what happens within them.
_LEAST_HEIGHT, _MOST_HEIGHT = 0.7, 1e3


class Gaps(NamedTuple):
    """For each two components, how near they come and where."""

    lengths: Array
    ends: Array  #: ends[a, b] is the node of component a that is nearest component b
    width: float  #: the typical distance within a component


class Groups(NamedTuple):
    """Components, joined until there are no more than clusters."""

    labels: Array  #: each component's group
    bridges: Array  #: the pairs of nodes that join them
    heights: Array  #: each group's gap to the next, in widths of a component


def measure_gaps(graph: Graph, workers: Workers) -> Gaps:
    """Return the gaps of a graph."""
    components, sizes = graph.components, np.bincount(graph.components)
    lengths = np.full((len(sizes), len(sizes)), np.inf)
    ends = np.zeros(lengths.shape, dtype=np.intp)
    if len(sizes) == 1:
        return Gaps(lengths, ends, 1.0)
    shuffled = np.random.default_rng(0).permutation(len(components))
    ordered = shuffled[np.argsort(components[shuffled], kind="stable")]
    quotas = np.maximum(sizes * _SAMPLE // len(components), _LEAST_SAMPLE)
    places = np.arange(len(components)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    sample = ordered[places < np.repeat(quotas, sizes)]
    rows, owners = graph.nodes[sample], components[sample]
    starts = np.searchsorted(owners, np.arange(len(sizes) + 1))

    for component in range(len(sizes) - 1):
        first, end = starts[component : component + 2]
        later = slice(component + 1, None)
        nearest, distances = nearest_rows(rows[first:end], rows[end:], 1, workers)
        closest = np.lexsort((distances[:, 0], owners[end:]))[starts[later][:-1] - end]
        lengths[component, later] = lengths[later, component] = distances[closest, 0]
        ends[component, later] = sample[first + nearest[closest, 0]]
        ends[later, component] = sample[end + closest]
    pairs = np.flatnonzero(owners[:-1] == owners[1:])
    return Gaps(lengths, ends, float(np.median(pair_distances(rows, pairs, pairs + 1))))


def join_components(graph: Graph, gaps: Gaps, n_groups: int) -> Groups:
    """Join components by Ward's rule on their gaps: the near and the light go first."""
    between, labels, bridges = gaps.lengths.copy(), np.arange(len(gaps.lengths)), []
    weights = np.bincount(graph.components, graph.weights / graph.weights.max())
    weights = np.maximum(weights, np.finfo(np.float64).eps)
    for _ in range(len(labels) - n_groups):
        costs = between / np.sqrt(1 / weights + 1 / weights[:, None])
        kept, gone = np.unravel_index(coarse(costs).argmin(), costs.shape)
        sides = np.flatnonzero(labels == kept), np.flatnonzero(labels == gone)
        across = gaps.lengths[np.ix_(*sides)]
        i, j = np.unravel_index(across.argmin(), across.shape)
        a, b = sides[0][i], sides[1][j]
        bridges.append((gaps.ends[a, b], gaps.ends[b, a]))
        between[kept] = between[:, kept] = np.minimum(between[kept], between[gone])
        between[gone] = between[:, gone] = between[kept, kept] = np.inf
        labels[sides[1]] = kept
        weights[kept] += weights[gone]
    left, labels = np.unique(labels, return_inverse=True)
    width = max(gaps.width, np.finfo(np.float64).tiny)
    nearest = between[left].min(axis=1).clip(max=_MOST_HEIGHT * width)
    heights = coarse(np.maximum(nearest / width, _LEAST_HEIGHT))
    return Groups(labels, np.array(bridges, dtype=np.intp).reshape(-1, 2), heights)
