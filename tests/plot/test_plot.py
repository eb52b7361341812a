"""The pictures show what the model says, for every kind of model and input."""

import pickle
import subprocess
import sys

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import clone, config_context
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process.kernels import Matern
from sklearn.impute import SimpleImputer
from sklearn.metrics import silhouette_samples
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    PowerTransformer,
    StandardScaler,
)

from skcluster import KernelKMeans, LloydKMeans
from skcluster.datasets import make_smiley
from skcluster.model_selection import NoSplit
from skcluster.plot import plot_clusters, plot_history, plot_search, plot_silhouette
from skcluster.plot._regions import label_grid
from skcluster.plot._style import palette

plt.switch_backend("agg")

ROW_PLOTS = [plot_clusters, plot_history, plot_silhouette]
STEPWISE = {"refine": False, "keep_history": True, "random_state": 0}
MODELS = {
    "euclidean": LloydKMeans(3, **STEPWISE),
    "cosine": LloydKMeans(3, metric="cosine", **STEPWISE),
    "lowrank": KernelKMeans(3, algorithm="lowrank", **STEPWISE),
    "process": KernelKMeans(3, kernel=Matern(5.0), **STEPWISE),
    "function": KernelKMeans(3, kernel=np.dot, **STEPWISE),
    **{
        name: KernelKMeans(3, kernel=name, **STEPWISE)
        for name in ("rbf", "poly", "sigmoid", "chi2", "nearest_neighbors")
    },
}
AWKWARD = ["_cost in $ per $", r"$\nonsense$"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def blobs(n_features=2, n_rows=60):
    centers = np.array([[1, 9, 2, 5], [9, 1, 7, 1], [9, 9, 1, 9]])[:, :n_features]
    return abs(make_blobs(n_rows, centers=centers, random_state=0)[0])


def lloyd(X, k=3):
    return LloydKMeans(k, **STEPWISE).fit(X)


def points(ax, layer=0):
    return np.asarray(ax.collections[layer].get_offsets())


def labels_of(colors, k=3):
    return cdist(colors[:, :3], palette(k)).argmin(axis=1)


def drawn_labels(ax, k=3):
    return labels_of(ax.collections[0].get_facecolors(), k)


def shaded_labels(ax, at, k=3):
    (image,) = ax.images
    pixels, (left, right, bottom, top) = image.get_array(), image.get_extent()
    shares = (at - [left, bottom]) / [right - left, top - bottom]
    x, y = (shares * (len(pixels) - 1)).round().astype(int).T
    return labels_of(pixels[y, x] / 255, k)


def bars(ax):
    return [patch.get_data().values for patch in ax.patches]


def legend_texts(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_importing_the_package_leaves_matplotlib_alone():
    code = "import sys, skcluster; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array])
@pytest.mark.parametrize("n_features", [2, 4])
@pytest.mark.parametrize("name", MODELS)
def test_every_model_is_drawn_with_its_own_labels(name, n_features, form):
    X = form(blobs(n_features, n_rows=30))
    model = clone(MODELS[name]).fit(X)
    stored = pickle.dumps(model)
    clusters, step, objective, silhouette = plt.subplots(1, 4)[1]

    assert plot_clusters(model, X, ax=clusters) is clusters
    assert_array_equal(drawn_labels(clusters), model.labels_)
    assert [text.get_text() for text in clusters.texts] == ["0", "1", "2"]
    if n_features == 2:
        agree = shaded_labels(clusters, points(clusters)) == model.labels_
        assert agree.mean() > 0.95
    else:
        assert not clusters.images
        assert clusters.get_xlabel().startswith("PC 1 of 4 features")

    plot_history(model, X, ax=[step, objective])
    assert_array_equal(drawn_labels(step), model.history_[-1].labels)

    assert plot_silhouette(model, X, ax=silhouette) is silhouette
    assert_array_equal(list(map(len, bars(silhouette))), np.bincount(model.labels_))
    assert pickle.dumps(model) == stored


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("library", [pd, pl])
def test_a_scaled_frame_is_drawn_in_its_own_units_and_names(library, output):
    X = blobs() * [1, 1000] + [50, 0]
    frame = library.DataFrame(dict(zip(AWKWARD, X.T, strict=True)))
    steps = SimpleImputer(), StandardScaler(), "passthrough", MinMaxScaler()
    with config_context(transform_output=output):
        model = make_pipeline(*steps, LloydKMeans(3, tol=0, random_state=0)).fit(frame)
        ax = plot_clusters(model, frame)
    ax.figure.canvas.draw()
    labels = model[-1].labels_
    assert [ax.get_xlabel(), ax.get_ylabel()] == AWKWARD
    assert_allclose(points(ax), X)
    assert_allclose(points(ax, 1), [X[labels == c].mean(axis=0) for c in range(3)])
    assert_array_equal(shaded_labels(ax, X), labels)


def test_names_follow_the_columns_that_reach_the_clusterer():
    frame = pd.DataFrame(blobs(3), columns=["a", "b", "c"], index=range(60, 0, -1))
    pick = make_column_transformer(
        ("passthrough", ["c", "a"]), verbose_feature_names_out=False
    )
    model = make_pipeline(pick, make_pipeline(LloydKMeans(3, random_state=0)))
    ax = plot_clusters(model.fit(frame), frame)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("c", "a")
    assert_allclose(points(ax), frame[["c", "a"]])

    model = make_pipeline(FunctionTransformer(np.sqrt), LloydKMeans(3, random_state=0))
    frame = frame[["a", "b"]]
    assert plot_clusters(model.fit(frame), frame).get_xlabel() == "x0 after sqrt"


@pytest.mark.parametrize(
    ("step", "change"),
    [
        (FunctionTransformer(np.log1p, np.expm1), "log1p"),
        (
            FunctionTransformer(lambda X: X**2, feature_names_out="one-to-one"),
            "a function",
        ),
        (PowerTransformer(), "PowerTransformer"),
        (make_pipeline(MinMaxScaler(), SimpleImputer()), "MinMaxScaler"),
        (
            make_column_transformer(
                (MinMaxScaler(), ["a", "b"]), verbose_feature_names_out=False
            ),
            "MinMaxScaler",
        ),
    ],
)
def test_an_axis_that_is_not_in_the_users_units_says_so(step, change):
    frame = pd.DataFrame(abs(blobs()), columns=["a", "b"])
    model = make_pipeline(step, StandardScaler(), LloydKMeans(3, random_state=0))
    ax = plot_clusters(FrozenEstimator(model.fit(frame)), frame)
    assert (ax.get_xlabel(), ax.get_ylabel()) == (
        f"a after {change}",
        f"b after {change}",
    )
    assert_allclose(points(ax), step.transform(frame), atol=1e-12)


def test_a_list_of_texts_goes_through_its_pipeline():
    texts = ["red apple", "green apple", "apple pie", "fast car", "red car", "car park"]
    clusterer = LloydKMeans(2, metric="cosine", random_state=0)
    model = make_pipeline(TfidfVectorizer(), clusterer).fit(texts)
    assert_array_equal(drawn_labels(plot_clusters(model, texts)), clusterer.labels_)


def test_a_dask_array_is_drawn_like_the_same_rows_in_memory():
    X = blobs()
    model = lloyd(X)
    lazy = plot_clusters(model, da.from_array(X, chunks=25), max_rows=20)
    assert_array_equal(points(lazy), points(plot_clusters(model, X, max_rows=20)))


def test_projected_centres_lie_at_the_means_of_the_projected_rows():
    X = blobs(4) + 1e6
    model = LloydKMeans(3, tol=0, random_state=0).fit(X)
    ax = plot_clusters(model, X)
    means = [points(ax)[model.labels_ == c].mean(axis=0) for c in range(3)]
    assert_allclose(points(ax, 1), means, atol=1e-6)


def test_a_kernel_is_marked_by_its_representatives():
    X = blobs()
    model = KernelKMeans(3, random_state=0).fit(X)
    ax = plot_clusters(model, X, regions=False, max_rows=20)
    assert_allclose(points(ax, 1), X[model.representative_indices_])
    assert not ax.images


def test_one_feature_gets_a_strip_for_each_cluster():
    X = blobs(1)
    model = lloyd(X)
    ax = plot_clusters(model, X)
    assert_allclose(points(ax).round(), np.c_[X.round(), model.labels_])
    first = plot_history(model, X)[0]
    assert_array_equal(points(first)[:, 1].round(), model.history_[0].labels)


def test_a_constant_feature_still_gets_regions():
    X = blobs() * [1, 0]
    model = lloyd(X, k=2)
    assert_array_equal(shaded_labels(plot_clusters(model, X), X), model.labels_)


def test_a_sample_is_seeded_and_keeps_a_cluster_of_one_row():
    X = np.vstack([blobs(n_rows=3000), [[500, 500]]])
    model = LloydKMeans(2, init=X[-2:]).fit(X)
    first, again, other = (
        plot_clusters(model, X, max_rows=50, random_state=seed) for seed in (0, 0, 1)
    )
    assert "50 of 3,001 rows" in first.get_title()
    assert np.bincount(drawn_labels(first)).tolist() == [49, 1]
    assert_array_equal(points(first), points(again))
    assert not np.array_equal(points(first), points(other))
    ax = plot_silhouette(model, X, max_rows=50)
    assert "50 of 3,001 rows" in ax.get_title()
    assert list(map(len, bars(ax))) == [49, 1]


def test_thirty_clusters_have_different_colours():
    colors = palette(30)
    assert (cdist(colors, colors) + np.eye(30)).min() > 0.08
    assert_array_equal(palette(12), colors[:12])


def test_the_map_of_regions_equals_a_full_grid_at_a_fraction_of_the_predictions():
    asked = []

    def predict(at):
        asked.append(len(at))
        return (np.hypot(*at.T) > 0.7) * (1 + (at[:, 0] > 2 * at[:, 1]))

    labels = label_grid(predict, np.array([-1, -2]), np.array([1, 2]), 64, 3)
    assert sum(asked) < 0.1 * labels.size
    x, y = np.meshgrid(np.linspace(-1, 1, 513), np.linspace(-2, 2, 513))
    assert_array_equal(labels.ravel(), predict(np.c_[x.ravel(), y.ravel()]))


def test_a_precomputed_kernel_is_drawn_from_its_training_matrix():
    K = rbf_kernel(blobs(), gamma=0.05)
    model = KernelKMeans(3, kernel="precomputed", **STEPWISE).fit(K)
    ax = plot_clusters(model, K)
    assert ax.get_xlabel() == "kernel PC 1"
    assert_array_equal(drawn_labels(ax), model.labels_)
    assert_allclose(points(ax, 1), points(ax)[model.representative_indices_])
    for plot in ROW_PLOTS:
        plot(model, K, max_rows=20)
        with pytest.raises(ValueError, match="only the training rows"):
            plot(model, K[:10])
        with pytest.raises(ValueError, match="symmetric"):
            plot(model, K[::-1])


def test_history_shows_each_assignment_and_update():
    X = np.array([[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]])
    model = LloydKMeans(2, init=X[:2], keep_history=True).fit(X)
    *steps, objective = plot_history(model, X)
    assert len(steps) == model.n_iter_
    for ax, step in zip(steps, model.history_, strict=True):
        assert_array_equal(drawn_labels(ax), step.labels)
        assert_allclose(points(ax, 2), step.centers)
        means = [X[step.labels == c].mean(axis=0) for c in range(2)]
        assert_allclose(points(ax, 3), means)
    inertias = [step.inertia for step in model.history_]
    assert_allclose(objective.lines[0].get_ydata(), inertias)


@pytest.mark.parametrize("n_iter", [1, 2, 5, 6, 7, 12])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_history_runs_from_the_first_iteration_to_the_last(n_iter):
    X = np.random.default_rng(0).random((2000, 2))
    model = LloydKMeans(20, max_iter=n_iter, tol=0, **STEPWISE).fit(X)
    shown = [int(ax.get_title().split()[1]) for ax in plot_history(model, X)[:-1]]
    assert (shown[0], shown[-1], len(shown)) == (1, n_iter, min(n_iter, 5))
    assert shown == sorted(set(shown))


def test_history_fits_into_the_axes_it_is_given():
    X = blobs()
    model = lloyd(X)
    ax = plt.subplots()[1]
    assert plot_history(model, X, ax=ax) is ax
    titles = [child.get_title().split()[0] for child in ax.child_axes]
    assert titles == ["Iteration", "Objective"]
    panels = plot_history(model, X, ax=plt.subplots(3, 4)[1])
    assert sum(panel.axison for panel in panels) == model.n_iter_ + 1


def test_history_needs_a_history_and_the_training_rows():
    X = blobs()
    with pytest.raises(ValueError, match="keep_history=True"):
        plot_history(LloydKMeans(3).fit(X), X)
    with pytest.raises(ValueError, match="rows that the model was fitted on"):
        plot_history(lloyd(X), X[:30])
    with pytest.raises(TypeError, match="two or more"):
        plot_history(lloyd(X), X, ax=[plt.subplots()[1]])


@pytest.mark.parametrize("name", ["euclidean", "cosine", "rbf", "lowrank", "poly"])
def test_silhouettes_are_in_the_geometry_of_the_fit(name):
    X = blobs(4)
    model = clone(MODELS[name]).fit(X)
    new = X[::2] * 1.2
    if isinstance(model, LloydKMeans):
        distances = cdist(new, new, name)
    else:
        gamma = model.gamma_
        K = (
            (gamma * new @ new.T + 1) ** 3
            if name == "poly"
            else rbf_kernel(new, gamma=gamma)
        )
        distances = np.sqrt(abs(K.diagonal()[:, None] - 2 * K + K.diagonal()))
    np.fill_diagonal(distances, 0)
    labels = model.predict(new)
    expected = silhouette_samples(distances, labels, metric="precomputed")
    ax = plot_silhouette(model, new)
    for cluster, widths in enumerate(bars(ax)):
        assert_allclose(widths[::-1], np.sort(expected[labels == cluster]), atol=1e-6)
    assert ax.lines[0].get_xdata()[0] == pytest.approx(expected.mean(), abs=1e-6)


def test_a_small_sample_keeps_the_fitted_neighbour_graph():
    X, _ = make_smiley(800, random_state=0)
    model = KernelKMeans(4, kernel="nearest_neighbors", random_state=0).fit(X)
    assert np.concatenate(bars(plot_silhouette(model, X, max_rows=60))).mean() > 0.5


def test_silhouettes_need_two_clusters():
    with pytest.raises(ValueError, match="two or more clusters"):
        plot_silhouette(lloyd(blobs(), k=1), blobs())


def negative_inertia(model, X, y=None):
    return -np.square(model.transform(X).min(axis=1)).sum()


def test_search_has_a_line_for_each_setting_and_marks_the_winner():
    X = blobs()
    pipeline = Pipeline([("s", StandardScaler()), ("c", KernelKMeans(**STEPWISE))])
    grid = {"c__n_clusters": [4, 2, 3], "c__gamma": [0.1, 0.5]}
    search = GridSearchCV(pipeline, grid, scoring=negative_inertia, cv=2).fit(X)
    ax = plot_search(search)
    scores = search.cv_results_["mean_test_score"].reshape(2, 3)[:, [1, 2, 0]]
    assert legend_texts(ax) == ["gamma=0.1", "gamma=0.5"]
    assert_array_equal([line.get_xdata() for line in ax.lines], [[2, 3, 4]] * 2)
    assert_allclose([line.get_ydata() for line in ax.lines], scores)
    assert_allclose(points(ax, -1), [[4, search.best_score_]])
    assert ax.get_title().splitlines() == [
        "Best: k = 4, gamma=0.1",
        "That is the largest k tried: try more",
    ]
    assert_array_equal(drawn_labels(plot_clusters(search, X), 4), search.predict(X))


class Tagged(LloydKMeans):
    def __init__(self, n_clusters=2, _tag=""):
        super().__init__(n_clusters, random_state=0)
        self._tag = _tag


def test_search_keeps_awkward_text_and_names_only_the_best_settings():
    tags = [*AWKWARD, *"abcdefgh"]
    search = GridSearchCV(Tagged(), {"n_clusters": [2], "_tag": tags}, cv=NoSplit())
    ax = plot_search(make_pipeline(StandardScaler(), search).fit(blobs()))
    ax.figure.canvas.draw()
    assert len(ax.lines) == 10
    assert legend_texts(ax) == [*(f"_tag={tag}" for tag in tags[:7]), "3 more"]


def test_search_takes_k_from_the_estimator_where_a_grid_leaves_it_out():
    grids = [{"n_clusters": [2, 3]}, {"metric": ["cosine"]}]
    search = GridSearchCV(LloydKMeans(5, random_state=0), grids, cv=NoSplit())
    ax = plot_search(search.fit(blobs()))
    lines = dict(zip(legend_texts(ax), ax.lines, strict=True))
    assert lines["defaults"].get_xdata().tolist() == [2, 3]
    assert lines["metric=cosine"].get_xdata().tolist() == [5]


def test_search_draws_each_round_of_halving_apart():
    search = HalvingGridSearchCV(
        LloydKMeans(random_state=0), {"n_clusters": [2, 3, 4]}, cv=2, random_state=0
    ).fit(blobs())
    assert legend_texts(plot_search(search)) == ["n_resources=60", "n_resources=20"]


def test_search_with_several_scorers_draws_the_one_asked_for():
    scoring = {"fit": negative_inertia, "few": lambda model, X: -model.n_clusters}
    search = GridSearchCV(
        LloydKMeans(random_state=0),
        {"n_clusters": [2, 3]},
        scoring=scoring,
        refit="fit",
    ).fit(blobs())
    assert plot_search(search).get_title().splitlines()[0] == "Best: k = 3"
    assert (
        plot_search(search, metric="few").get_title().splitlines()[0] == "Best: k = 2"
    )
    search = clone(search).set_params(refit=False).fit(blobs())
    with pytest.raises(ValueError, match=r"metric must name .*'fit', 'few'"):
        plot_search(search)
    with pytest.raises(ValueError, match="refit=True"):
        plot_clusters(search, blobs())


def test_search_refuses_what_it_cannot_draw():
    search = GridSearchCV(LloydKMeans(3), {"tol": [0, 0.1]}, cv=NoSplit())
    with pytest.raises(NotFittedError):
        plot_search(search)
    with pytest.raises(ValueError, match="n_clusters"):
        plot_search(search.fit(blobs()))
    with pytest.raises(ValueError, match="did not choose its k"):
        plot_search(lloyd(blobs()))
    assert not plt.get_fignums()


@pytest.mark.parametrize("plot", ROW_PLOTS)
def test_bad_input_is_refused_before_a_figure_is_made(plot):
    X = blobs()
    model = lloyd(X)
    for error, message, arguments in [
        (NotFittedError, "not fitted", {"model": LloydKMeans()}),
        (TypeError, "got KMeans", {"model": KMeans()}),
        (TypeError, "got ndarray", {"model": X, "X": model}),
        (TypeError, "got str", {"X": "rows.csv"}),
        (ValueError, "no rows", {"X": X[:0]}),
        (ValueError, "3 features", {"X": blobs(3)}),
        (ValueError, "NaN", {"X": X * np.nan}),
        (ValueError, "max_rows=0", {"max_rows": 0}),
        (TypeError, "ax must be", {"ax": "left"}),
    ]:
        with pytest.raises(error, match=message):
            plot(**{"model": model, "X": X} | arguments)
    assert not plt.get_fignums()


def test_equal_rows_cannot_be_projected():
    with pytest.raises(ValueError, match="not all equal"):
        plot_clusters(lloyd(blobs(4)), np.ones((5, 4)))
