"""Profiles, many clusters and outliers in the pictures."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from cases import blobs, cloud, every_space, make
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline

from skcluster import KernelKMeans, LloydKMeans
from skcluster.plot import plot_clusters, plot_history, plot_profiles, plot_silhouette

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def words(texts):
    return [text.get_text() for text in texts]


def assert_apart(texts):
    texts[0].figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert max(box.count_overlaps(boxes) for box in boxes) == 1


def topics(k):
    """Return texts whose topic has words of its own, and a model that finds them."""
    texts = [f"$a{row % k}_$ b{row % k} the w{row % 11}" for row in range(8 * k)]
    vectorizer = TfidfVectorizer(token_pattern=r"\S+")
    start = vectorizer.fit_transform(texts)[:k]
    return make_pipeline(vectorizer, LloydKMeans(k, init=start)).fit(texts), texts


def test_profiles_give_medians_under_the_user_s_names_and_colour_the_contrast():
    X, y = blobs(n_features=3)
    table = pd.DataFrame(X.round() + 100, columns=["_a in $ per $", r"$\b$", "c"])
    model = LloydKMeans(3, init=table[:3]).fit(table)
    ax = plot_profiles(model, table)
    assert words(ax.get_xticklabels()) == list(table)
    assert words(ax.get_yticklabels())[2:] == ["2 (30 rows, 33%)", "all rows"]
    cells = np.reshape(words(ax.texts), (3, 4)).T.astype(float)
    assert_allclose(cells, [*table.groupby(y).median().to_numpy(), table.median()])
    assert_array_equal(ax.collections[0].get_array().reshape(4, 3)[:3] > 0.9, np.eye(3))
    assert_apart(ax.texts)


def test_profiles_of_a_wide_table_keep_the_telling_columns():
    X = cloud(200, 20)
    X[:100, 13] += 20
    X[::2, 4] += 20
    model = LloydKMeans(4, random_state=0).fit(X)
    assert words(plot_profiles(model, X, max_features=2).get_xticklabels()) == [
        "x4",
        "x13",
    ]


def test_77_clusters_of_texts_are_all_named_and_nothing_overlaps():
    model, texts = topics(77)
    ax = plot_profiles(model, texts, max_features=2)
    assert words(ax.texts)[:77] == [f"$a{c}_$" for c in range(77)]
    assert_apart([*ax.texts, *ax.get_yticklabels()])

    ax = plot_clusters(model, texts)
    assert [text.split()[:2] for text in words(ax.texts)] == [
        [f"{c}:", f"$a{c}_$,"] for c in range(77)
    ]
    assert_apart(ax.texts)
    names = np.array([text.get_position() for text in ax.texts]) + np.array([0, 0.3])
    nearest = cdist(ax.collections[0].get_offsets(), names).argmin(axis=1)
    assert_array_equal(nearest, model[-1].labels_)


def test_small_axes_get_colours_and_fewer_names():
    model, texts = topics(77)
    ax = plot_profiles(model, texts, ax=plt.subplots(figsize=(5, 3))[1])
    assert not ax.texts
    assert ax.get_xlabel().endswith("by 20 inches.")
    assert_apart(ax.get_yticklabels())


def test_a_few_clusters_of_texts_get_a_legend():
    model, texts = topics(3)
    ax = plot_clusters(model[-1], model[0].transform(texts), data=texts)
    assert all(f"b{c}" in text for c, text in enumerate(words(ax.get_legend().texts)))


def test_the_map_puts_like_clusters_together():
    rng = np.random.default_rng(0)
    family = np.arange(30) % 3
    centers = 6 * np.eye(40)[family] + rng.normal(scale=0.5, size=(30, 40))
    X = centers.repeat(10, axis=0) + rng.normal(scale=0.3, size=(300, 40))
    ax = plot_clusters(LloydKMeans(30, init=centers).fit(X), X)
    assert "cluster by cluster" in ax.get_title()
    gaps = pdist([text.get_position() for text in ax.texts])
    is_kin = pdist(family[:, None]) == 0
    assert gaps[is_kin].mean() < 0.6 * gaps[~is_kin].mean()


def test_many_numbers_in_the_plane_are_moved_off_each_other():
    X = np.r_[cloud(300, 2), [[12, 12]]]
    ax = plot_clusters(
        LloydKMeans(77, refine=False, random_state=0).fit(X), X, regions=False
    )
    assert words(ax.texts) == [str(c) for c in range(77)]
    assert_apart(ax.texts)


@every_space
def test_outliers_are_crosses_that_belong_to_no_cluster(space):
    X = np.r_[blobs(n_features=2)[0], [[-4e3, -1e3]]]
    model = make(space, 3, trim=0.05, keep_history=True).fit(X)
    is_kept = model.labels_ >= 0
    ax = plot_clusters(model, X)
    assert_allclose(ax.collections[0].get_offsets(), X[is_kept])
    assert len(ax.collections[1].get_offsets()) == 4
    assert words(ax.get_legend().texts) == ["4 outliers, 1 of them beyond the edge"]
    assert words(ax.texts) == ["0", "1", "2"]
    assert ax.get_xlim()[0] > -30
    assert ax.images[0].get_array()[0, 0, 3] == 0
    assert (
        words(plot_profiles(model, X).get_yticklabels())[3] == "outliers (4 rows, 4%)"
    )
    assert len(plot_history(model, X)[-2].collections[1].get_offsets()) == 4
    ax = plot_silhouette(model, X)
    assert ax.get_title().endswith("91 rows less 4 outliers")
    if space == "euclidean":
        expected = silhouette_score(X[is_kept], model.labels_[is_kept])
        assert ax.lines[0].get_xdata()[0] == pytest.approx(expected)


def test_a_trimmed_precomputed_kernel_is_drawn():
    X = blobs()[0]
    K = rbf_kernel(X, gamma=0.05)
    model = KernelKMeans(3, kernel="precomputed", trim=0.1, random_state=0).fit(K)
    assert len(plot_clusters(model, K).collections[1].get_offsets()) == 9
    assert "less 9 outliers" in plot_silhouette(model, K).get_title()
    assert len(plot_profiles(model, K, data=X).get_xticks()) == 4
    with pytest.raises(ValueError, match="`data`"):
        plot_profiles(model, K)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_history_says_which_iterations_it_skips():
    X = np.random.default_rng(0).random((2000, 2))
    model = LloydKMeans(
        20, max_iter=12, tol=0, refine=False, keep_history=True, random_state=0
    )
    assert [ax.get_title() for ax in plot_history(model.fit(X), X)[2:5]] == [
        "Iteration 3",
        "Iteration 6 (4 to 5 not shown)",
        "Iteration 12 (7 to 11 not shown)",
    ]
