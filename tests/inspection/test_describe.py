"""A description agrees with pandas, and says only what is so."""

import html
import pickle
import re
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import blobs, cloud, every_space, make
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import mannwhitneyu
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skcluster import KernelKMeans, LloydKMeans, inspection
from skcluster.inspection import describe_clusters
from skcluster.inspection._groups import Groups
from skcluster.inspection._profiles import Numbers

TIMES = "\N{MULTIPLICATION SIGN}"
TOPICS = [
    ["dough", "oven", "flour"],
    ["planet", "orbit", "moon"],
    ["goal", "match", "team"],
]


def texts():
    rng = np.random.default_rng(0)
    return [
        " ".join(["the", *rng.permutation(TOPICS[row % 3])[:2], "is", f"w{row % 20}"])
        for row in range(90)
    ]


def customers(n_rows=600):
    rng = np.random.default_rng(0)
    is_big = np.arange(n_rows) % 5 == 0
    table = pd.DataFrame(
        {
            "id": np.argsort(np.argsort(is_big, kind="stable")),
            "name": [f"n{row}" for row in range(n_rows)],
            "spend": rng.uniform(8, 12, n_rows) * np.where(is_big, 5, 1),
            "age": rng.normal(40, 5, n_rows),
            "shop": np.where(is_big, 90210, rng.choice([10001, 60601], n_rows)),
            "channel": rng.choice(["app", "web", None], n_rows, p=[0.6, 0.3, 0.1]),
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(100 * is_big, "D"),
        }
    )
    table.loc[::7, "age"] = np.nan
    return table


def segments(table):
    prepare = make_column_transformer(
        (StandardScaler(), ["spend"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age"]),
        (OneHotEncoder(), ["shop", "channel"]),
    )
    start = prepare.fit_transform(table)[[1, 0]]
    return make_pipeline(prepare, LloydKMeans(2, init=start)).fit(table)


def with_labels(labels, data, **options):
    """Describe `data` under a model that gives these labels."""
    X = np.c_[labels]
    model = LloydKMeans(X.max() + 1, init=np.unique(X)[:, None]).fit(X)
    return describe_clusters(model, X, data=data, **options)


@pytest.mark.parametrize(
    "library", [pd.DataFrame, pd.DataFrame.convert_dtypes, pl.from_pandas]
)
def test_a_table_is_described_in_its_own_columns(library):
    table = customers()
    model = segments(table)
    labels = model.predict(table)
    if library is pd.DataFrame.convert_dtypes:  # scikit-learn cannot encode pandas.NA
        description = with_labels(labels, library(table.drop(columns="id")))
    else:
        description = describe_clusters(segments(library(table)), library(table))
    assert list(description) == [0, 1]
    for cluster, rows in [
        *zip(description.values(), (g for _, g in table.groupby(labels)), strict=True),
        (description.overall, table),
    ]:
        assert (cluster.size, cluster.share) == (len(rows), len(rows) / 600)
        assert cluster.typical == {
            "spend": pytest.approx(rows["spend"].median()),
            "age": pytest.approx(rows["age"].median()),
            "shop": cluster.typical["shop"],
            "channel": "app",
            "since": rows["since"].median(),
        }
        shares = rows["channel"].value_counts(normalize=True, dropna=False)
        assert list(cluster.categories["channel"]) == ["app", "web", None]
        assert_allclose(list(cluster.categories["channel"].values()), shares)


def test_traits_name_what_differs_and_only_what_the_model_reads():
    table = customers()
    big = describe_clusters(segments(table), table, n_traits=9)[1]
    own, overall = table["spend"][::5].median(), table["spend"].median()
    assert big.traits == [
        f"spend {own / overall:.1f}{TIMES} the overall median "
        f"({own:.1f} against {overall:.1f})",
        "shop is 90210 in 100% of rows, against 0% of the rest",
    ]


@pytest.mark.parametrize(
    ("own", "rest", "trait"),
    [
        ([2], [10], "80% below the overall median (2 against 10)"),
        ([12], [10], "20% above the overall median (12 against 10)"),
        ([5], [-2], "above the overall median (5 against -2)"),
        ([7], [0], "above the overall median (7 against 0)"),
        ([2019], [2015], "above the overall median (2019 against 2015)"),
        ([51.52], [51.48], "above the overall median (51.52 against 51.48)"),
        ([2, 2, 2, 9, 9], [2], "above 2 in 40% of rows, against 0% of the rest"),
        ([4, 6], [1, 9], "mostly from 4 to 6"),
        ([np.nan], [3, 4], "is missing in 100% of rows, against 0% of the rest"),
        ([True], [True, False], "is True in 100% of rows, against 50% of the rest"),
        ([1], [0], "is 1 in 100% of rows, against 0% of the rest"),
        (
            list("abde"),
            [*"abde", *"c" * 16],
            "is c in 0% of rows, against 80% of the rest",
        ),
        (
            [np.datetime64("2021-03-01")],
            [np.datetime64("2020-01-01")],
            "after the overall median (2021-03-01 against 2020-01-01)",
        ),
    ],
)
def test_the_words_fit_the_values(own, rest, trait):
    values = np.r_[np.resize(own, 100), np.resize(rest, 300)]
    labels = np.repeat([0, 1], [100, 300])
    assert with_labels(labels, values, feature_names=["v"])[0].traits == [f"v {trait}"]


def test_chance_differences_are_not_traits():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(200, 4))).assign(
        c=rng.choice(list("abc"), 200)
    )
    description = with_labels(np.arange(200) % 10, noise)
    assert not any(cluster.traits for cluster in description.values())
    assert "no single column sets it apart" in str(description)


