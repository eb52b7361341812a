"""Giving the clusters of a fitted estimator other numbers."""

from copy import deepcopy
from typing import Any, TypeVar

import numpy as np

from skcluster._data.blocks import is_dask
from skcluster._estimators.base import BaseKMeans
from skcluster._runtime.types import Array
from skcluster._scoring.summary import Clusters, Summary

Estimator = TypeVar("Estimator", bound=BaseKMeans)

#: What has an entry for each cluster, among the attributes, the fields of a kernel's
#: model, and those of a step in the history.
_BY_CLUSTER = (
    "cluster_centers_",
    "cluster_offsets_",
    "representative_indices_",
    "_cluster_weights",
    "checksums",
    "centers",
    "coef",
    "norms",
)
#: What holds labels, among the same.
_LABELS = "labels_", "labels"


def renumber(estimator: Estimator, numbers: Array) -> Estimator:
    """Return a copy of `estimator` in which cluster c has the number `numbers[c]`."""
    # Copying the estimator itself would go through a pickle, which drops lazy labels.
    copy = object.__new__(type(estimator))
    state = copy.__dict__ = deepcopy(dict(vars(estimator)))
    order = np.argsort(numbers)
    if len(state.get("_cluster_weights", ())) != len(numbers):
        # The centres were assigned, and no fit describes them.
        state["cluster_centers_"] = np.asarray(state["cluster_centers_"])[order]
        return copy
    for fields in state, state.get("_model", {}), *state.get("history_", []):
        for name in fields.keys() & _BY_CLUSTER:
            values = fields[name]
            fields[name] = (np.array(values) if type(values) is list else values)[order]
        for name in fields.keys() & _LABELS:
            fields[name] = relabel(fields[name], numbers)
    _renumber_summary(state["_summary"], numbers)
    return copy


def relabel(labels: Any, numbers: Array) -> Any:
    """Return each label's new number; -1 stays, and lazy labels stay lazy."""
    table = np.append(numbers, -1).astype(labels.dtype)
    if is_dask(labels):
        return labels.map_blocks(table.take, meta=table[:0])
    return table.take(labels)


def _renumber_summary(summary: Summary, numbers: Array) -> None:
    """Renumber `summary` in place. Its clusters stay in the order of their labels."""
    if "rows" in summary:
        X, weights, labels = summary["rows"]
        summary["rows"] = X, weights, relabel(labels, numbers)
    if "clusters" in summary:
        old = Clusters(*summary["clusters"])
        labels, (nearest, along) = relabel(old.labels, numbers), old.shapes
        order = labels.argsort()
        summary["clusters"] = tuple(
            old._replace(
                labels=labels[order],
                blobs=tuple(field[order] for field in old.blobs),
                shapes=(
                    order.argsort().astype(nearest.dtype)[nearest[order]],
                    along[order],
                ),
            )
        )
