"""Finding the clusterer inside pipelines, searches and frozen estimators."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted


def steps_of(model: Any) -> list[Any]:
    """Return the fitted estimators that rows pass through in `model`, in order."""
    if isinstance(model, FrozenEstimator):
        return steps_of(model.estimator)
    if isinstance(model, Pipeline):
        return [
            inner
            for _, step in model.steps
            if step not in (None, "passthrough")
            for inner in steps_of(step)
        ]
    if not is_search(model):
        return [model]
    check_is_fitted(model)
    if not hasattr(model, "best_estimator_"):
        raise ValueError("The search kept no model: fit it with refit=True.")
    return steps_of(model.best_estimator_)


def is_search(model: object) -> bool:
    """Tell whether `model` is a parameter search, fitted or not."""
    return hasattr(model, "estimator") and hasattr(model, "refit")
