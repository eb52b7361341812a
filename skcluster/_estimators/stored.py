"""The stored format: what a pickle holds, and how older ones are brought up to date.

A pickle holds the parameters, the public attributes, and these:

``_format``
    The version, `FORMAT`. Version 1 has no such entry.
``_model``
    For `LloydKMeans`, its ``metric``, and ``checksums`` that tell assigned centres from
    the fitted ones. For `KernelKMeans`, the fields of its model and their ``kind``.
    With `trim`, some kernels add a ``reference``, to tell how far off a row is.
``_summary``
    What `score` knows of the training rows.
``_cluster_weights``
    The weight of each cluster, for `partial_fit` to continue from.
``_stream``
    After `partial_fit`, the fields of a `Stream`.

`cluster_centers_` is stored as a sparse array if that is smaller.

After a release, a change to any of them or a new parameter needs the next version, a
migration, and fixtures.
"""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch

from skcluster._data.blocks import is_dask
from skcluster._data.matrices import compact
from skcluster._data.rows import generic_direction
from skcluster._kernel.expansion import Expansion
from skcluster._kernel.graph.geometry import GraphModel, upgrade_graph
from skcluster._runtime.types import Array
from skcluster._scoring import compact_summary, upgrade_summary
from skcluster._solver.geometry import Model

State: TypeAlias = dict[str, Any]

FORMAT = 2
PRIVATE = "_model", "_summary", "_cluster_weights", "_stream"
_KERNEL_MODELS: dict[str, type[Expansion | GraphModel]] = {
    "expansion": Expansion,
    "graph": GraphModel,
}


def pack(model: Model) -> State:
    """Return a kernel's model as built-in types and arrays."""
    assert isinstance(model, Expansion | GraphModel)
    kind = "graph" if isinstance(model, GraphModel) else "expansion"
    return model._asdict() | {"kind": kind}


def unpack(packed: State) -> Expansion | GraphModel:
    """Undo `pack`."""
    fields = dict(packed)
    fields.pop("reference", None)
    return _KERNEL_MODELS[fields.pop("kind")](**fields)


def checksums(centers: Array) -> Array:
    """Return a number for each centre that changes when the centre does."""
    return centers @ generic_direction(centers.shape[1])


def to_stored(attributes: State) -> State:
    """Return an estimator's attributes as a pickle holds them."""
    state: State = attributes | {"_format": FORMAT}
    if is_dask(state.get("labels_")):  # they would drag the training data along
        del state["labels_"]
        if "history_" in state:
            state["history_"] = [
                Bunch(**{key: step[key] for key in step if key != "labels"})
                for step in state["history_"]
            ]
    centers = state.get("cluster_centers_", ())
    if isinstance(centers, np.ndarray) and centers.ndim == 2:
        state["cluster_centers_"] = compact(centers)
    if "_summary" in state:
        state["_summary"] = compact_summary(state["_summary"])
    return state


def from_stored(state: State) -> State:
    """Return the attributes of an estimator that was stored in any format."""
    state = dict(state)
    version = state.pop("_format", 1)
    if version > FORMAT:
        raise ValueError(
            f"This model is stored in format {version}, and this skcluster reads up to "
            f"{FORMAT}: upgrade it."
        )
    for migrate in _MIGRATIONS[version - 1 :]:
        migrate(state)
    if sparse.issparse(state.get("cluster_centers_")):
        state["cluster_centers_"] = state["cluster_centers_"].toarray()
    return state


def _from_1(state: State) -> None:
    state |= {"min_cluster_size": None, "max_cluster_size": None, "trim": 0.0}
    if "_summary" not in state:
        return
    summary, k = state["_summary"], len(state["representative_indices_"])
    if "labels_" in state:
        weights = np.bincount(state["labels_"], minlength=k).astype(np.float64)
    else:  # fitted on Dask: only the sizes in a sample are known
        weights = np.zeros(k)
        weights[summary["blobs"][0]] = summary["blobs"][1]
    state |= {"n_clusters_": k, "n_samples_seen_": round(weights.sum())}
    state |= {"_cluster_weights": weights, "_summary": upgrade_summary(summary)}
    if "_model" in state:
        kind = "graph" if "graph" in state["_model"] else "expansion"
        state["_model"] = state["_model"] | {"kind": kind}
        if kind == "graph":
            state["_model"]["graph"] = upgrade_graph(state["_model"]["graph"])
    else:
        sums = checksums(np.asarray(state["cluster_centers_"]))
        state["_model"] = {"metric": summary["geometry"], "checksums": sums}


#: Entry i brings a state from version i + 1 to the next, in place.
_MIGRATIONS = [_from_1]
