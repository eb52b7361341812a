"""The borders between neighbouring clusters, and the evidence that each is real."""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.types import Array
from skcluster._runtime.workers import Workers
from skcluster._scoring.blobs import Blobs, Lines, bulk, measure_lines, nearest_means
from skcluster._scoring.gaps import gaps
from skcluster._scoring.valleys import Links, crossings

#: Evidence for each unit of gap: how quickly a border goes from doubtful to sure.
_GAP_SCALE = 2
#: A valley counts once its depth passes this: chance gaps in a thin curve reach it.
_DEEP = 1.7
#: What a shallower valley counts against a border, for each unit: it may yet be real.
_SHALLOW = 0.5
#: Edges added to both counts, so that a few rows prove no valley.
_PRIOR = 3
#: A cluster is leaky if this many times more edges leave it than cross its middle. The
#: cells of evenly spread rows pass 2, and taper so that they seem to have gaps.
_LEAKY = 1.5
#: In a curved space, a border counts only as far as it is empty: as a log, past this.
_NEARLY_EMPTY = 2.5


class Shapes(NamedTuple):
    """What is known of blobs whose rows are gone."""

    nearest: Array  #: for each blob, the blobs nearest it
    along: Array  #: the share of its variance that lies along the line to each of them


class Scene(NamedTuple):
    """The rows on which clusterings are judged."""

    parts: Blobs  #: single rows, after any blobs that stand for training rows
    graph: Links
    owners: Array  #: for each node of the graph, the part that holds it
    steps: Array  #: of the columns
    n_dimensions: float
    #: In a kernel's feature space, any two pieces of a cluster look like blobs.
    is_curved: bool
    shapes: Shapes | None = None  #: of the first parts


class Evidence(NamedTuple):
    """Pairs of clusters that touch in the graph or have near means, closest first."""

    pairs: Array  #: two rows: the lower cluster of each pair, and the higher
    credits: Array  #: from -1 for a cut through a cluster, to 1 for a real border
    shares: Array  #: each cluster's share of the weight


def weigh_borders(
    scene: Scene, labels: Array, is_trusted: Array, workers: Workers
) -> Evidence:
    """Weigh the evidence for each border. `labels` of the parts run from 0."""
    blobs, shares = bulk(scene.parts, labels, is_trusted, workers)
    k, nearest = len(blobs.weights), nearest_means(blobs.means, workers)
    across, ends, edges = crossings(scene.graph, labels[scene.owners], blobs.variances)

    # The line from cluster a to cluster b has the key a * k + b.
    crossed = ends[0] * k + ends[1]
    keys = np.append(crossed, np.arange(k)[:, None] * k + nearest)
    keys = np.union1d(keys, keys % k * k + keys // k)
    starts, stops = line_ends = np.array(np.divmod(keys, k))
    given = scene.parts.means, labels, shares, blobs.means
    lines = measure_lines(*given, line_ends, scene.steps, workers)
    if scene.shapes is not None:
        lines.variances[:] += _inner_variances(scene, labels, shares, keys, k)
    forth = np.flatnonzero(starts < stops)
    forth = forth[lines.squares[forth].argsort()]
    sides = np.array([forth, keys.searchsorted(stops[forth] * k + starts[forth])])
    pairs, lines = starts[sides], Lines(*(values[sides] for values in lines))

    gap, is_on_steps = gaps(blobs, pairs, lines, scene.n_dimensions)
    middles = across[pairs].min(axis=0)
    between = np.bincount(keys.searchsorted(crossed), edges, len(keys))
    between = between[sides].sum(axis=0)
    leaving = np.bincount(ends.ravel(), np.tile(edges, 2), k)
    leaks = np.log((leaving + _PRIOR) / (_LEAKY * across + _PRIOR))[pairs].mean(axis=0)
    by_gap = _GAP_SCALE * gap - leaks.clip(min=0)
    depths = np.where(is_on_steps, 0, np.log((middles + _PRIOR) / (between + _PRIOR)))
    by_valley = np.maximum(depths - _DEEP, _SHALLOW * (depths - _DEEP))
    evidence = np.maximum(by_gap, by_valley)
    if scene.is_curved:
        emptiness = np.log((middles + 1) / (between + 0.1)) - _NEARLY_EMPTY
        evidence = np.minimum(evidence, emptiness)
    return Evidence(pairs, np.tanh(evidence), blobs.weights / blobs.weights.sum())


def _inner_variances(
    scene: Scene, labels: Array, shares: Array, keys: Array, k: int
) -> Array:
    """Return what the parts that are whole blobs add to the variance along each line.

    A line takes the shapes that were measured between its two clusters. If there are
    none, as towards a cluster that is new, it takes each blob at its widest.
    """
    assert scene.shapes is not None
    nearest, along = scene.shapes
    labels, n_keys = labels[: len(along)], len(keys)
    held = (shares * scene.parts.variances)[: len(along)]
    widest = np.bincount(labels, held * along.max(axis=1), k)[keys // k]

    measured = (labels[:, None] * k + labels[nearest]).ravel()
    lines = keys.searchsorted(measured).clip(max=n_keys - 1)
    votes = np.repeat(held, along.shape[1]) * (keys[lines] == measured)
    n_votes = np.bincount(lines, votes, n_keys)
    typical = np.bincount(lines, votes * along.ravel(), n_keys)
    typical *= np.bincount(labels, held, k)[keys // k] / np.where(n_votes, n_votes, 1)
    return np.where(n_votes > 0, typical, widest)
