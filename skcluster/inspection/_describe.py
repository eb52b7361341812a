"""`describe_clusters`."""

import re
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skcluster._data.matrices import dense
from skcluster._data.validation import check_parameter, check_rows
from skcluster._runtime.types import Array, Data
from skcluster._runtime.workers import Workers
from skcluster.inspection._description import Cluster, Description
from skcluster.inspection._groups import ratio
from skcluster.inspection._models import has_kernel, unwrap
from skcluster.inspection._profiles import Categories, Profile
from skcluster.inspection._survey import Reading, Survey, survey

#: The columns of a wide table that are printed: those that say most.
_PRINTED_COLUMNS = 8
#: The commonest levels of a category that are kept for each cluster.
_KEPT_LEVELS = 3
#: A trait with less than this share of the first one's strength is only a distraction.
_LESSER_TRAIT = 1 / 3
#: Rows that are looked at for each example, since equal ones are shown only once.
_TRIES = 30


def describe_clusters(
    model: BaseEstimator,
    X: Data,
    *,
    data: Data = None,
    feature_names: Sequence[str] | None = None,
    n_traits: int = 3,
    n_terms: int = 8,
    n_examples: int = 3,
    random_state: int | np.random.RandomState | None = 0,
) -> Description:
    """Say what each cluster is, in the columns and units of `X`.

    A cluster gets its size, its typical values, what sets it apart from the rest, and
    its most typical rows. Texts give their top terms. All of it is read from `X` as you
    pass it, so it does not matter what a Pipeline or a kernel does to the rows. Rows
    that `trim` leaves out are described too, under the label -1.

    Sizes are always exact. Beyond 50,000 rows, the rest comes from a sample of each
    cluster, and the description says so.

    Parameters
    ----------
    model : estimator
        A fitted `LloydKMeans` or `KernelKMeans`, or a Pipeline or search ending in one.
    X : array-like, data frame, sparse matrix, list of texts or Dask collection
        Rows that `model` can predict. A column that a `ColumnTransformer` drops has
        typical values, but is never said to set a cluster apart. The columns of a
        sparse matrix that is mostly zeros are taken for terms.
    data : array-like, data frame or list of texts, default=None
        What to describe in place of `X`, with a row for each of its rows: the texts
        behind embeddings, the table behind a precomputed kernel, or further columns.
    feature_names : sequence of str, default=None
        Names for the columns, such as a vectorizer's ``get_feature_names_out()``.
    n_traits : int, default=3
        The most traits for each cluster. A difference that is slight, or that chance
        could explain, is left out.
    n_terms : int, default=8
        The most terms for each cluster.
    n_examples : int, default=3
        The most rows for each cluster: different ones, nearest the centre first. For
        -1 they are the farthest from any centre.
    random_state : int, RandomState instance or None, default=0
        Seeds the sample.

    Returns
    -------
    description : Description
        Maps each label to its `Cluster`. It prints as text, shows as a table in a
        notebook, and has `to_frame`.

    See Also
    --------
    skcluster.plot.plot_profiles : The same comparison as a picture.

    Examples
    --------
    >>> from skcluster import LloydKMeans
    >>> from skcluster.inspection import describe_clusters
    >>> X = [[20, 2], [25, 1], [30, 2], [35, 1], [40, 2], [160, 1], [170, 2]]
    >>> model = LloydKMeans(2, init=[X[0], X[-1]]).fit(X)
    >>> description = describe_clusters(model, X, feature_names=["spend", "visits"])
    >>> description[1].size, description[1].typical
    (2, {'spend': 165.0, 'visits': 1.5})
    >>> print(description[1].traits[0])  # doctest: +ELLIPSIS
    spend 4.7... the overall median (165 against 35)
    """
    check_parameter("n_traits", n_traits, kind=Integral, least=0)
    check_parameter("n_terms", n_terms, kind=Integral, least=0)
    check_parameter("n_examples", n_examples, kind=Integral, least=0)
    found = survey(model, X, data, feature_names, max(n_terms, n_traits), random_state)
    reading, n_rows = found.reading, int(found.sizes.sum())
    candidates = _candidates(found, unwrap(model)[1], _TRIES * n_examples)
    strengths = np.reshape(
        [profile.strengths for profile in reading.telling], (-1, len(found.sizes))
    )

    clusters = []
    for label in found.clusters:
        size = int(found.sizes[label])
        examples = _examples(reading, candidates[label], n_examples)
        terms = reading.terms[label][:n_terms] if reading.terms else []
        clusters.append(
            Cluster(
                label,
                size,
                size / n_rows,
                *_typical(reading.profiles, label),
                traits=_traits(reading, strengths[:, label], label, n_traits),
                terms=[term.name for term in terms],
                examples=list(examples.values()),
                example_indices=found.indices[list(examples)].tolist(),
            )
        )
    typical, categories = _typical(reading.profiles, None)
    overall = Cluster(None, n_rows, 1.0, typical, categories, [], [], [], [])
    cells = {
        profile.name: [profile.cell(label) for label in (*found.clusters, None)]
        for profile in reading.best_profiles(_PRINTED_COLUMNS)
    }
    return Description(clusters, overall, len(found.indices), cells)


