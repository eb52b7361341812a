"""Export to ONNX. Importing this module teaches skl2onnx about `LloydKMeans`.

It needs the ``onnx`` extra. As for scikit-learn's `KMeans`, the graph has two outputs:
``label`` is what `predict` gives, size limits and `trim` included, and ``scores`` is
what `transform` gives. Like the estimator, the graph computes in float64.

Examples
--------
>>> import numpy as np
>>> from onnxruntime import InferenceSession
>>> from skl2onnx import to_onnx
>>> import skcluster.onnx
>>> from skcluster import LloydKMeans
>>> X = np.array([[0], [2], [10], [12]], dtype=np.float32)
>>> model = LloydKMeans(2, init=[[0], [10]]).fit(X)
>>> session = InferenceSession(to_onnx(model, X[:1]).SerializeToString())
>>> labels, distances = session.run(None, {"X": X})
>>> labels.tolist(), distances[0].tolist()
([0, 0, 1, 1], [1.0, 11.0])
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto
from onnx.helper import np_dtype_to_tensor_dtype
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType
from sklearn.utils.validation import check_is_fitted

from skcluster import KernelKMeans, LloydKMeans
from skcluster._data.ties import TIE
from skcluster._runtime.types import Array

__all__: list[str] = []

#: The error of a product of rows, as a share of their squared length.
_ROUNDING = 4 * np.finfo(np.float64).eps


class _Graph:
    """Adds nodes to the graph that skl2onnx is building. A value is known by name."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container

    def __call__(
        self, operator: str, *inputs: Any, output: str = "", **attributes: Any
    ) -> str:
        """Add a node, whose inputs are names or constants, and return its value."""
        names = [
            each if isinstance(each, str) else self._constant(each) for each in inputs
        ]
        output = output or self._scope.get_unique_variable_name(operator.lower())
        self._container.add_node(
            operator,
            names,
            output,
            name=self._scope.get_unique_operator_name(operator),
            op_version=self._container.target_opset,
            **attributes,
        )
        return output

    def _constant(self, values: ArrayLike) -> str:
        values = np.array(values)
        name = self._scope.get_unique_variable_name("constant")
        kind = np_dtype_to_tensor_dtype(values.dtype)
        self._container.add_initializer(name, kind, values.shape, values.ravel())
        return name


def _set_shapes(operator: Any) -> None:
    model, inputs = operator.raw_operator, operator.inputs
    check_is_fitted(model)
    n_clusters, n_features = np.shape(model.cluster_centers_)
    widths = [each.type.shape[-1] if each.type.shape else 0 for each in inputs]
    if all(widths) and sum(widths) != n_features:
        raise ValueError(
            f"The graph's input has {sum(widths)} features, and the model takes "
            f"{n_features}."
        )
    n_rows = inputs[0].get_first_dimension()
    is_double = isinstance(inputs[0].type, DoubleTensorType)
    labels, scores = operator.outputs
    labels.type.shape = [n_rows]
    scores.type = (DoubleTensorType if is_double else FloatTensorType)(
        [n_rows, n_clusters]
    )


def _convert(scope: Any, operator: Any, container: Any) -> None:
    node, model = _Graph(scope, container), operator.raw_operator
    centers, on_sphere = model._fitted_model()
    columns = [
        node("Cast", x.full_name, to=TensorProto.DOUBLE) for x in operator.inputs
    ]
    X = node("Concat", *columns, axis=1) if len(columns) > 1 else columns[0]
    measure = _cosine_costs if on_sphere else _squared_distances
    costs, noise = measure(node, X, centers.astype(np.float64))

    labels, scores = operator.outputs
    is_double = isinstance(scores.type, DoubleTensorType)
    node(
        "Cast",
        costs if on_sphere else node("Sqrt", costs),
        to=TensorProto.DOUBLE if is_double else TensorProto.FLOAT,
        output=scores.full_name,
    )
    if hasattr(model, "cluster_offsets_"):
        costs = node("Add", costs, np.asarray(model.cluster_offsets_, np.float64))
    least = node("GatherElements", costs, node("ArgMin", costs, axis=1), axis=1)
    # Ties within rounding go to the lower index, as in `predict`.
    slack = node("Add", node("Mul", node("Abs", least), TIE), noise)
    is_farther = node("Greater", costs, node("Add", least, slack))
    found = node("ArgMin", node("Cast", is_farther, to=TensorProto.FLOAT), axis=1)
    if hasattr(model, "trim_distance_"):
        cutoff = float(model.trim_distance_) ** model._distance_power
        is_beyond = node("Greater", node("Sub", least, noise), cutoff)
        found = node("Where", is_beyond, np.int64(-1), found)
    node("Reshape", found, np.array([-1], dtype=np.int64), output=labels.full_name)


def _squared_lengths(node: _Graph, X: str, n_features: int) -> str:
    # A product, because the Reduce operators take their axes differently by opset.
    return node("MatMul", node("Mul", X, X), np.ones((n_features, 1)))


def _squared_distances(node: _Graph, X: str, centers: Array) -> tuple[str, Any]:
    """Return the (n, k) squared distances, and their rounding error."""
    origin = np.median(centers, axis=0)  # so that a large offset costs no accuracy
    X, centers = node("Sub", X, origin), centers - origin
    lengths = _squared_lengths(node, X, len(origin))
    rest = node("Add", node("MatMul", X, -2 * centers.T), (centers**2).sum(axis=1))
    return node("Abs", node("Add", lengths, rest)), node("Mul", lengths, _ROUNDING)


def _cosine_costs(node: _Graph, X: str, centers: Array) -> tuple[str, Any]:
    """Return the (n, k) 1 - cos, which is 1 for an all-zero row, and its error."""
    lengths = node("Sqrt", _squared_lengths(node, X, centers.shape[1]))
    lengths = node("Where", node("Greater", lengths, 0.0), lengths, 1.0)
    cosines = node("Div", node("MatMul", X, centers.T), lengths)
    return node("Abs", node("Sub", 1.0, cosines)), _ROUNDING


def _refuse(operator: Any) -> None:
    raise NotImplementedError(
        "KernelKMeans cannot be exported to ONNX: its centres lie in a kernel's "
        "feature space. Export a LloydKMeans, or store this model with pickle."
    )


update_registered_converter(LloydKMeans, "SkclusterLloydKMeans", _set_shapes, _convert)
# Shapes come first, so a kernel never reaches the conversion.
update_registered_converter(KernelKMeans, "SkclusterKernelKMeans", _refuse, _convert)
