"""The stored format: what a pickle holds, and how older ones are brought up to date.

A pickle holds the parameters, the public attributes, and these:

``_format``
    The version, `FORMAT`. Version 1 has no such entry.
``_model``
    The metric of `LloydKMeans`, or the fields of a kernel's model and its ``kind``.
    With `trim`, some kernels add a ``reference``, to tell how far off a row is.
``_summary``
    What `score` knows of the training rows.

After a release, a change to any of them or a new parameter needs the next version, a
migration, and fixtures.
"""

from typing import Any, TypeAlias

from sklearn.utils import Bunch

from skcluster._data.blocks import is_dask
from skcluster._kernel.expansion import Expansion
from skcluster._kernel.graph.geometry import GraphModel, upgrade_graph
from skcluster._scoring import upgrade_summary
from skcluster._solver.geometry import Model

State: TypeAlias = dict[str, Any]

FORMAT = 2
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
    return state


def _from_1(state: State) -> None:
    if "_summary" in state:
        state["_summary"] = upgrade_summary(state["_summary"])
    state |= {"min_cluster_size": None, "max_cluster_size": None, "trim": 0.0}
    if "_model" in state:
        kind = "graph" if "graph" in state["_model"] else "expansion"
        state["_model"] = state["_model"] | {"kind": kind}
        if kind == "graph":
            state["_model"]["graph"] = upgrade_graph(state["_model"]["graph"])
    elif "_summary" in state:
        state["_model"] = {"metric": state["_summary"]["geometry"]}


#: Entry i brings a state from version i + 1 to the next, in place.
_MIGRATIONS = [_from_1]
