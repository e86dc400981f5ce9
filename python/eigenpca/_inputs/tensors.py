"""PyTorch's tensors, as NumPy's and SciPy's views of the same memory."""

import sys
from typing import Any

from numpy.typing import NDArray

from . import cells


def is_tensor(given: Any) -> bool:
    return isinstance(given, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_sparse(tensor: Any) -> bool:
    return tensor.layout is not sys.modules["torch"].strided


def as_array(tensor: Any) -> NDArray[Any]:
    """Without its gradient, and copied only from another device. bfloat16 comes as its bits."""
    torch = sys.modules["torch"]
    is_bfloat16 = tensor.dtype is torch.bfloat16
    if is_bfloat16:
        tensor = tensor.detach().resolve_neg().view(torch.int16)
    elif tensor.is_floating_point() and tensor.element_size() == 1:
        tensor = tensor.float()
    array: NDArray[Any] = tensor.numpy(force=True)
    return array.view(cells.BFLOAT16_BITS) if is_bfloat16 else array


def as_sparse(name: str, tensor: Any) -> Any:
    import scipy.sparse

    entries = tensor.detach().to_sparse_coo().coalesce()
    values = cells.real(name, as_array(entries.values()))
    return scipy.sparse.coo_array((values, tuple(as_array(entries.indices()))), tuple(tensor.shape))
