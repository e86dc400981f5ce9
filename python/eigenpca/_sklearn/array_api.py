"""Other libraries' arrays, which scikit-learn gives back in kind if `array_api_dispatch` is on."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config

from .._inputs import cells, tensors

_PROCESSOR = (1, 3)  # DLPack's codes for main memory, plain and pinned


def is_dispatched(given: Any) -> bool:
    return _namespace(given) is not None and get_config()["array_api_dispatch"]


def to_numpy(given: Any) -> NDArray[Any]:
    """A view of an array in main memory."""
    if tensors.is_tensor(given):
        return cells.real("X", tensors.as_array(given))
    if _namespace(given) is None:
        return np.asarray(given)
    if given.__dlpack_device__()[0] not in _PROCESSOR:
        raise ValueError(
            f"eigenpca works on the processor, but this array is on the device {given.device}; "
            "move it to main memory"
        )
    return np.from_dlpack(given)


def like(example: Any, array: NDArray[Any]) -> Any:
    """The array in the library of the example."""
    namespace = _namespace(example)
    return array if namespace is None else namespace.asarray(array, device=example.device)


def result_for(given: Any, result: NDArray[Any]) -> Any:
    return like(given, result) if is_dispatched(given) else result


def _namespace(given: Any) -> Any:
    """None for NumPy's arrays, and for whatever is not an array."""
    if isinstance(given, np.ndarray) or not hasattr(type(given), "__dlpack__"):
        return None
    if tensors.is_tensor(given):
        return sys.modules["torch"]
    return given.__array_namespace__() if hasattr(given, "__array_namespace__") else None
