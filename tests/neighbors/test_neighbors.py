"""The exact search equals a sort of all distances, and the cells come close to it."""

import numpy as np
import pytest
from cases import blobs, cloud
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from skcluster._data.ties import coarse
from skcluster._neighbors import cells, scan, search, sketch
from skcluster._neighbors.exact import nearest_rows
from skcluster._runtime.workers import Workers

every_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def words(n_rows, n_words):
    """Return unit rows of four random words, most of which are equally far apart."""
    columns = np.random.default_rng(0).integers(0, n_words, 4 * n_rows)
    counts = np.ones(4 * n_rows), (np.arange(4 * n_rows) // 4, columns)
    return normalize(sparse.csr_array(counts, (n_rows, n_words)))


def grid(n_features):
    return np.random.default_rng(0).integers(0, 4, (600, n_features)) * 1.0


HARD = {
    "ties in a tree": grid(2),
    "ties in a scan": grid(30),
    "fewer rows than stripes": cloud(20, 9),
    "words": words(400, 900).toarray(),
    "an offset": cloud(400, 20) + np.eye(20)[0] * 1e8,
    "an offset in some rows": cloud(400, 20) + np.eye(3, 20)[np.arange(400) % 3] * 1e8,
    "a wild row": np.r_[cloud(400, 20), np.full((1, 20), 1e60)],
    "tiny units": cloud(400, 20) * 1e-100,
    "huge float32": (cloud(400, 20) * 5e37).astype(np.float32),
}


@every_form
@pytest.mark.parametrize("count", [1, 15])
@pytest.mark.parametrize("case", HARD)
def test_the_search_is_exact_and_gives_ties_to_the_lower_index(case, count, form):
    X = HARD[case]
    queries = np.r_[X[:50], X[:50] / 2 + X[-50:] / 2]
    squared = coarse(cdist(queries, X, "sqeuclidean"))
    found, lengths = nearest_rows(form(X), form(queries), count, Workers())
    assert_array_equal(found, squared.argsort(axis=1, kind="stable")[:, :count])
    assert_allclose(lengths**2, np.sort(squared)[:, :count])


def test_tied_rows_are_scanned_once(monkeypatch):
    X, ranked, rank = words(2000, 20_000), [], scan._rank

    def counting_rank(*given):
        ranked.append(given[5].size)
        rank(*given)

    monkeypatch.setattr(scan, "_rank", counting_rank)
    lengths = nearest_rows(X, X, 11, Workers())[1]
    assert np.median(lengths[:, -1]) == pytest.approx(np.sqrt(2))
    assert sum(ranked) == 2000**2


@pytest.fixture
def small_cells(monkeypatch):
    """Let a few thousand rows reach cells, cells of centres, and folded columns."""
    monkeypatch.setattr(search, "EXACT_ROWS", 500)
    monkeypatch.setattr(cells, "_CELL_ROWS", 40)
    monkeypatch.setattr(cells, "_FEW_CENTERS", 50)
    monkeypatch.setattr(sketch, "_FOLDED", 128)


def sheet(n_features, n_rows=3000):
    """Return a curved sheet of four dimensions."""
    return np.sin(cloud(n_rows, 4) @ cloud(4, n_features, seed=1) / 2)


@pytest.mark.usefixtures("small_cells")
class TestCells:
    @pytest.mark.parametrize("wild", [0, 1e9])
    @pytest.mark.parametrize("n_features", [10, 100, 150])
    def test_most_true_neighbours_are_found(self, n_features, wild):
        X = sheet(n_features)
        X[0] += wild
        index, found, lengths = search.all_neighbors(X, 8, Workers())
        assert index["upper"] is not None
        assert_array_equal(found[:, 0], range(len(X)))
        assert_allclose(lengths, np.linalg.norm(X[found] - X[:, None], axis=2))
        assert np.mean(lengths <= nearest_rows(X, X, 8, Workers())[1][:, -1:]) > 0.95
        assert np.diff(index["starts"]).max() < len(X) / 3

    @pytest.mark.parametrize("n_features", [10, 150])
    def test_storage_units_and_threads_change_nothing(self, n_features):
        X = sheet(n_features, 1500).clip(0)
        found = search.all_neighbors(X, 8, Workers())[1]
        for other in sparse.csr_array(X), X * 1e-40, X + 1e4:
            with Workers(3) as workers:
                assert_array_equal(search.all_neighbors(other, 8, workers)[1], found)

    @every_form
    def test_a_query_gets_its_row_s_answer_in_any_batch(self, form):
        X = blobs(2500, 80)[0]
        index, found, _ = search.all_neighbors(X, 8, Workers())
        for rows in slice(7, 8), slice(None, None, -9):
            again = cells.nearest_in_cells(X, index, form(X[rows]), 8, Workers())[0]
            assert_array_equal(again, found[rows])

    def test_an_outlier_s_cell_borrows_from_the_next_and_not_from_all(self):
        X = np.r_[sheet(10), 50 * cloud(30, 10)]
        index = search.all_neighbors(X, 8, Workers())[0]
        small = np.flatnonzero(np.diff(index["starts"]) < 8)
        assert len(small)
        assert all(8 <= len(cells._members(index, c, 8)) < 1000 for c in small)

    def test_a_cell_with_too_few_rows_still_answers(self):
        X = sheet(10, 600)
        index = search.all_neighbors(X, 2, Workers())[0]
        found = cells.nearest_in_cells(X, index, X[:5], 600, Workers())[0]
        assert_array_equal(found, cdist(X[:5], X).argsort(axis=1))
