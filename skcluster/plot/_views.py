"""Ways to lay the rows of a sample out on the page."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
    normalize,
)

from skcluster._data.matrices import dense
from skcluster._estimators.pipelines import steps_of
from skcluster._runtime.types import Array, Matrix
from skcluster.inspection._models import has_kernel, is_cosine
from skcluster.plot._sample import Sample

#: These only change each feature's units, so a picture can be put back in the old ones.
_SCALERS = MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
#: These leave values as they are; the strings are "drop" and "passthrough".
_KEEPERS = KNNImputer, SelectorMixin, SimpleImputer, str


class View(NamedTuple):
    """Where the rows go, and what the axes are called."""

    points: Array
    names: list[str]
    #: Places centres on the page; None if the model has none.
    place: Callable[[Array], Array] | None
    #: Turns page positions into the clusterer's input; None unless it has two features.
    to_input: Callable[[Array], Array] | None = None
    #: Whether the y axis is the cluster.
    is_strips: bool = False

    def framed(self, labels: Array) -> Array:
        """Return the points, with outliers no farther out than half the rest's span."""
        kept = self.points[labels >= 0]
        if not len(kept):
            return self.points
        spans = np.ptp(kept, axis=0)
        margins = np.where(spans > 0, spans / 2, np.inf)
        margins[1] = np.inf if self.is_strips else margins[1]
        return self.points.clip(kept.min(axis=0) - margins, kept.max(axis=0) + margins)


def make_view(sample: Sample) -> View:
    """Show one or two features as they are, and project anything else."""
    if has_kernel(sample.clusterer, "precomputed"):
        return _kernel_components(sample.rows)
    view = _features(sample) if sample.rows.shape[1] <= 2 else _components(sample)
    has_centers = hasattr(sample.clusterer, "cluster_centers_")
    return view if has_centers else view._replace(place=None)


def _features(sample: Sample) -> View:
    rows = dense(sample.rows).astype(np.float64)
    n_features = rows.shape[1]
    # Undoing the last scalers is an affine map, fixed by where it sends two points.
    probes = np.array([np.zeros(n_features), np.ones(n_features)])
    steps = list(sample.steps)
    while steps and isinstance(steps[-1], _SCALERS):
        probes = np.asarray(steps.pop().inverse_transform(probes))
    origin, unit = probes[0], probes[1] - probes[0]
    # A cosine centre is only a direction, and is drawn at the rows' typical length.
    lengths = np.linalg.norm(rows[sample.labels >= 0], axis=1)
    length = lengths.mean() if is_cosine(sample.clusterer) and len(lengths) else 1
    names = _axis_labels(sample, steps)

    def place(centers: Array) -> Array:
        placed = origin + unit * length * centers
        return placed if n_features == 2 else np.c_[placed, np.arange(len(placed))]

    points = origin + unit * rows
    if n_features == 2:
        return View(points, names, place, lambda points: (points - origin) / unit)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
    strips = np.c_[points, sample.labels + jitter]
    return View(strips, [*names, "cluster"], place, is_strips=True)


def _axis_labels(sample: Sample, applied: list[Any]) -> list[str]:
    """Name the features. One of the user's says which `applied` steps changed it."""
    names = _feature_names(sample)
    changes = ", ".join(name for step in applied for name in _changes(step))

    def is_own(name: str) -> bool:
        return name in (sample.columns or ()) or bool(re.fullmatch(r"x\d+", name))

    return [
        f"{name} after {changes}" if changes and is_own(name) else name
        for name in names
    ]


def _changes(step: Any) -> list[str]:
    """Name the parts of a fitted `step` that alter values, not just pick them."""
    if isinstance(step, ColumnTransformer):
        parts = (each for _, part, _ in step.transformers_ for each in steps_of(part))
        return [name for part in parts for name in _changes(part)]
    if isinstance(step, FunctionTransformer):
        name = getattr(step.func, "__name__", "<unnamed>")
        return [name if name.isidentifier() else "a function"] if step.func else []
    return [] if isinstance(step, _KEEPERS) else [type(step).__name__]


def _feature_names(sample: Sample) -> list[str]:
    names: Any = sample.columns
    for step in sample.steps:
        try:
            names = step.get_feature_names_out(names)
        except AttributeError:  # how scikit-learn says that a step names no outputs
            names = None
    if names is None:
        names = [f"x{index}" for index in range(sample.rows.shape[1])]
    return [str(name) for name in names]


def compared_rows(sample: Sample) -> Matrix:
    """Return the rows in float64, and of unit length if only their direction counts."""
    rows = sample.rows.astype(np.float64)
    return normalize(rows) if is_cosine(sample.clusterer) else rows


def _components(sample: Sample) -> View:
    rows = compared_rows(sample)
    n_features, is_kept = rows.shape[1], sample.labels >= 0
    kept = rows[is_kept] if is_kept.sum() >= 3 else rows  # outliers choose no axis
    if kept.shape[0] < 3 or not (kept[1:] != kept[:-1]).sum():
        raise ValueError(
            f"To project {n_features} features, X needs 3 or more rows, not all equal."
        )
    solver = "arpack" if sparse.issparse(rows) else "randomized"
    pca = PCA(2, svd_solver=solver, random_state=0).set_output(transform="default")
    points = pca.fit(kept).transform(rows)
    names = [
        f"PC {number} of {n_features:,} features ({share:.1%} of variance)"
        for number, share in enumerate(pca.explained_variance_ratio_, 1)
    ]

    def place(centers: Array) -> Array:
        if is_cosine(sample.clusterer):  # a direction, drawn among its rows
            cosines = np.asarray(kept @ centers.T)
            is_own = cosines == cosines.max(axis=1, keepdims=True)
            means = (cosines * is_own).sum(axis=0) / np.maximum(is_own.sum(axis=0), 1)
            centers = centers * means[:, None]
        return (centers - pca.mean_) @ pca.components_.T

    return View(points, names, place)


def _kernel_components(K: Array) -> View:
    if len(K) < 3:
        raise ValueError("To project a precomputed kernel, X needs 3 or more rows.")
    pca = KernelPCA(2, kernel="precomputed", eigen_solver="arpack", random_state=0)
    points = pca.set_output(transform="default").fit_transform(K)
    return View(points, ["kernel PC 1", "kernel PC 2"], None)
