"""scikit-learn's own checks of an estimator."""

import pytest
from sklearn.gaussian_process.kernels import RBF
from sklearn.utils import estimator_checks

from skcluster import KernelKMeans, LloydKMeans

# The checks fit eight clusters to four rows, and kernels to unsuitable data.
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::sklearn.exceptions.SkipTestWarning",
    "ignore:Can't check dok sparse matrix",
    "ignore:The kernel is so narrow",
)

SIGNED = "poly", "sigmoid", "linear", "cosine", "laplacian", "nearest_neighbors"
NEED_OTHER_DATA = "precomputed", "chi2", "additive_chi2"
STREAMING = (
    "check_estimators_partial_fit_n_features",
    "check_fit_score_takes_y",
    "check_n_features_in_after_fitting",
)
FEW_CLUSTERS = (
    "check_dont_overwrite_parameters",
    "check_fit2d_1feature",
    "check_fit2d_1sample",
    "check_fit2d_predict1d",
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
)
MODELS = [
    LloydKMeans(),
    LloydKMeans(metric="cosine"),
    LloydKMeans(refine=False, init="k-means++", n_init=2),
    KernelKMeans(),
    KernelKMeans(algorithm="lowrank"),
    KernelKMeans(kernel=RBF(3.0)),
    *(KernelKMeans(kernel=name) for name in SIGNED + NEED_OTHER_DATA),
    LloydKMeans(range(2, 5)),
    LloydKMeans(3, trim=0.05),
    LloydKMeans(3, min_cluster_size=0.25),
    KernelKMeans(3, max_cluster_size=0.4, trim=0.05),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_check_estimator(model):
    expected = None
    if getattr(model, "kernel", None) in NEED_OTHER_DATA:
        expected = {"check_clustering": "It passes signed, non-square data regardless."}
    if model.min_cluster_size or model.max_cluster_size:
        expected = dict.fromkeys(STREAMING, "partial_fit refuses size limits.")
    if model.max_cluster_size:
        expected |= dict.fromkeys(FEW_CLUSTERS, "So few clusters cannot meet the cap.")
    results = estimator_checks.check_estimator(model, expected_failed_checks=expected)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("model", MODELS[:5], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
def test_frames_and_names(model, check):
    getattr(estimator_checks, check)(type(model).__name__, model)
