"""What descriptions and pictures need to know of a model."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skcluster._data.blocks import is_dask
from skcluster._estimators.kernel_kmeans import KernelKMeans
from skcluster._estimators.lloyd_kmeans import LloydKMeans
from skcluster._estimators.pipelines import steps_of
from skcluster._runtime.types import Array, Data
from skcluster.inspection._rows import take

#: Costs this close, as a share of the larger, put a row on the border of two clusters.
_ON_BORDER = 1e-5


def unwrap(model: BaseEstimator) -> tuple[list[Any], Any]:
    """Return the fitted steps that prepare the rows, and the clusterer they feed."""
    *steps, clusterer = steps_of(model) or [None]
    if not isinstance(clusterer, LloydKMeans | KernelKMeans):
        raise TypeError(
            "model must be a fitted LloydKMeans or KernelKMeans, or a Pipeline or "
            f"search that ends in one; got {type(clusterer).__name__}."
        )
    check_is_fitted(clusterer)
    return steps, clusterer


def has_kernel(clusterer: Any, name: str) -> bool:
    """Tell whether the clusterer uses the kernel of this name."""
    return isinstance(clusterer, KernelKMeans) and clusterer._fitted_kernel == name


def is_cosine(clusterer: Any) -> bool:
    """Tell whether the clusterer is spherical k-means."""
    return isinstance(clusterer, LloydKMeans) and clusterer._fitted_metric == "cosine"


def for_arrays(clusterer: Any) -> Any:
    """Return a shallow copy that takes arrays, even if it was fitted on a frame."""
    clusterer = copy(clusterer)
    vars(clusterer).pop("feature_names_in_", None)
    return clusterer


def prepare(steps: list[Any], X: Data) -> Data:
    """Return `X` as the clusterer sees it."""
    for step in steps:
        X = step.transform(X)
    return X


def label_rows(clusterer: Any, rows: Data) -> Array:
    """Return what `predict` gives, but for ties that a fit with size limits parted."""
    labels = np.asarray(clusterer.predict(rows))
    if not hasattr(clusterer, "cluster_offsets_") or is_dask(rows):
        return labels
    fitted = getattr(clusterer, "labels_", labels)
    if fitted.shape != labels.shape or has_kernel(clusterer, "precomputed"):
        return labels
    parted = np.flatnonzero(fitted != labels)
    if not len(parted):
        return labels
    pairs = np.c_[fitted[parted], labels[parted]]
    distances = np.asarray(clusterer.transform(take(rows, parted)), dtype=np.float64)
    costs = np.take_along_axis(distances, pairs, 1) ** clusterer._distance_power
    gaps = np.ptp(costs + clusterer.cluster_offsets_[pairs], axis=1)
    return fitted if (gaps <= _ON_BORDER * costs.max(axis=1)).all() else labels
