"""What the pictures need to know of a model."""

from copy import copy
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skcluster._estimators.kernel_kmeans import KernelKMeans
from skcluster._estimators.lloyd_kmeans import LloydKMeans
from skcluster._estimators.pipelines import steps_of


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
