"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: Validated rows: a C-ordered array or a canonical CSR array, float32 or float64.
Matrix: TypeAlias = Any
#: Anything a user may pass as `X`, before validation.
Data: TypeAlias = Any
