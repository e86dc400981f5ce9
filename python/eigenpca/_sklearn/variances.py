"""Columns' variances about their means, which an uncentred model does not hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import digits, sparse

_BLOCK_CELLS = 2**16


def score_variances(
    X: Any, scores: NDArray[Any], components: NDArray[np.float64]
) -> tuple[NDArray[np.float64], float]:
    """Those of the scores, and the sum of those of X."""
    if isinstance(X, np.ndarray) and digits.needs_pairs(X):
        # Scores as large as such numbers may be rounded by more than they vary.
        nearest, remainder = digits.parts(X)
        X = (nearest - nearest[0]) + remainder
        scores = X @ components.T
    return _column_variances(scores), _column_variances(X).sum()


def _column_variances(X: Any) -> NDArray[np.float64]:
    """Divided by n. They are summed in float64 and in two passes, so that no mean cancels."""
    n, d = X.shape
    squares = np.zeros(d)
    if isinstance(X, np.ndarray):
        mean = X.mean(axis=0, dtype=np.float64)
        step = _BLOCK_CELLS // d + 1
        for first in range(0, n, step):
            block = X[first : first + step] - mean
            squares += np.einsum("ij,ij->j", block, block)
    else:
        rows = sparse.as_csr("X", X)
        columns, values = rows.indices.astype(np.intp), rows.data.astype(np.float64)
        mean = np.bincount(columns, values, d) / n
        zeros = n - np.bincount(columns, minlength=d)
        values -= mean[columns]
        squares += np.bincount(columns, np.square(values, out=values), d) + zeros * mean**2
    squares /= n
    return squares
