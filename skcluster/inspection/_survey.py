"""One pass over the rows, from which both descriptions and pictures are made."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from skcluster._data.blocks import is_dask
from skcluster._runtime.types import Array, Data, Matrix
from skcluster.inspection._columns import Column, check_names, read_columns
from skcluster.inspection._groups import Groups, ratio
from skcluster.inspection._kinds import profile_of
from skcluster.inspection._models import has_kernel, label_rows, prepare, unwrap
from skcluster.inspection._profiles import Profile
from skcluster.inspection._rows import count_rows, take
from skcluster.inspection._terms import Term, count_terms, top_terms

#: Up to this many rows, every figure is exact.
_EXACT_ROWS = 50_000
#: Beyond it, the rows that are read, and the least for a cluster: time against noise.
_SAMPLE_ROWS, _CLUSTER_ROWS = 20_000, 200


class Reading(NamedTuple):
    """What a table says of the clusters of its rows."""

    columns: list[Column]
    #: One for each column of numbers, dates or categories.
    profiles: list[Profile]
    #: Those that may be said to set a cluster apart, and the gaps in such columns.
    telling: list[Profile]
    #: By cluster, its best terms; empty if the table has no texts.
    terms: list[list[Term]]
    #: The names of the columns that hold texts.
    texts: list[str]

    def best_profiles(self, count: int) -> list[Profile]:
        """Return the `count` profiles that say most, in the order of their columns.

        Each is chosen for what it adds to the clusters that those before explain least.
        """
        if len(self.profiles) <= count:
            return self.profiles
        strengths = np.array([each.strengths for each in self.profiles]) + 1e-9
        telling = set(self.telling)
        strengths[[each not in telling for each in self.profiles]] *= 1e-9
        told, chosen = np.ones(strengths.shape[1]), []
        for _ in range(count):
            chosen.append((strengths**2 @ told**-2).argmax())
            told += strengths[chosen[-1]]
            strengths[chosen[-1]] = 0
        return [self.profiles[at] for at in sorted(chosen)]


class Survey(NamedTuple):
    """Exact sizes, and a reading of enough rows from each cluster."""

    sizes: Array  #: by cluster, with -1 last
    indices: Array  #: the positions in `X` of the rows that were read
    labels: Array  #: theirs
    rows: Data  #: the same rows, as the clusterer sees them
    reading: Reading

    @property
    def clusters(self) -> list[int]:
        """Return every cluster's label, and then -1 if any row has it."""
        return [*range(len(self.sizes) - 1), *[-1] * bool(self.sizes[-1])]


def survey(
    model: BaseEstimator,
    X: Data,
    data: Data,
    feature_names: Sequence[str] | None,
    n_terms: int,
    random_state: int | np.random.RandomState | None,
) -> Survey:
    """Label all of `X`, and read its columns, or those of `data` if that is given."""
    steps, clusterer = unwrap(model)
    n_rows, n_clusters = count_rows(X), clusterer._n_features_out
    check_data(data, n_rows)
    rows = prepare(steps, X)
    labels = label_rows(clusterer, rows)
    sizes = np.roll(np.bincount(labels + 1, minlength=n_clusters + 1), -1)

    indices = _choose(labels, sizes, check_random_state(random_state))
    labels, is_lazy = labels[indices], is_dask(X)
    if len(indices) < n_rows or is_lazy:
        X = take(X, indices)
        rows = prepare(steps, X)
    n_read = np.bincount(labels % len(sizes), minlength=len(sizes))
    weights = ratio(sizes, n_read)[labels]
    if is_lazy:  # Dask may give the rows in another order at each reading
        labels = clusterer.predict(rows)

    if data is not None:
        X, steps = take(data, indices), []
    elif has_kernel(clusterer, "precomputed") and not steps:
        X = np.empty((len(indices), 0))
    groups = Groups(labels, weights, n_clusters)
    reading = read(X, steps, groups, feature_names, n_terms)
    return Survey(sizes, indices, labels, rows, reading)


def check_data(data: Data, n_rows: int) -> None:
    """Require that `data`, if given, has as many rows as `X`."""
    if data is not None and (n_given := count_rows(data, "data")) != n_rows:
        raise ValueError(
            f"data has {n_given} rows and X has {n_rows}: they must match one to one."
        )


def read(
    X: Data,
    steps: list[Any],
    groups: Groups,
    feature_names: Sequence[str] | None,
    n_terms: int,
) -> Reading:
    """Profile the columns of a table in memory, and find the terms of its texts."""
    if sparse.issparse(X) and X.nnz < X.shape[0] * X.shape[1] / 2:
        names = check_names(feature_names, X.shape[1])
        return Reading([], [], [], top_terms(X, names, groups, n_terms), [])
    columns = read_columns(list(X) if isinstance(X, tuple) else X, steps, feature_names)
    reading = Reading(columns, [], [], [], [])
    counts: list[Matrix] = []
    terms: list[str] = []
    for column in columns:
        profile = profile_of(column, groups)
        if isinstance(profile, Profile):
            reading.profiles.append(profile)
            if column.is_used:
                reading.telling.extend([profile, *profile.gaps])
        elif profile == "text" and column.is_used:
            matrix, vocabulary = count_terms(column)
            counts.append(matrix)
            terms.extend(vocabulary)
            reading.texts.append(column.name)
    if counts:
        reading.terms.extend(top_terms(sparse.hstack(counts), terms, groups, n_terms))
    return reading


def _choose(labels: Array, sizes: Array, rng: np.random.RandomState) -> Array:
    """Draw about as many rows from each cluster, and so all of a small one."""
    n_rows = len(labels)
    if n_rows <= _EXACT_ROWS:
        return np.arange(n_rows)
    quota = max(_SAMPLE_ROWS / np.count_nonzero(sizes), _CLUSTER_ROWS)
    chances = ratio(quota, sizes).astype(np.float32)
    generator = np.random.default_rng(rng.randint(2**31 - 1))
    is_drawn = generator.random(n_rows, np.float32) < chances.take(labels)
    return np.flatnonzero(is_drawn)
