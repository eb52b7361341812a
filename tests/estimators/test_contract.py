"""The promises and the errors, for every space."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import (
    assert_consistent,
    blobs,
    cloud,
    every_space,
    make,
    may_not_converge,
    with_and_without_search,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score, homogeneity_score
from sklearn.preprocessing import normalize

from skcluster._estimators import base

pytestmark = every_space


def n_filled(model):
    return len(set(model.labels_.tolist()))


@with_and_without_search
class TestDegenerateData:
    @pytest.mark.parametrize(
        ("n_rows", "k"), [(1, 1), (2, 1), (40, 1), (2, 2), (25, 25)]
    )
    def test_extreme_numbers_of_clusters(self, space, refine, n_rows, k):
        X = cloud(n_rows)
        model = make(space, k, refine=refine).fit(X)
        assert n_filled(model) == k
        assert_consistent(model, X)
        assert np.isfinite(model.score(X))

    @pytest.mark.parametrize("n_distinct", [1, 3])
    @pytest.mark.parametrize("init", ["random", "k-means++"])
    def test_too_few_distinct_rows_end_at_once(self, space, refine, init, n_distinct):
        X = np.tile(cloud(n_distinct), (20, 1))
        with pytest.warns(ConvergenceWarning, match="distinct rows"):
            model = make(space, 5, init=init, refine=refine).fit(X)
        assert n_filled(model) == n_distinct
        assert model.n_iter_ <= 2
        assert model.inertia_ == pytest.approx(0, abs=1e-10)
        assert_consistent(model, X)
        assert np.isfinite(model.score(X))

    def test_all_zero_rows(self, space, refine):
        X = np.zeros((6, 2))
        with pytest.warns(ConvergenceWarning, match="distinct rows"):
            model = make(space, 2, refine=refine).fit(X)
        assert_consistent(model, X)

    def test_a_constant_column(self, space, refine):
        X, y = blobs()
        X = np.c_[X, np.full(len(X), 5.0)]
        model = make(space, init="k-means++", refine=refine).fit(X)
        assert adjusted_rand_score(y, model.labels_) == 1

    @pytest.mark.parametrize("start", ["repeated", "far"])
    def test_a_poor_start_leaves_no_cluster_empty(self, space, refine, start):
        X, _ = blobs()
        init = X[[0, 0, 0, 1]] if start == "repeated" else np.r_[X[:3], [[-1e6] * 4]]
        for tol in 0, 1e9:
            model = make(space, 4, init=init, refine=refine, tol=tol).fit(X)
            assert n_filled(model) == 4
            assert_consistent(model, X)

    def test_a_huge_tolerance(self, space, refine):
        X = cloud()
        model = make(space, 6, refine=refine, tol=1e30).fit(X)
        assert model.n_iter_ == 1
        assert_consistent(model, X)


def test_one_iteration_warns_and_keeps_the_model_consistent(space):
    X = cloud(400)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = make(space, 8, init=X[:8], max_iter=1).fit(X)
    assert model.n_iter_ == 1
    assert_consistent(model, X)


def test_representatives_are_the_rows_nearest_the_centres(space):
    X = cloud()
    model = make(space, 5).fit(X)
    own = model.transform(X) + np.where(model.labels_[:, None] == range(5), 0, np.inf)
    assert_allclose(own[model.representative_indices_, range(5)], own.min(axis=0))


class TestNumbers:
    @pytest.mark.parametrize(
        ("dtype", "offset"), [(np.float32, 1e5), (np.float64, 1e9)]
    )
    def test_a_large_offset_costs_no_accuracy(self, space, dtype, offset):
        X, y = blobs(spread=0.5)
        far = (X / 3 + offset).astype(dtype)
        with may_not_converge():
            model = make(space).fit(far)
        assert_consistent(model, far, rtol=1e-4)
        if space == "cosine":  # an offset does change directions
            return
        near = far.astype(np.float64) - offset
        reference = make(space).fit(near)
        assert adjusted_rand_score(y, model.labels_) == 1
        assert_array_equal(model.labels_, reference.labels_)
        rounding = 2 * np.spacing(dtype(offset))
        assert_allclose(
            model.transform(far), reference.transform(near), atol=rounding + 1e-6
        )

    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    @pytest.mark.parametrize("unit", [1e-20, 1e20])
    def test_extreme_units_leave_the_labels_alone(self, space, unit, dtype):
        X, _ = blobs()
        scaled = (X * unit).astype(dtype)
        model = make(space).fit(scaled)
        assert_array_equal(model.labels_, make(space).fit_predict(X))
        assert_consistent(model, scaled, rtol=1e-4)
        assert model.score(scaled) == pytest.approx(
            make(space).fit(X).score(X), rel=1e-3
        )

    @pytest.mark.parametrize("unit", [1e-200, 1e200])
    def test_squares_out_of_range_are_right_or_refused(self, space, unit):
        X, y = blobs()
        try:
            outcome = adjusted_rand_score(y, make(space).fit_predict(X * unit)) == 1
        except ValueError as error:
            outcome = "overflow" in str(error)
        assert outcome

    @with_and_without_search
    @pytest.mark.parametrize("unit", [1e-320, 1e-295, 1e-200, 1e200, 1e300, 1e307])
    @pytest.mark.parametrize("length", [1e-8, 1e4])
    def test_weights_out_of_range_are_right_or_refused(
        self, space, refine, unit, length
    ):
        X = blobs()[0] * length
        plain = make(space, refine=refine).fit(X)
        try:
            model = make(space, refine=refine).fit(X, sample_weight=unit)
            outcome = model.inertia_ / unit == pytest.approx(
                plain.inertia_, 1e-5, 1e-12
            )
        except ValueError as error:
            outcome = "sample_weight" in str(error) and not 1e-250 < unit < 1e250
        assert outcome

    def test_one_huge_outlier_leaves_the_rest_resolved(self, space):
        X, y = blobs()
        X[0] = 1e12
        model = make(space, 4, tol=0).fit(X)
        assert homogeneity_score(y[1:], model.labels_[1:]) == pytest.approx(1)
        assert_consistent(model, X)

    @pytest.mark.parametrize("fitted", [np.float16, np.float32, np.float64])
    @pytest.mark.parametrize("asked", [np.float16, np.float32, np.float64])
    def test_any_precision_predicts_in_any_other(self, space, fitted, asked):
        X = blobs()[0].astype(np.float16)
        model = make(space).fit(X.astype(fitted))
        assert_array_equal(model.predict(X.astype(asked)), model.labels_)
        distances = model.transform(X.astype(asked))
        assert distances.dtype == np.result_type(asked, np.float32)
        assert_allclose(distances, model.transform(X.astype(float)), atol=1e-4)
        if hasattr(model, "cluster_centers_"):
            assert model.cluster_centers_.dtype == np.result_type(fitted, np.float32)

    @with_and_without_search
    @pytest.mark.parametrize("k", [2, 4, 9])
    def test_exact_ties_go_the_same_way_in_any_batch(self, space, k, refine):
        X = np.mgrid[1:8, 1:8].reshape(2, -1).T.astype(float)
        model = make(space, k, refine=refine).fit(X)
        assert_consistent(model, X)
        assert [model.predict([row])[0] for row in X] == model.labels_.tolist()


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def untidy(X):
    """Return CSR with each entry split in two, out of order, and zeros stored."""
    n_rows, n_features = X.shape
    data = np.c_[X[:, ::-1] - 1, np.ones(X.shape)].ravel()
    columns = np.tile(np.r_[range(n_features)[::-1], range(n_features)], n_rows)
    starts = np.arange(n_rows + 1) * 2 * n_features
    return sparse.csr_array((read_only(data), read_only(columns), starts), X.shape)


def wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def named(X):
    return dict(zip("abcd", X.T, strict=True))


FORMS = {
    "list": np.ndarray.tolist,
    "uint8": lambda X: X.astype(np.uint8),
    "big-endian": lambda X: X.astype(">f8"),
    "read-only": read_only,
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X[::-1], 2, 0), 2, 1)[::-2, ::2],
    "pandas": lambda X: pd.DataFrame(
        named(X), index=[f"r{i % 7}" for i in range(len(X))]
    ),
    "nullable": lambda X: pd.DataFrame(named(X)).astype({"a": "Int64", "b": "Float64"}),
    "object": lambda X: pd.DataFrame(named(X)).astype(object),
    "polars": lambda X: pl.DataFrame(named(X)).cast({"a": pl.Int32}),
    "untidy": untidy,
    "int64 indices": wide_indices,
    "sparse integers": lambda X: sparse.csr_matrix(X.astype(int)),
    **{
        name: getattr(sparse, name)
        for name in (
            f"{f}_{kind}" for f in ("csr", "csc", "coo") for kind in ("array", "matrix")
        )
    },
}


def pixels():
    rng = np.random.default_rng(0)
    return rng.integers(1, 256, (120, 4)) * (rng.random((120, 4)) < 0.8) * 1.0


def stored_values(X):
    return np.array(X.data if sparse.issparse(X) else X)


def n_rows_held(model, X):
    """Count the rows of `X` in a pickle: as they are, shifted, or of unit length."""
    arrays = []

    class Spy(pickle.Pickler):
        def persistent_id(self, value):
            if isinstance(value, np.ndarray) and value.shape[-1:] == X.shape[1:]:
                arrays.append(value)

    Spy(io.BytesIO()).dump(model)
    held = KDTree(np.vstack([array.reshape(-1, X.shape[1]) for array in arrays]))
    forms = X, normalize(X), *(X - array for array in arrays if array.ndim == 1)
    return (np.min([held.query(form)[0] for form in forms], axis=0) < 1e-6).sum()


def assert_same_model(ours, X, theirs, plain):
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.predict(X), theirs.labels_)
    assert_array_equal(ours.representative_indices_, theirs.representative_indices_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert_allclose(ours.transform(X), theirs.transform(plain), atol=1e-6)
    assert ours.score(X) == pytest.approx(theirs.score(plain))


class TestContainers:
    @pytest.mark.parametrize("form", FORMS)
    def test_the_form_of_the_input_changes_nothing(self, space, form):
        plain = pixels()
        X = FORMS[form](plain)
        before = stored_values(X)
        assert_same_model(make(space, 5).fit(X), X, make(space, 5).fit(plain), plain)
        assert_array_equal(stored_values(X), before)

    @pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
    @pytest.mark.parametrize("k", [6, 9])
    @pytest.mark.parametrize("seed", range(4))
    def test_rounding_does_not_number_clusters_of_one_row(self, space, k, seed):
        X = np.tile(cloud(6, seed=seed), (3, 1))
        model = make(space, k, init="random", refine=False, n_init=3)
        assert_array_equal(model.fit_predict(sparse.csr_array(X)), model.fit_predict(X))

    def test_a_frame_of_float32_stays_float32(self, space):
        plain = pixels().astype(np.float32)
        frame = pd.DataFrame(named(plain))
        kinds = "float32", "Float32", "float[pyarrow]", {"a": "Float32"}
        for X in pl.DataFrame(named(plain)), *map(frame.astype, kinds):
            assert make(space).fit_transform(X).dtype == np.float32
        assert make(space).fit_transform(frame.astype({"a": "Float64"})).dtype == float

    def test_booleans(self, space):
        X = np.random.default_rng(0).random((80, 6)) < 0.5
        assert_same_model(make(space).fit(X), X, make(space).fit(X * 1.0), X * 1.0)

    def test_a_memory_map(self, space, tmp_path):
        np.save(tmp_path / "X.npy", pixels())
        X = np.load(tmp_path / "X.npy", mmap_mode="r")
        assert_same_model(make(space).fit(X), X, make(space).fit(pixels()), pixels())

    def test_dense_and_sparse_models_take_each_others_rows(self, space):
        forms = pixels(), sparse.csr_array(pixels())
        for fitted, asked in forms, forms[::-1]:
            model = make(space).fit(fitted)
            assert_same_model(model, asked, model, fitted)

    def test_read_only_fitted_arrays(self, space):
        X, buffers = cloud(), []
        model = make(space).fit(X)
        stored = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
        frozen = pickle.loads(stored, buffers=[bytes(each) for each in buffers])
        assert not frozen.labels_.flags.writeable
        assert_same_model(frozen, X, model, X)


@with_and_without_search
class TestWeightsAndOrder:
    @pytest.mark.parametrize("n_rows", [150, 4000])
    def test_weights_equal_repeats_in_any_order(self, space, refine, n_rows):
        rng = np.random.default_rng(0)
        X, weights = cloud(n_rows), rng.integers(0, 4, n_rows)
        repeated = rng.permutation(np.repeat(X, weights, axis=0))
        ours = make(space, 5, refine=refine).fit(X, sample_weight=weights)
        theirs = make(space, 5, refine=refine).fit(repeated)
        assert_array_equal(ours.labels_, theirs.predict(X))
        assert_array_equal(ours.transform(X), theirs.transform(X))
        assert ours.inertia_ == pytest.approx(theirs.inertia_)
        assert ours.score(X, sample_weight=weights) == theirs.score(repeated)
        assert weights[ours.representative_indices_].all()

    def test_the_scale_of_the_weights_does_not_matter(self, space, refine):
        X, model = cloud(), make(space, 5, refine=refine)
        labels = model.fit_predict(X)
        for weight in 1e-30, 0.1, 1e30:
            assert_array_equal(
                model.fit_predict(X, sample_weight=np.full(150, weight)), labels
            )

    def test_weights_of_very_different_sizes(self, space, refine):
        X, weights = cloud(), 10.0 ** np.random.default_rng(0).uniform(-9, 9, 150)
        model = make(space, 5, refine=refine, tol=0).fit(X, sample_weight=weights)
        assert n_filled(model) == 5
        assert_consistent(model, X, weights)


class TestLifeOfAModel:
    @pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
    def test_an_interrupted_fit_changes_nothing(self, space, error, monkeypatch):
        fitted, fresh = make(space).fit(pd.DataFrame(named(pixels()))), make(space)
        before = pickle.dumps(fitted)

        def interrupt(*args):
            raise error

        monkeypatch.setattr(base.BaseKMeans, "_warn_of", interrupt)
        for model in fitted, fresh:
            with pytest.raises(error):
                model.fit(cloud())
        assert pickle.dumps(fitted) == before
        with pytest.raises(NotFittedError):
            fresh.predict(cloud())

    def test_a_refused_refit_changes_nothing(self, space):
        model = make(space, keep_history=True).fit(cloud())
        before = pickle.dumps(model)
        with pytest.raises(ValueError, match="n_clusters"):
            model.fit(cloud(2, 7))
        assert pickle.dumps(model) == before

    @pytest.mark.parametrize("form", [np.array, sparse.csr_array])
    def test_the_model_shares_nothing_with_its_inputs(self, space, form):
        X, weights, init, new = form(cloud()), np.ones(150), cloud(3), cloud(seed=1)
        model = make(space, init=init, max_iter=500).fit(X, sample_weight=weights)
        assert_array_equal(sparse.csr_array(X).toarray(), cloud())
        assert_array_equal(init, cloud(3))
        before = model.transform(new), model.score(new)
        for array in X.data if sparse.issparse(X) else X, weights, init:
            array[:] = 7
        assert_array_equal(model.transform(new), before[0])
        assert model.score(new) == before[1]

    @pytest.mark.parametrize("form", [np.array, sparse.csr_array])
    def test_predicting_never_writes_to_the_model(self, space, form):
        model = make(space).fit(form(cloud()))
        before = pickle.dumps(model)
        for method in model.predict, model.transform, model.score:
            method(form(cloud(seed=1).astype(np.float32)))
        assert pickle.dumps(model) == before

    def test_a_model_keeps_only_the_rows_that_the_manual_names(self, space):
        X = cloud(3000, 5)
        kept = {"exact": (3000, 3000), "graph": (3000, 3000), "lowrank": (1, 200)}
        least, most = kept.get(space, (0, 0))
        assert least <= n_rows_held(make(space).fit(X), X) <= most


class TestErrors:
    @pytest.mark.parametrize(
        ("value", "message"),
        [(np.nan, "NaN"), (None, "NaN"), (np.inf, "infinity"), ("many", "many")],
    )
    def test_a_value_that_is_no_number(self, space, value, message):
        X = cloud().astype(object)
        model = make(space).fit(X)
        X[5, 1] = value
        for method in make(space).fit, model.predict, model.transform, model.score:
            with pytest.raises(ValueError, match=message):
                method(X)

    def test_a_gap_in_a_nullable_frame(self, space):
        frame = pd.DataFrame(named(pixels())).astype("Int64")
        frame.iloc[3, 2] = pd.NA
        for X in frame, frame.astype(object), pl.DataFrame({"a": [1, None, 3, 4]}):
            with pytest.raises(ValueError, match="NaN"):
                make(space).fit(X)

    @pytest.mark.parametrize(
        "weights", [[-1] + [1] * 9, [np.nan] * 10, [0] * 10, [1] * 9, [[1] * 10]]
    )
    def test_faulty_weights(self, space, weights):
        with pytest.raises(ValueError, match="sample_weight"):
            make(space).fit(cloud(10), sample_weight=weights)

    def test_clusters_are_counted_against_rows_before_weights(self, space):
        with pytest.raises(ValueError, match=r"n_clusters=5.*n_samples=4"):
            make(space, 5).fit(cloud(4), sample_weight=[9] * 4)
        with pytest.warns(ConvergenceWarning):
            make(space, 4).fit(cloud(4), sample_weight=[1, 1, 0, 0])

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("n_clusters", 0),
            ("n_clusters", 2.5),
            ("init", "kmeans"),
            ("init", np.zeros((2, 3))),
            ("init", np.full((3, 3), np.nan)),
            ("n_init", 0),
            ("refine", "yes"),
            ("max_iter", 0),
            ("tol", -1),
            ("tol", np.nan),
            ("keep_history", "no"),
            ("n_jobs", 0),
            ("verbose", -1),
        ],
    )
    def test_a_faulty_parameter_is_named(self, space, name, value):
        with pytest.raises(ValueError, match=name):
            make(space).set_params(**{name: value}).fit(cloud())