def test_a_contrast_is_cliff_s_delta_and_weights_count_as_repeats():
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(-1, 3, 80), rng.integers(1, 4, 80)
    values = (rng.integers(0, 9, 80) + labels).astype(float)
    profile = Numbers("v", values, Groups(labels, weights.astype(float), 3))
    values, labels = values.repeat(weights), labels.repeat(weights)
    for label in -1, 0, 1, 2:
        own, rest = values[labels == label], values[labels != label]
        wins = mannwhitneyu(own, rest).statistic / len(own) / len(rest)
        assert profile.contrasts[label] == pytest.approx(2 * wins - 1)
        assert profile.typical(label) == np.median(own)


@every_space
def test_examples_are_the_rows_nearest_the_centre_and_the_farthest_outliers(space):
    X = cloud()
    X[-1] = -30
    model = make(space, 3, trim=0.1).fit(X)
    description, distances = describe_clusters(model, X), model.transform(X)
    assert list(description) == [0, 1, 2, -1]
    for label, cluster in description.items():
        rows = np.flatnonzero(model.labels_ == label)
        assert cluster.size == len(rows)
        assert_array_equal(
            [list(row.values()) for row in cluster.examples], X[cluster.example_indices]
        )
        if label >= 0:
            found = distances[cluster.example_indices, label]
            assert_allclose(found, np.sort(distances[rows, label])[:3], atol=1e-6)
    if space == "euclidean":
        assert description[-1].example_indices[0] == 149
    assert "Outliers (-1): 15 rows (10.0%)" in str(description)


def test_sizes_meet_the_limits_where_equal_rows_were_parted():
    X = np.repeat([[0.0], [1], [10]], [12, 4, 4], axis=0)
    description = describe_clusters(LloydKMeans(2, min_cluster_size=10).fit(X), X)
    assert [cluster.size for cluster in description.values()] == [10, 10]
    assert sorted(len(cluster.examples) for cluster in description.values()) == [1, 3]


def test_a_precomputed_kernel_is_described_by_the_rows_behind_it():
    X, _ = blobs()
    K = rbf_kernel(X, gamma=0.05)
    model = KernelKMeans(3, kernel="precomputed", random_state=0).fit(K)
    for label, cluster in describe_clusters(model, K, data=X).items():
        assert cluster.example_indices[0] == model.representative_indices_[label]
        assert cluster.typical["x0"] == pytest.approx(
            np.median(X[model.labels_ == label, 0])
        )
    bare = describe_clusters(model, K[:1])
    assert sorted(cluster.size for cluster in bare.values()) == [0, 0, 1]
    assert not bare.overall.typical
    assert "rows 0" in str(bare)


@pytest.mark.parametrize(
    "steps",
    [
        [TfidfVectorizer()],
        [TfidfVectorizer(), TruncatedSVD(4, random_state=0)],
        [HashingVectorizer(n_features=512)],
        [TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))],
    ],
    ids=["tfidf", "svd", "hashing", "characters"],
)
def test_texts_give_their_terms(steps):
    X = texts()
    model = make_pipeline(*steps, LloydKMeans(3, metric="cosine", random_state=0)).fit(
        X
    )
    description = describe_clusters(model, X, n_terms=3)
    for topic, label in zip(TOPICS, model.predict(X[:3]), strict=True):
        cluster = description[label]
        assert set(cluster.terms) == set(topic)
        assert cluster.examples == [X[row] for row in cluster.example_indices]


def test_texts_in_a_column_behind_embeddings_or_as_counts_give_the_same_terms():
    X, words = texts(), TfidfVectorizer()
    counts, table = words.fit_transform(X), pd.DataFrame({"note": X, "n": 2.0})
    model = LloydKMeans(3, metric="cosine", random_state=0).fit(counts)
    prepare = make_column_transformer((words, "note")).fit(table)
    for description in (
        describe_clusters(make_pipeline(prepare, model), table),
        describe_clusters(model, counts.toarray(), data=pd.Series(X)),
        describe_clusters(model, counts, feature_names=words.get_feature_names_out()),
    ):
        for topic, label in zip(TOPICS, model.labels_, strict=False):
            assert set(description[label].terms[:3]) == set(topic)


