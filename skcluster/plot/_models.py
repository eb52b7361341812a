"""Finding the clusterer inside pipelines and searches."""

from copy import copy
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skcluster._kernel_kmeans import KernelKMeans
from skcluster._lloyd_kmeans import LloydKMeans


def unwrap(model: BaseEstimator) -> tuple[list[Any], Any]:
    """Return the fitted steps that prepare the rows, and the clusterer they feed."""
    *steps, clusterer = _flatten(model) or [None]
    if not isinstance(clusterer, LloydKMeans | KernelKMeans):
        raise TypeError(
            "model must be a fitted LloydKMeans or KernelKMeans, or a Pipeline or "
            f"search that ends in one; got {type(clusterer).__name__}."
        )
    check_is_fitted(clusterer)
    return steps, clusterer


def _flatten(model: Any) -> list[Any]:
    if isinstance(model, Pipeline):
        return [
            inner
            for _, step in model.steps
            if step not in (None, "passthrough")
            for inner in _flatten(step)
        ]
    if not is_search(model):
        return [model]
    check_is_fitted(model)
    if not hasattr(model, "best_estimator_"):
        raise ValueError("The search kept no model to draw: fit it with refit=True.")
    return _flatten(model.best_estimator_)


def is_search(model: object) -> bool:
    """Tell whether `model` is a parameter search, fitted or not."""
    return hasattr(model, "estimator") and hasattr(model, "refit")


def has_kernel(clusterer: Any, name: str) -> bool:
    """Tell whether the clusterer uses the kernel of this name."""
    kernel = getattr(clusterer, "kernel", None)
    return isinstance(kernel, str) and kernel == name


def is_cosine(clusterer: Any) -> bool:
    """Tell whether the clusterer is spherical k-means."""
    return isinstance(clusterer, LloydKMeans) and clusterer.metric == "cosine"


def for_arrays(clusterer: Any) -> Any:
    """Return a shallow copy that takes arrays, even if it was fitted on a frame."""
    clusterer = copy(clusterer)
    vars(clusterer).pop("feature_names_in_", None)
    return clusterer