def _typical(
    profiles: list[Profile], label: int | None
) -> tuple[dict[str, Any], dict[str, dict[Any, float]]]:
    """Return each column's typical value, and the shares of the commonest levels."""
    return {each.name: each.typical(label) for each in profiles}, {
        each.name: each.shares(label, _KEPT_LEVELS)
        for each in profiles
        if isinstance(each, Categories)
    }


def _traits(reading: Reading, strengths: Array, label: int, count: int) -> list[str]:
    """Return the strongest traits. Terms stand in where no column has anything."""
    order = np.argsort(-strengths, kind="stable")[:count]
    least = _LESSER_TRAIT * strengths.max(initial=0)
    traits = [reading.telling[at].trait(label) for at in order if strengths[at] > least]
    if traits or not reading.terms:
        return traits
    return [term.trait for term in reading.terms[label][:count]]


def _candidates(found: Survey, clusterer: Any, count: int) -> list[Array]:
    """Return by cluster the `count` rows nearest the centre; for -1, the farthest."""
    remoteness = _remoteness(found, clusterer) * np.where(found.labels < 0, -1, 1)
    labels = found.labels % len(found.sizes)
    order = np.lexsort((remoteness, labels))
    ends = np.bincount(labels, minlength=len(found.sizes)).cumsum()
    return [rows[:count] for rows in np.split(order, ends[:-1])]


def _remoteness(found: Survey, clusterer: Any) -> Array:
    """Return for each row a number that grows with the distance to its centre."""
    rows = check_rows(found.rows)
    if not has_kernel(clusterer, "precomputed"):
        with Workers(clusterer._n_threads()) as workers:
            return clusterer._fitted_model().nearest(rows, workers)[1]
    # A block of the kernel lacks K(x, x), so go by likeness to the cluster's rows.
    members = clusterer.labels_[:, None] == np.arange(clusterer._n_features_out)
    likeness = dense(rows @ ratio(members, members.sum(axis=0)))
    own = likeness[np.arange(len(likeness)), found.labels]
    return -np.where(found.labels < 0, likeness.max(axis=1), own)


def _examples(reading: Reading, rows: Array, count: int) -> dict[int, Any]:
    """Return the first `count` of `rows` that differ: each a text or a dict."""
    columns = reading.columns
    if not columns:
        return {row: {} for row in rows[:count].tolist()}
    examples: dict[int, Any] = {}
    seen, is_text = set(), len(columns) == len(reading.texts) == 1
    for row in rows.tolist():
        if len(examples) == count:
            break
        values = {column.name: _plain(column.values[row]) for column in columns}
        shown = str([values[column.name] for column in columns if column.is_used])
        # Texts that differ only in case, punctuation or order count as one.
        key = frozenset(re.findall(r"\w+", shown.lower())) if is_text else shown
        if key not in seen:
            seen.add(key)
            examples[row] = values[columns[0].name] if is_text else values
    return examples


def _plain(value: Any) -> Any:
    """Return a NumPy number or string as Python's own."""
    is_plain = isinstance(value, np.generic) and value.dtype.kind not in "mM"
    return value.item() if is_plain else value