def test_a_phrase_stands_for_its_words_and_a_word_for_its_plural():
    X = ["my direct debit fees", "a direct debit fee", "my new card", "a lost card"] * 5
    terms = with_labels([0, 0, 1, 1] * 5, X * 1, feature_names=["text"])
    assert terms[0].terms == []  # four phrases that repeat are categories
    X = [f"{text} x{row}" for row, text in enumerate(X)]
    words = with_labels([0, 0, 1, 1] * 5, X)[0].terms
    assert words[0] == "direct debit"
    assert len({"fee", "fees", "debit", "direct"} & set(words)) == 1


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        sparse.csc_matrix,
        lambda X: da.from_array(X, chunks=(40, 2)),
        lambda X: dd.from_pandas(pd.DataFrame(X).add_prefix("x"), npartitions=3),
    ],
)
def test_the_container_changes_nothing(form):
    X, _ = blobs()
    expected = describe_clusters(LloydKMeans(3, init=X[:3]).fit(X), X)
    assert (
        describe_clusters(LloydKMeans(3, init=X[:3]).fit(form(X)), form(X)) == expected
    )


def test_a_list_of_dicts_is_a_table():
    X = [{"a": 2, "b": "x"}, {"a": 3, "b": "x"}, {"a": 30}]
    model = make_pipeline(DictVectorizer(), LloydKMeans(2, random_state=0)).fit(X)
    assert describe_clusters(model, X)[model.predict(X)[0]].typical == {
        "a": 2.5,
        "b": "x",
    }


def test_many_rows_are_sampled_but_sizes_and_small_clusters_are_exact():
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([0, 1, 2], [150_000, 30_000, 5]))
    values = rng.normal(size=len(labels)) + 2 * labels
    description = with_labels(labels, values)
    assert [cluster.size for cluster in description.values()] == [150_000, 30_000, 5]
    assert description.n_rows_read < 20_000
    assert "a sample of" in str(description).replace("\n", " ")
    assert description[2].typical["x0"] == pytest.approx(np.median(values[labels == 2]))
    assert description.overall.typical["x0"] == pytest.approx(
        np.median(values), abs=0.05
    )
    assert description == with_labels(labels, values)
    assert (labels[description[1].example_indices] == 1).all()


def test_a_wide_table_prints_the_columns_that_say_most_and_keeps_all():
    labels = np.arange(2000) % 200
    table = pd.DataFrame(cloud(2000, 30)).add_prefix("c").assign(size=labels * 1.5)
    description = with_labels(labels, table)
    assert "8 of 31 columns" in " ".join(str(description).split())
    assert re.search(r"cluster +rows +share .* size\n", str(description))
    frame = pickle.loads(pickle.dumps(description)).to_frame()
    assert frame.index.tolist() == list(range(200))
    assert (frame["size"] == 10).all()
    assert_allclose(frame["size (typical)"], 1.5 * np.arange(200))
    assert_allclose(frame["c7"], table.groupby(labels)["c7"].median())


def test_names_and_texts_stay_text():
    name, level, text = "<b>$a_$</b>", "<i>&\x1b[31m", "<script>alert(1)</script> a\nb"
    table = pd.DataFrame(
        {name: [level, "x"] * 6, "t": [f"{text} {n}" for n in range(12)]}
    )
    for data in table, table["t"]:
        description = with_labels([0, 1] * 6, data)
        page = description._repr_html_()
        assert not {"b", "i", "script"} & set(re.findall(r"<(\w+)", page))
        assert "<script>alert(1)</script> a b" in html.unescape(page)
        assert "mathjax_ignore" in page
        assert "\x1b" not in str(description)
    assert with_labels([0, 1] * 6, table)[0].typical == {name: level}


def test_a_named_index_tells_which_rows_the_examples_are():
    table = pd.DataFrame({"v": [2.0, 3, 4, 50]}, pd.Index([7, 8, 9, 5], name="key"))
    cluster = describe_clusters(LloydKMeans(2, init=[[0], [50]]).fit(table), table)[0]
    assert (cluster.typical, cluster.examples[0]) == ({"v": 3}, {"key": 8, "v": 3})


def test_neither_pandas_nor_matplotlib_is_needed():
    for path in Path(inspection.__file__).parent.glob("*.py"):
        imports = re.findall(r"^(?:from|import) (\S+)", path.read_text("utf-8"), re.M)
        assert not re.search(r"pandas|matplotlib|skcluster\.plot", " ".join(imports))


def test_bad_input_is_refused():
    X, _ = blobs()
    model = LloydKMeans(3, random_state=0).fit(X)
    for error, message, arguments in [
        (ValueError, "not fitted", {"model": LloydKMeans()}),
        (TypeError, "got str", {"X": "rows.csv"}),
        (ValueError, "no rows", {"X": X[:0]}),
        (ValueError, "data has 89 rows", {"data": X[1:]}),
        (ValueError, "each of the 4 columns", {"feature_names": ["a"]}),
        (ValueError, "n_examples=-1", {"n_examples": -1}),
    ]:
        with pytest.raises(error, match=message):
            describe_clusters(**{"model": model, "X": X} | arguments)
