"""Kernel values from `sklearn.metrics.pairwise`, one tile at a time, in float64."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import combinations_with_replacement, product, starmap
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import clone, config_context
from sklearn.gaussian_process.kernels import Kernel as ProcessKernel
from sklearn.metrics.pairwise import kernel_metrics

from skcluster._data.matrices import dense, squared_norms
from skcluster._data.origin import origin_of, shifted
from skcluster._data.validation import check_parameter
from skcluster._euclidean.distances import all_distances
from skcluster._kernel.gamma import Moments, moments_of, scaled_gamma
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, tiles

#: The parameters that each named kernel takes.
PARAMETERS = {
    "rbf": ("gamma",),
    "laplacian": ("gamma",),
    "poly": ("gamma", "degree", "coef0"),
    "polynomial": ("gamma", "degree", "coef0"),
    "sigmoid": ("gamma", "coef0"),
    "linear": (),
    "cosine": (),
    "chi2": ("gamma",),
    "additive_chi2": (),
}
_DEFAULTS = {"gamma": "scale", "degree": 3, "coef0": 1}
_OF_DOT_PRODUCTS = "poly", "polynomial", "sigmoid", "linear", "cosine"
_SHIFT_INVARIANT = "rbf", "laplacian", "linear"
NON_NEGATIVE = "chi2", "additive_chi2"
#: Rows on a tile's side: call overhead against cache misses.
TILE = 512
#: The same for kernels that make a call per pair or per diagonal value.
_SLOW_TILE = 128
#: Values in a tile of sparse rows once it is made dense, at most.
_DENSE_VALUES = 2**23
#: Beyond this squared length, in kernel widths, rounding shows in an RBF value.
_FAR = 1e6


class Kernel(NamedTuple):
    """A kernel with its parameters settled. `_asdict` gives state fit to store.

    The last bits of a value depend on its tile's shape, so callers cut tiles without
    regard to the number of threads.
    """

    function: Any  #: a name, a callable on two rows, or a Gaussian-process kernel
    params: dict[str, Any]
    origin: Array | None  #: taken from every row, where that changes no distance

    @property
    def is_slow(self) -> bool:
        """Whether each value costs a Python call."""
        return is_row_function(self.function)

    @property
    def gamma(self) -> float | None:
        """The coefficient of a named kernel that has one."""
        has_gamma = isinstance(self.function, str) and "gamma" in self.params
        return float(self.params["gamma"]) if has_gamma else None

    @property
    def has_width(self) -> bool:
        """Whether the kernel can be too narrow."""
        return self.function not in (*_OF_DOT_PRODUCTS, "additive_chi2")

    @property
    def is_definite(self) -> bool:
        """Whether the kernel is known to be positive semi-definite."""
        is_doubtful = self.is_slow or self.function in ("sigmoid", "additive_chi2")
        return not is_doubtful and self.params.get("coef0", 0) >= 0

    def tile(self, X: Matrix) -> int:
        """Return how many rows of `X` to put on a tile's side."""
        size = _SLOW_TILE if self.is_slow else TILE
        if not sparse.issparse(X):
            return size
        n_shifted = 0 if self.origin is None else np.count_nonzero(self.origin)
        n_filled = X.shape[1] if self._needs_dense else n_shifted
        return int(np.clip(_DENSE_VALUES // max(n_filled, 1), 1, size))

    def prepare(self, X: Matrix) -> Matrix:
        """Return a copy of the rows as `block` and `diagonal` take them."""
        X = X.astype(np.float64) if self.origin is None else shifted(X, self.origin)
        if sparse.issparse(X) and X.nnz < 2**31:  # laplacian refuses 64-bit indices
            X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        if self.function in NON_NEGATIVE and X.min() < 0:
            raise ValueError(
                f"Negative values in data passed to kernel={self.function!r}, which "
                "compares counts or histograms."
            )
        if self.function == "cosine":  # scikit-learn takes very short rows for zero
            lengths = np.sqrt(self._finite(squared_norms(X)))
            X = sparse.diags_array(1 / np.where(lengths, lengths, 1)) @ X
        return X

    def block(self, A: Matrix, B: Matrix) -> Array:
        """Return the kernel between all prepared rows of `A` and of `B`."""
        params = self.params
        if self.is_slow:
            return self._pair_by_pair(A, B)
        if self._needs_dense:
            A, B = np.array(dense(A)), np.array(dense(B))
        elif params.get("gamma", 0) < 0:  # scikit-learn documents only positive ones
            A, params = -A, params | {"gamma": -params["gamma"]}
        unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
        with unchecked, np.errstate(all="ignore"):
            is_named = isinstance(self.function, str)
            function = kernel_metrics()[self.function] if is_named else self.function
            values = function(A, B, **params)
            if self.function == "rbf":
                _mend_far_pairs(values, A, B, params["gamma"])
            return self._finite(np.asarray(values, dtype=np.float64))

    def diagonal(self, X: Matrix) -> Array:
        """Return K(x, x) for each prepared row."""
        if self.function in _OF_DOT_PRODUCTS:
            lengths = self._finite(squared_norms(X))
            return self.block(lengths[:, None], np.ones((1, 1)))[:, 0]
        if isinstance(self.function, str):
            return np.full(X.shape[0], float(self.function != "additive_chi2"))
        values = []
        for tile in tiles(X.shape[0], min(_SLOW_TILE, self.tile(X))):
            rows = np.array(dense(X[tile]))
            if self.is_slow:
                values.append(self._calls(zip(rows, rows, strict=True)))
            else:  # `WhiteKernel.diag` disagrees with the values that `block` gives
                values.append(self.block(rows, rows).diagonal().copy())
        return np.concatenate(values)

    def _pair_by_pair(self, A: Matrix, B: Matrix) -> Array:
        rows = list(np.array(dense(A)))
        if A is not B:
            return self._calls(product(rows, np.array(dense(B)))).reshape(len(rows), -1)
        upper, values = np.triu_indices(len(rows)), np.empty((len(rows), len(rows)))
        values[upper] = values.T[upper] = self._calls(
            combinations_with_replacement(rows, 2)
        )
        return values

    def _calls(self, pairs: Iterable[tuple[Any, Any]]) -> Array:
        with np.errstate(all="ignore"):
            values = list(starmap(partial(self.function, **self.params), pairs))
        return self._finite(np.array(values, dtype=np.float64).ravel())

    @property
    def _needs_dense(self) -> bool:
        return not isinstance(self.function, str) or self.function in NON_NEGATIVE

    def _finite(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            # Distances and sums over all rows must have room too.
            if np.isfinite(values.sum() * 1e15):
                return values
        raise ValueError(
            f"kernel={self.function!r} gives NaN or overflows on these rows, with "
            f"parameters {self.params}. Rescale the data or change the parameters."
        )


def _mend_far_pairs(values: Array, A: Matrix, B: Matrix, gamma: float) -> None:
    """Rewrite the RBF `values` between rows that are both far from the origin.

    scikit-learn takes a distance from the rows' lengths, which there leaves no digits.
    """
    if A.shape[0] > B.shape[0]:
        values, A, B = values.T, B, A
    rows = np.flatnonzero(gamma * squared_norms(A) > _FAR)
    columns = np.flatnonzero(gamma * squared_norms(B) > _FAR / 2) if len(rows) else rows
    if not len(columns):
        return
    for tile in tiles(len(rows), 1 + _DENSE_VALUES // A.shape[1]):
        squares = all_distances(B[columns], dense(A[rows[tile]]), Workers())
        values[np.ix_(rows[tile], columns)] = np.exp(-gamma * squares.T)


def is_row_function(kernel: object) -> bool:
    """Tell whether `kernel` is a callable that takes two rows."""
    return callable(kernel) and not isinstance(kernel, ProcessKernel)


def make_kernel(
    X: Matrix,
    weights: Array,
    kernel: str | Callable[..., Any],
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 1,
    kernel_params: Mapping[str, Any] | None = None,
    *,
    moments: Callable[[], Moments] | None = None,
) -> Kernel:
    """Settle a kernel's parameters for the weighted rows `X`.

    If `X` is only a sample, `moments` computes those of all the rows.
    """
    params = _keywords(kernel, gamma, degree, coef0, kernel_params)
    if isinstance(kernel, str) and params.get("gamma") == "scale":
        params["gamma"] = scaled_gamma(
            kernel, X, weights, moments() if moments else moments_of(X, weights)
        )
    origin = origin_of(X)
    is_shifted = kernel in _SHIFT_INVARIANT and origin.any()
    if isinstance(kernel, ProcessKernel):
        kernel = clone(kernel)  # `set_params` changes the original in place
    return Kernel(kernel, params, origin if is_shifted else None)


def check_kernel(n_neighbors: Any, kernel: Any, *options: Any) -> None:
    """Check the kernel's parameters, as users give them."""
    if not callable(kernel):
        check_parameter(
            "kernel", kernel, *PARAMETERS, "nearest_neighbors", "precomputed"
        )
    _keywords(kernel, *options)
    check_parameter("n_neighbors", n_neighbors, kind=Integral, least=1)


def _keywords(
    kernel: Any, gamma: Any, degree: Any, coef0: Any, kernel_params: Any
) -> dict[str, Any]:
    """Return the keywords that `kernel` takes, from both places that can give them."""
    if not isinstance(kernel_params, Mapping | None):
        raise ValueError(f"kernel_params={kernel_params!r} is not valid: use a dict.")
    extra = dict(kernel_params or {})
    given = {"gamma": gamma, "degree": degree, "coef0": coef0}
    accepted = PARAMETERS.get(kernel, ()) if isinstance(kernel, str) else ()
    for name, value in () if is_row_function(kernel) else extra.items():
        if name not in accepted:
            raise ValueError(
                f"kernel_params has the key {name!r}, but kernel={kernel!r} takes "
                f"{', '.join(accepted) or 'no parameters'}."
            )
        if given[name] not in (_DEFAULTS[name], value):
            raise ValueError(
                f"{name}={given[name]!r} conflicts with kernel_params[{name!r}]="
                f"{value!r}: give it once."
            )
        given[name] = value
    least = 0 if "gamma" in accepted and kernel != "sigmoid" else -np.inf
    check_parameter("gamma", given["gamma"], "scale", kind=Real, least=least)
    check_parameter("degree", given["degree"], kind=Integral, least=1)
    check_parameter("coef0", given["coef0"], kind=Real)
    return extra if is_row_function(kernel) else {key: given[key] for key in accepted}
