"""Models that a release stored keep loading, and keep giving the same answers.

Run as a script, this stores the current version's models. Never replace a file.
"""

import pickle
import pickletools
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from cases import SPACES, blobs, make
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import clone
from sklearn.metrics.pairwise import rbf_kernel

import skcluster

FOLDER = Path(__file__).with_name("pickles")


@cache
def fitted_models():
    return list(_fit_models())


def _fit_models():
    """Yield a name, a small model of that kind, and new rows for it."""
    X, new = blobs(30, spread=3)[0], blobs(12, spread=4)[0]
    for space in SPACES:
        yield space, make(space, keep_history=True).fit(X), new
    yield "sparse", make("exact", kernel="poly").fit(sparse.csr_array(X)), new
    rules = {"min_cluster_size": 8, "trim": 0.1}
    yield "limits", make("euclidean", **rules).fit(X), new
    yield "trimmed", make("graph", trim=0.1).fit(X), new
    yield "chosen", make("cosine", range(1, 5)).fit(X), new
    yield "stream", make("exact").partial_fit(X).partial_fit(X + 0.1), new
    precomputed = make("exact", kernel="precomputed").fit(rbf_kernel(X, gamma=0.01))
    yield "precomputed", precomputed, rbf_kernel(new, X, gamma=0.01)


def test_a_pickle_names_nothing_private_of_the_package():
    for _, model, _ in fitted_models():
        texts = [text for _, text, _ in pickletools.genops(pickle.dumps(model))]
        assert [text for text in texts if "skcluster" in str(text)] == ["skcluster"]


def test_every_kind_of_model_is_stored():
    stored = {path.stem.partition("-")[2] for path in FOLDER.glob("*.pkl")}
    assert stored == {name for name, _, _ in fitted_models()}


# The stored files come from the oldest supported NumPy.
@pytest.mark.filterwarnings("ignore:numpy.core:DeprecationWarning")
@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*.pkl")), ids=lambda path: path.stem
)
def test_a_stored_model_gives_its_stored_answers(path):
    model, new, labels, distances = pickle.loads(path.read_bytes())
    assert_array_equal(model.predict(new), labels)
    if distances is not None:
        assert_allclose(model.transform(new), distances, atol=1e-7)
    assert np.isfinite(model.score(new))
    assert len(model.labels_) == 30
    fresh = next(each for name, each, _ in fitted_models() if path.stem.endswith(name))
    assert repr(model) == repr(clone(model)) == repr(fresh)
    assert model.get_params() == fresh.get_params()
    assert vars(model).keys() == vars(fresh).keys()
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new), labels)


def test_a_later_format_is_refused():
    state = make("euclidean").__getstate__()
    with pytest.raises(ValueError, match="upgrade"):
        make("euclidean").__setstate__(state | {"_format": state["_format"] + 1})


if __name__ == "__main__":
    for name, model, new in fitted_models():
        distances = model.transform(new) if hasattr(model, "transform") else None
        with open(FOLDER / f"{skcluster.__version__}-{name}.pkl", "xb") as file:
            pickle.dump((model, new, model.predict(new), distances), file, protocol=5)
