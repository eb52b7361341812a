"""Sparse rows have the origin of dense ones, and stay sparse when moved to it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from skcluster._data.origin import origin_of, shifted


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [1, 2, 14, 500])
def test_sparse_rows_are_shifted_as_dense_ones(n_rows, dtype):
    rng = np.random.default_rng(n_rows)
    shares = np.r_[1, 0.9, 0.5, 0.5, 0.3, np.full(95, 0.02)]
    X = (1e8 + 100 * rng.normal(size=(n_rows, 100))) * rng.choice([-1, 1], 100)
    X = (X * (rng.random(X.shape) < shares)).astype(dtype)
    stored, origin = sparse.csr_array(X), origin_of(X)
    assert_array_equal(origin_of(stored), origin)
    moved = shifted(stored, origin)
    assert_array_equal(moved.toarray(), shifted(X, origin))
    assert moved.dtype == np.float64
    assert moved.has_canonical_format
    assert moved.nnz <= 2 * stored.nnz
    assert_array_equal(stored.toarray(), X)
